/* Holds the page of settings to the table: a row "| `NAME` | `DEFAULT` |" for each, and no other
 * ALLFOLD_ name anywhere. */
#include "src/config/settings.h"

#include <stdio.h>
#include <string.h>

static char page[1 << 16];

static bool is_setting(const char *name, size_t length)
{
    struct setting_view view;
    for (size_t index = 0; settings_view(index, NULL, &view); index++)
        if (strlen(view.name) == length && strncmp(view.name, name, length) == 0)
            return true;
    return false;
}

static int count_strange_names(void)
{
    int faults = 0;
    for (const char *name = page; (name = strstr(name, "ALLFOLD_")) != NULL; name++) {
        size_t length = strspn(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_");
        if (name[length] != '*' && !is_setting(name, length))
            faults += printf("%.*s is no setting\n", (int)length, name) > 0;
    }
    return faults;
}

static int count_wrong_rows(void)
{
    int faults = 0;
    struct setting_view view;
    for (size_t index = 0; settings_view(index, NULL, &view); index++) {
        char row[256];
        int named = snprintf(row, sizeof row, "\n| `%s` |", view.name);
        const char *first = strstr(page, row);
        bool once = first != NULL && strstr(first + 1, row) == NULL;
        snprintf(row + named, sizeof row - (size_t)named, *view.initial ? " `%s` |" : " none%s |",
                 view.initial);
        if (!once || strncmp(first, row, strlen(row)) != 0)
            faults += printf("there must be one row that starts: %s\n", row + 1) > 0;
    }
    return faults;
}

int main(int argc, char **argv)
{
    FILE *file = argc == 2 ? freopen(argv[1], "r", stdin) : NULL;
    if (file == NULL || fread(page, 1, sizeof page - 1, file) == 0 || !feof(file)) {
        puts("the page is missing, empty or too long");
        return 1;
    }
    return count_strange_names() + count_wrong_rows() > 0;
}
