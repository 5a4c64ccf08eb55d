/* For libFuzzer. The first byte picks a setting, and the rest is its value; or, after 255, a name.
 */
#include "src/config/settings.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REQUIRE(condition) ((condition) ? (void)0 : __builtin_trap())

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Exactly as long as it must be, so that a read past its end is caught. */
static char *join(const char *name, const char *sign, const char *text)
{
    char *joined = NULL;
    REQUIRE(asprintf(&joined, "%s%s%s", name, sign, text) >= 0);
    return joined;
}

static void check_value(size_t index, const char *name, const char *text)
{
    const struct settings defaults = SETTINGS_DEFAULTS;
    char *given[] = {join(name, "=", text), NULL};
    struct settings read;
    struct setting_view view;
    int faults = settings_read(given, true, &read);
    REQUIRE(settings_view(index, given, &view));
    REQUIRE(faults == (view.source == SOURCE_REJECTED));
    for (size_t other = 0; other < SETTINGS_COUNT; other++)
        REQUIRE(settings_get(&read, other) == settings_get(&defaults, other) ||
                (other == index && view.source == SOURCE_ENVIRONMENT));

    uint64_t value = 0;
    REQUIRE(parse_text(&view.form, view.value, &value));
    REQUIRE((value >= view.form.least && value <= view.form.most) ||
            (value == 0 && view.form.words != NULL));

    char *shown[] = {join(name, "=", view.value), NULL};
    struct settings again;
    REQUIRE(settings_read(shown, true, &again) == 0);
    REQUIRE(memcmp(&read, &again, sizeof read) == 0);
    free(shown[0]);
    free(given[0]);
}

static void check_name(const char *text)
{
    char *given[] = {join("ALLFOLD_", "", text), NULL};
    struct settings read;
    if (settings_read(given, true, &read) > 0)
        REQUIRE(memcmp(&(struct settings)SETTINGS_DEFAULTS, &read, sizeof read) == 0);
    free(given[0]);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size == 0)
        return 0;
    struct setting_view view;
    char *text = strndup((const char *)data + 1, size - 1);
    if (settings_view(data[0], NULL, &view))
        check_value(data[0], view.name, text);
    else if (data[0] == UINT8_MAX)
        check_name(text);
    free(text);
    return 0;
}
