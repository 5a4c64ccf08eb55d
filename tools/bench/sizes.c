#include "tools/bench/sizes.h"

#include "src/config/parse.h"

#include <stdio.h>
#include <string.h>

static const char NOT_A_SIZE[] = "a size is a number of bytes from 1 to 1024G, such as 8, 4K or 1M";
static const char TOO_MANY[] = "there are more than 256 sizes";

/* Reads a size, spelt as in a setting, and moves past it. */
static bool take_size(const char **text, size_t *bytes)
{
    static const struct value_form form = {
        .kind = VALUE_SIZE, .least = 1, .most = UINT64_C(1) << 40};
    char word[PARSE_VALUE_BYTES];
    size_t length = strcspn(*text, ",:");
    uint64_t value = 0;
    if (length >= sizeof word)
        return false;
    snprintf(word, sizeof word, "%.*s", (int)length, *text);
    *text += length;
    parse_text(&form, word, &value);
    *bytes = value;
    return value > 0;
}

static bool take(const char **text, char mark)
{
    if (**text != mark)
        return false;
    ++*text;
    return true;
}

static const char *take_range(const char **text, struct sizes *sizes)
{
    size_t first = 0;
    size_t factor = 4;
    if (!take_size(text, &first))
        return NOT_A_SIZE;
    size_t last = first;
    if (take(text, ':') && !take_size(text, &last))
        return NOT_A_SIZE;
    if (take(text, ':') && (!take_size(text, &factor) || factor < 2))
        return "a range's factor is a whole number, at least 2";
    if (last < first)
        return "a range ends below its start";
    for (size_t bytes = first;; bytes = bytes > last / factor ? last : bytes * factor) {
        if (sizes->count == SIZES_MOST)
            return TOO_MANY;
        sizes->bytes[sizes->count++] = bytes;
        if (bytes == last)
            return NULL;
    }
}

const char *sizes_parse(const char *text, struct sizes *sizes)
{
    sizes->count = 0;
    do {
        const char *error = take_range(&text, sizes);
        if (error)
            return error;
    } while (take(&text, ','));
    return *text ? NOT_A_SIZE : NULL;
}

const char *size_parse(const char *text, size_t *bytes)
{
    return take_size(&text, bytes) && !*text ? NULL : NOT_A_SIZE;
}

void size_format(size_t bytes, char text[SIZE_TEXT])
{
    static const char *const names[] = {"B", "KiB", "MiB", "GiB"};
    int unit = 0;
    for (; unit < 3 && bytes > 0 && bytes % 1024 == 0; unit++)
        bytes /= 1024;
    snprintf(text, SIZE_TEXT, "%zu %s", bytes, names[unit]);
}
