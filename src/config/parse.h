/* Values as people type them: in any case, with spaces around, whatever the locale. */
#ifndef ALLFOLD_CONFIG_PARSE_H
#define ALLFOLD_CONFIG_PARSE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum spelling {
    SPELLING_SWITCH, /* 0 or 1 */
    SPELLING_CHOICE, /* the index in a list such as "error|warn" */
    SPELLING_COUNT,
    SPELLING_SIZE,     /* bytes */
    SPELLING_ONSET,    /* the size from which something happens: "off" is SPELLING_NEVER, not 0 */
    SPELLING_DURATION, /* nanoseconds */
    SPELLING_TEXT,     /* anything; it has no number */
};

/* The greatest value of all. A few of them add up without overflow. */
#define SPELLING_NEVER (UINT64_C(1) << 62)

enum { SPELLING_VALUE_BYTES = 32, SPELLING_HELP_BYTES = 128, SPELLING_FAR = 1000 };

struct spelling_form {
    enum spelling spelling;
    const char *words; /* a choice's list; for a quantity a word for 0, in any range, or NULL */
    uint64_t least;
    uint64_t most;
    uint64_t step; /* if not 0, values are its multiples */
};

bool spelling_is_blank(const char *text);

bool spelling_allows(const struct spelling_form *form, uint64_t value);

/* Blank text is valid, and leaves `value` as it is; so does text that is not valid. */
bool spelling_parse(const struct spelling_form *form, const char *text, uint64_t *value);

/* Text that parses back to `value`, which must be valid. */
void spelling_format(const struct spelling_form *form, uint64_t value,
                     char text[SPELLING_VALUE_BYTES]);

/* What is valid, for a message. */
void spelling_help(const struct spelling_form *form, char text[SPELLING_HELP_BYTES]);

/* How many slips of the keyboard turn `name` into the `length` characters that were typed, or
 * SPELLING_FAR if they are too many for it to have been meant. */
size_t spelling_distance(const char *typed, size_t length, const char *name);

#endif
