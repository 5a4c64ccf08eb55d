#include "src/config/settings.h"

#include "src/base/message.h"
#include "src/base/sizes.h"

#include <stdio.h>
#include <string.h>

#define PREFIX "ALLFOLD_"
#define REPORT_FILE PREFIX "REPORT_FILE"

#define GROUP_NAME(name, text) GROUP_##name,
#define GROUP_TEXT(name, text) text,
enum setting_group { SETTINGS_GROUPS(GROUP_NAME) };
static const char *const groups[] = {SETTINGS_GROUPS(GROUP_TEXT)};

struct setting {
    const char *name;
    size_t offset; /* of no use for a text */
    enum setting_group group;
    struct value_form form;
    uint64_t initial;
    const char *meaning;
};

/* The forms that the list uses. */
#define UNBOUNDED VALUE_NEVER
#define WORD(name, text) "|" text
#define SWITCH VALUE_SWITCH, NULL, 0, 1, 0
#define CHOICE(words) VALUE_CHOICE, words, 0, UNBOUNDED, 0
#define COUNT(zero, least, most) VALUE_COUNT, zero, least, most, 0
#define WARPS(least, most) VALUE_COUNT, NULL, least, most, 32
#define SIZE(zero, least, most) VALUE_SIZE, zero, least, most, 0
#define ANY_SIZE SIZE(NULL, 0, UNBOUNDED)
#define ONSET(zero) VALUE_ONSET, zero, 0, UNBOUNDED, 0
#define DURATION(zero, least, most) VALUE_DURATION, zero, least, most, 0
#define ROW(name, field, group, form, initial, meaning) \
    {PREFIX #name, offsetof(struct settings, field), GROUP_##group, {form}, initial, meaning},

static const struct setting table[] = {
    {.name = REPORT_FILE,
     .group = GROUP_GENERAL,
     .form = {.kind = VALUE_TEXT},
     .meaning = "rank 0 writes the report to this file, as JSON"},
    SETTINGS(ROW)};
_Static_assert(LENGTH_OF(table) == SETTINGS_COUNT, "an index names a row");

uint64_t settings_get(const struct settings *settings, size_t index)
{
    uint64_t value = 0;
    if (table[index].form.kind != VALUE_TEXT)
        memcpy(&value, (const char *)settings + table[index].offset, sizeof(value));
    return value;
}

void settings_put(struct settings *settings, size_t index, uint64_t value)
{
    if (table[index].form.kind != VALUE_TEXT)
        memcpy((char *)settings + table[index].offset, &value, sizeof(value));
}

/* The value in NAME=VALUE, or NULL if it has another name. */
static const char *text_for(const char *name, const char *variable)
{
    size_t length = strlen(name);
    if (strncmp(variable, name, length) != 0)
        return NULL;
    if (variable[length] == '=')
        return variable + length + 1;
    return variable[length] == '\0' ? "" : NULL;
}

/* Of several the last, as in settings_read. */
static const char *text_in(const char *name, char *const *environment)
{
    const char *text = NULL;
    for (; environment != NULL && *environment != NULL; environment++)
        if (text_for(name, *environment) != NULL)
            text = text_for(name, *environment);
    return text;
}

static void complain_of_name(const char *variable)
{
    size_t length = strcspn(variable, "=");
    const char *nearest = NULL;
    size_t least = PARSE_FAR;
    for (size_t i = 0; i < LENGTH_OF(table); i++) {
        size_t distance = parse_distance(variable + strlen(PREFIX), length - strlen(PREFIX),
                                         table[i].name + strlen(PREFIX));
        if (distance < least) {
            least = distance;
            nearest = table[i].name;
        }
    }
    int shown = (int)size_min(length, 80);
    if (nearest != NULL)
        message_say("%.*s is no setting, and is ignored; did you mean %s?", shown, variable,
                    nearest);
    else
        message_say("%.*s is no setting, and is ignored; allfold-info lists them", shown, variable);
}

/* Job scripts keep what an earlier release's --tune has printed. */
static bool was_tuned_once(const char *variable)
{
    return text_for(PREFIX "NODES_DOUBLING_UP_TO", variable) != NULL;
}

/* What is blank or not valid gives the default. */
static bool parse_into(struct settings *settings, size_t index, const char *text)
{
    uint64_t value = table[index].initial;
    bool valid = parse_text(&table[index].form, text, &value);
    settings_put(settings, index, value);
    return valid;
}

static bool is_read_in_every_call(const struct setting *setting)
{
    return setting->group > GROUP_FORCING || setting->offset == offsetof(struct settings, route) ||
           setting->offset == offsetof(struct settings, host_algorithm);
}

bool settings_parse_threshold(const char *name, const char *text, struct settings *settings,
                              struct message *complaint)
{
    for (size_t i = 0; i < LENGTH_OF(table); i++) {
        if (strcmp(table[i].name, name) != 0 || !is_read_in_every_call(&table[i]))
            continue;
        if (parse_into(settings, i, text))
            return true;
        char allowed[PARSE_HELP_BYTES];
        parse_help(&table[i].form, allowed);
        message_add(complaint, "%s takes %s, not \"%.80s\"", name, allowed, text);
        return false;
    }
    message_add(complaint, "%.80s is no threshold or launch setting", name);
    return false;
}

/* Module generators describe a package in variables of its name, such as ALLFOLD_ROOT and
 * ALLFOLD_INCLUDE_DIR. No setting's name consists of these words. */
static bool describes_installation(const char *variable)
{
    static const char words[] =
        " BASE BASEDIR BIN BINDIR CFLAGS CPPFLAGS DIR DIRS DOC DOCDIR HOME INC INCDIR INCLUDE"
        " INCLUDEDIR INCLUDES INSTALL LDFLAGS LIB LIBDIR LIBPATH LIBRARIES LIBRARY LIBS MAN MANDIR"
        " PATH PREFIX ROOT SHLIB SRC VER VERSION WWW ";
    const char *word = variable + strlen(PREFIX);
    for (;; word++) {
        size_t length = strcspn(word, "_= ");
        char spaced[16];
        if (length > sizeof(spaced) - 3)
            return false;
        (void)snprintf(spaced, sizeof(spaced), " %.*s ", (int)length, word);
        if (strstr(words, spaced) == NULL)
            return false;
        word += length;
        if (*word != '_')
            return true;
    }
}

static bool read_variable(const char *variable, bool complain, struct settings *settings)
{
    for (size_t i = 0; i < LENGTH_OF(table); i++) {
        const char *text = text_for(table[i].name, variable);
        if (text == NULL)
            continue;
        bool valid = parse_into(settings, i, text);
        if (!valid && complain) {
            char allowed[PARSE_HELP_BYTES];
            parse_help(&table[i].form, allowed);
            message_say("%s=\"%.80s\" is ignored; it takes %s", table[i].name, text, allowed);
        }
        return valid;
    }
    if (describes_installation(variable))
        return true;
    if (complain && was_tuned_once(variable))
        message_say("%.*s is ignored: engines have replaced the algorithms that it chose between. "
                    "Tune again, with allfold-bench --tune",
                    (int)strcspn(variable, "="), variable);
    else if (complain)
        complain_of_name(variable);
    return false;
}

int settings_read(char *const *environment, bool complain, struct settings *settings)
{
    *settings = (struct settings)SETTINGS_DEFAULTS;
    int faults = 0;
    for (; environment != NULL && *environment != NULL; environment++)
        if (strncmp(*environment, PREFIX, strlen(PREFIX)) == 0)
            faults += !read_variable(*environment, complain, settings);
    return faults;
}

bool settings_are_sound(char *const *environment, struct settings *settings)
{
    int faults = settings_read(environment, true, settings);
    for (; *environment != NULL; environment++)
        faults -= was_tuned_once(*environment);
    return faults == 0;
}

const char *settings_report_file(char *const *environment)
{
    const char *text = text_in(REPORT_FILE, environment);
    return text == NULL || parse_is_blank(text) ? NULL : text;
}

void settings_reset_invalid(struct settings *settings)
{
    for (size_t i = 0; i < LENGTH_OF(table); i++)
        if (!parse_allows(&table[i].form, settings_get(settings, i)))
            settings_put(settings, i, table[i].initial);
}

void settings_say_overruled(size_t index, int rank, const struct settings *own,
                            const struct settings *used)
{
    const struct setting *setting = &table[index];
    char own_value[PARSE_VALUE_BYTES];
    char used_value[PARSE_VALUE_BYTES];
    parse_format(&setting->form, settings_get(own, index), own_value);
    parse_format(&setting->form, settings_get(used, index), used_value);
    message_say("%s differs between ranks 0 and %d; all ranks use rank 0's %s, not %s",
                setting->name, rank, used_value, own_value);
}

bool settings_view(size_t index, char *const *environment, struct setting_view *view)
{
    if (index >= LENGTH_OF(table))
        return false;
    const struct setting *setting = &table[index];
    *view = (struct setting_view){.name = setting->name,
                                  .group = groups[setting->group],
                                  .meaning = setting->meaning,
                                  .source = SOURCE_DEFAULT,
                                  .form = setting->form};
    const char *given = text_in(setting->name, environment);
    uint64_t value = setting->initial;
    if (given != NULL && !parse_is_blank(given))
        view->source =
            parse_text(&setting->form, given, &value) ? SOURCE_ENVIRONMENT : SOURCE_REJECTED;
    parse_help(&setting->form, view->allowed);
    parse_format(&setting->form, setting->initial, view->initial);
    parse_format(&setting->form, value, view->value);
    if (setting->form.kind == VALUE_TEXT && view->source == SOURCE_ENVIRONMENT)
        (void)snprintf(view->value, sizeof(view->value), "%s", given);
    return true;
}
