#include "src/base/message.h"

#include "src/base/sizes.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

__attribute__((format(printf, 2, 0))) static void add(struct message *message, const char *format,
                                                      va_list arguments)
{
    size_t room = sizeof(message->text) - message->length;
    int wanted = vsnprintf(message->text + message->length, room, format, arguments);
    if (wanted > 0)
        message->length += size_min((size_t)wanted, room - 1);
}

void message_begin(struct message *message)
{
    message->length = 0;
    message_add(message, "allfold: ");
}

void message_add(struct message *message, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add(message, format, arguments);
    va_end(arguments);
}

void message_begin_named(struct message *message, const char *collective, uint64_t number,
                         const char *name)
{
    message_begin(message);
    message_add(message, "%s call %" PRIu64 " on %s: ", collective, number, name);
}

void message_begin_call(struct message *message, const struct transport *transport,
                        const struct group *group, const char *collective, uint64_t number)
{
    char name[TRANSPORT_NAME_BYTES];
    transport->group_name(group, name);
    message_begin_named(message, collective, number, name);
}

void message_send(struct message *message)
{
    for (size_t i = 0; i < message->length; i++)
        if ((unsigned char)message->text[i] < ' ' || message->text[i] == '\x7f')
            message->text[i] = '?';
    message->text[message->length] = '\n';
    /* The stream's buffer and error flag are the program's. */
    (void)output_write(fileno(stderr), message->text, message->length + 1);
}

void message_say(const char *format, ...)
{
    struct message message;
    message_begin(&message);
    va_list arguments;
    va_start(arguments, format);
    add(&message, format, arguments);
    va_end(arguments);
    message_send(&message);
}
