#include "tools/info/parts.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* A file's name may hold anything. */
static const char *printable(char *text)
{
    for (char *letter = text; *letter != '\0'; letter++)
        if (iscntrl((unsigned char)*letter))
            *letter = '?';
    return *text != '\0' ? text : "-";
}

void print_settings(void)
{
    static const char *const sources[] = {[SOURCE_DEFAULT] = "default",
                                          [SOURCE_ENVIRONMENT] = "environment",
                                          [SOURCE_REJECTED] = "default: a bad value is ignored"};
    struct setting_view view;
    const char *group = NULL;
    size_t width = 0;
    for (size_t i = 0; settings_view(i, NULL, &view); i++)
        width = size_max(width, strlen(view.name));
    for (size_t i = 0; settings_view(i, environ, &view); i++) {
        if (group == NULL || strcmp(group, view.group) != 0)
            printf("%s%-*s    %-10s %-10s source\n", group != NULL ? "\n" : "", (int)width,
                   view.group, "value", "default");
        group = view.group;
        printf("  %-*s  %-10s %-10s %s\n      %s", (int)width, view.name, printable(view.value),
               printable(view.initial), sources[view.source], view.meaning);
        if (view.form.kind == VALUE_CHOICE)
            printf(" (%s)", view.form.words);
        putchar('\n');
    }
}

void print_changed_settings(void)
{
    struct setting_view view;
    int changed = 0;
    printf("settings    ");
    for (size_t i = 0; settings_view(i, environ, &view); i++) {
        if (strcmp(view.value, view.initial) == 0)
            continue;
        printf(" %s=%s", view.name, printable(view.value));
        changed++;
    }
    puts(changed > 0 ? "" : " the defaults");
}
