#include "src/config/parse.h"

#include "src/base/clock.h"
#include "src/base/sizes.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define BLANKS " \t\r\n"
#define OFF_WORDS "off|false|no|n|none|never|disable|disabled"
#define ON_WORDS "1|on|true|yes|y|enable|enabled"

struct unit {
    const char *shown;
    const char *words;
    uint64_t factor;
};

/* Each list ascends. */
static const struct unit no_units[] = {{"", "", 1}, {NULL, NULL, 0}};

static const struct unit size_units[] = {
    {"", "|b|byte|bytes", 1},       {"K", "k|kb|ki|kib", KIB},      {"M", "m|mb|mi|mib", MIB},
    {"G", "g|gb|gi|gib", KIB *MIB}, {"T", "t|tb|ti|tib", MIB *MIB}, {NULL, NULL, 0}};

static const struct unit duration_units[] = {
    {"ns", "ns|nsec", 1},
    {"us", "us|usec|\u00b5s|\u03bcs", NS_PER_SECOND / 1000000},
    {"ms", "ms|msec", NS_PER_SECOND / 1000},
    {"s", "|s|sec|secs|second|seconds", NS_PER_SECOND},
    {"min", "m|min|mins|minute|minutes", 60 * NS_PER_SECOND},
    {"h", "h|hr|hour|hours", 3600 * NS_PER_SECOND},
    {NULL, NULL, 0}};

static const struct unit *units_of(enum value_kind kind)
{
    if (kind == VALUE_SIZE || kind == VALUE_ONSET)
        return size_units;
    return kind == VALUE_DURATION ? duration_units : no_units;
}

static int plain(char letter)
{
    if (letter == '_')
        return '-';
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

bool parse_is_blank(const char *text)
{
    return text[strspn(text, BLANKS)] == '\0';
}

/* Where `text` stands in a list of words, or -1. */
static int index_in(const char *words, const char *text)
{
    text += strspn(text, BLANKS);
    for (int index = 0;; index++) {
        size_t length = strcspn(words, "|");
        size_t same = 0;
        while (same < length && plain(text[same]) == words[same])
            same++;
        if (same == length && parse_is_blank(text + length))
            return index;
        if (words[length] == '\0')
            return -1;
        words += length + 1;
    }
}

static bool parse_choice(const char *choices, const char *text, uint64_t *value)
{
    int index = index_in(choices, text);
    if (index < 0 && index_in("0|" OFF_WORDS, text) >= 0)
        index = index_in(choices, "off");
    if (index >= 0)
        *value = (uint64_t)index;
    return index >= 0;
}

/* Not strtod: the program's locale may have a decimal comma, and large sizes would round. */
static bool parse_quantity(const struct unit *units, const char *text, uint64_t *value)
{
    __extension__ unsigned __int128 digits = 0;
    uint64_t scale = 1;
    bool after_point = false;
    bool any_digit = false;
    for (text += strspn(text, BLANKS);; text++) {
        if (*text == '.' && !after_point) {
            after_point = true;
        } else if (*text >= '0' && *text <= '9' && digits <= UINT64_MAX &&
                   scale <= UINT64_MAX / 10) {
            digits = digits * 10 + (unsigned)(*text - '0');
            scale *= after_point ? 10 : 1;
            any_digit = true;
        } else {
            break;
        }
    }
    while (units->words != NULL && index_in(units->words, text) < 0)
        units++;
    if (!any_digit || units->words == NULL || digits * units->factor / scale > VALUE_NEVER)
        return false;
    *value = (uint64_t)(digits * units->factor / scale);
    /* 1.5 bytes lack their unit, 4.096 may mean thousands, and a speck must not pass for "off". */
    return (units->factor > 1 || scale == 1) && (*value > 0 || digits == 0);
}

bool parse_allows(const struct value_form *form, uint64_t value)
{
    if (form->kind == VALUE_CHOICE) {
        uint64_t last = 0;
        for (const char *letter = form->words; *letter != '\0'; letter++)
            last += *letter == '|';
        return value <= last;
    }
    if (form->step != 0 && value % form->step != 0)
        return false;
    return (value >= form->least && value <= form->most) || (value == 0 && form->words != NULL);
}

static bool parse_number(const struct value_form *form, const char *text, uint64_t *value)
{
    *value = 0;
    if (form->words != NULL && index_in(form->words, text) >= 0)
        return true;
    if (index_in(OFF_WORDS, text) >= 0) {
        *value = form->kind == VALUE_ONSET ? VALUE_NEVER : 0;
    } else if (form->kind == VALUE_SWITCH) {
        *value = index_in(ON_WORDS, text) >= 0;
        return *value == 1 || index_in("0", text) >= 0;
    } else if (!parse_quantity(units_of(form->kind), text, value)) {
        return false;
    }
    return parse_allows(form, *value);
}

bool parse_text(const struct value_form *form, const char *text, uint64_t *value)
{
    if (parse_is_blank(text) || form->kind == VALUE_TEXT)
        return true;
    if (form->kind == VALUE_CHOICE)
        return parse_choice(form->words, text, value);
    uint64_t number = 0;
    if (!parse_number(form, text, &number))
        return false;
    *value = number;
    return true;
}

/* In the largest unit that leaves no fraction. */
static void format_quantity(enum value_kind kind, uint64_t value, char *text)
{
    const struct unit *unit = units_of(kind);
    while (value != 0 && unit[1].shown != NULL && value % unit[1].factor == 0)
        unit++;
    (void)snprintf(text, PARSE_VALUE_BYTES, "%" PRIu64 "%s", value / unit->factor,
                   value == 0 ? "" : unit->shown);
}

void parse_format(const struct value_form *form, uint64_t value, char text[PARSE_VALUE_BYTES])
{
    const char *word = NULL;
    if (form->kind == VALUE_TEXT)
        word = "";
    else if (form->kind == VALUE_ONSET && value == VALUE_NEVER)
        word = "never";
    else if (form->kind == VALUE_CHOICE || value == 0)
        word = form->words;
    if (word == NULL) {
        format_quantity(form->kind, value, text);
        return;
    }
    for (; form->kind == VALUE_CHOICE && value > 0; value--)
        word += strcspn(word, "|") + 1;
    (void)snprintf(text, PARSE_VALUE_BYTES, "%.*s", (int)strcspn(word, "|"), word);
}

static void describe_range(const struct value_form *form, char *text, size_t room)
{
    static const char *const examples[] = {[VALUE_COUNT] = "",
                                           [VALUE_SIZE] = " such as 4096, 64k or 1.5 GiB",
                                           [VALUE_ONSET] = " such as 4096, 64k or 1.5 GiB",
                                           [VALUE_DURATION] = " such as 30s, 500ms or 2min"};
    char least[PARSE_VALUE_BYTES];
    char most[PARSE_VALUE_BYTES];
    format_quantity(form->kind, form->least, least);
    format_quantity(form->kind, form->most, most);
    if (form->step != 0)
        (void)snprintf(text, room, " from %s to %s, in steps of %u", least, most,
                       (unsigned)form->step);
    else if (form->most < VALUE_NEVER)
        (void)snprintf(text, room, " from %s to %s", least, most);
    else if (form->least > 0)
        (void)snprintf(text, room, " of at least %s", least);
    else
        (void)snprintf(text, room, "%s", examples[form->kind]);
}

void parse_help(const struct value_form *form, char text[PARSE_HELP_BYTES])
{
    static const char *const kinds[] = {[VALUE_SWITCH] =
                                            "1 or 0 (on or off, true or false, yes or no)",
                                        [VALUE_COUNT] = "a whole number",
                                        [VALUE_SIZE] = "a size",
                                        [VALUE_ONSET] = "a size",
                                        [VALUE_DURATION] = "a time",
                                        [VALUE_TEXT] = "a path"};
    enum value_kind kind = form->kind;
    if (kind == VALUE_CHOICE || kind == VALUE_SWITCH || kind == VALUE_TEXT) {
        (void)snprintf(text, PARSE_HELP_BYTES, "%s",
                       kind == VALUE_CHOICE ? form->words : kinds[kind]);
        return;
    }
    char range[3 * PARSE_VALUE_BYTES + 4];
    describe_range(form, range, sizeof(range));
    (void)snprintf(text, PARSE_HELP_BYTES, "%s%s%s%s%s", kinds[kind], range,
                   kind == VALUE_ONSET ? ", or never" : "", form->words != NULL ? ", or " : "",
                   form->words != NULL ? form->words : "");
}

/* Levenshtein's distance, in which two swapped letters are one slip. */
size_t parse_distance(const char *typed, size_t length, const char *name)
{
    enum { LONGEST = 48 };
    size_t columns = strlen(name);
    if (length > LONGEST || columns > LONGEST || length > 2 * columns || columns > 2 * length)
        return PARSE_FAR;
    uint8_t slips[LONGEST + 1][LONGEST + 1];
    for (size_t i = 0; i <= length; i++)
        for (size_t j = 0; j <= columns; j++) {
            size_t least = i + j;
            if (i > 0 && j > 0)
                least = size_min(size_min(slips[i - 1][j], slips[i][j - 1]) + 1,
                                 slips[i - 1][j - 1] +
                                     (size_t)(plain(typed[i - 1]) != plain(name[j - 1])));
            if (i > 1 && j > 1 && plain(typed[i - 1]) == plain(name[j - 2]) &&
                plain(typed[i - 2]) == plain(name[j - 1]))
                least = size_min(least, slips[i - 2][j - 2] + (size_t)1);
            slips[i][j] = (uint8_t)least;
        }
    return 2 * (size_t)slips[length][columns] <= size_max(length, columns) ? slips[length][columns]
                                                                           : PARSE_FAR;
}
