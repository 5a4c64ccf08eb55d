#include "tools/common/words.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

bool words_complain(char error[WORDS_ERROR_BYTES], const char *format, ...)
{
    size_t used = strlen(error);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error + used, WORDS_ERROR_BYTES - used, format, arguments);
    va_end(arguments);
    return false;
}

int words_member(char error[WORDS_ERROR_BYTES], const char *word, size_t length, namer *name)
{
    for (int i = 0; name(i); i++) {
        if (strlen(name(i)) == length && strncasecmp(word, name(i), length) == 0)
            return i;
    }
    words_complain(error, "'%.*s' is none of", (int)length, word);
    for (int i = 0; name(i); i++)
        words_complain(error, "%s %s", i ? "," : "", name(i));
    return -1;
}

bool words_whole(char error[WORDS_ERROR_BYTES], const char *text, long least, long most,
                 int *number)
{
    char *end = NULL;
    long value = strtol(text, &end, 10);
    *number = (int)value;
    return (end != text && !*end && value >= least && value <= most) ||
           words_complain(error, "'%s' is not a whole number from %ld to %ld", text, least, most);
}

void words_list(const char *title, namer *name)
{
    size_t column = (size_t)printf("\n%s:", title);
    for (int i = 0; name(i); i++) {
        if (column + strlen(name(i)) > 88)
            column = (size_t)printf("\n ");
        column += (size_t)printf(" %s", name(i));
    }
}
