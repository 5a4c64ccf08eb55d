/* Values as people type them: in any case, with spaces around, whatever the locale. */
#ifndef ALLFOLD_CONFIG_PARSE_H
#define ALLFOLD_CONFIG_PARSE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum value_kind {
    VALUE_SWITCH, /* 0 or 1 */
    VALUE_CHOICE, /* the index in a list such as "error|warn" */
    VALUE_COUNT,
    VALUE_SIZE,     /* bytes */
    VALUE_ONSET,    /* the size from which something happens: "off" is VALUE_NEVER, not 0 */
    VALUE_DURATION, /* nanoseconds */
    VALUE_TEXT,     /* anything; it has no number */
};

/* The greatest value of all. A few of them add up without overflow. */
#define VALUE_NEVER (UINT64_C(1) << 62)

enum { PARSE_VALUE_BYTES = 32, PARSE_HELP_BYTES = 128, PARSE_FAR = 1000 };

struct value_form {
    enum value_kind kind;
    const char *words; /* a choice's list; for a quantity a word for 0, in any range, or NULL */
    uint64_t least;
    uint64_t most;
    uint64_t step; /* if not 0, values are its multiples */
};

bool parse_is_blank(const char *text);

bool parse_allows(const struct value_form *form, uint64_t value);

/* Blank text is valid, and leaves `value` as it is; so does text that is not valid. */
bool parse_text(const struct value_form *form, const char *text, uint64_t *value);

/* Text that parses back to `value`, which must be valid. */
void parse_format(const struct value_form *form, uint64_t value, char text[PARSE_VALUE_BYTES]);

/* What is valid, for a message. */
void parse_help(const struct value_form *form, char text[PARSE_HELP_BYTES]);

/* How many slips of the keyboard turn `name` into the `length` characters that were typed, or
 * PARSE_FAR if they are too many for it to have been meant. */
size_t parse_distance(const char *typed, size_t length, const char *name);

#endif
