/* Lines on stderr, each written at once so that those of several ranks do not mix. */
#ifndef ALLFOLD_BASE_MESSAGE_H
#define ALLFOLD_BASE_MESSAGE_H

#include "src/base/transport.h"

struct message {
    size_t length;
    char text[1024];
};

/* Starts with "allfold: ". What does not fit is cut off. */
void message_begin(struct message *message);
/* Goes on with a call's collective, its number and its communicator's name. */
void message_begin_call(struct message *message, const struct transport *transport,
                        const struct group *group, const char *collective, uint64_t number);
void message_begin_named(struct message *message, const char *collective, uint64_t number,
                         const char *name);
void message_add(struct message *message, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Control characters, which names and values from users may hold, are shown as '?'. */
void message_send(struct message *message);

void message_say(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Writes all the bytes, or returns false and sets errno. The program gets no SIGPIPE or SIGXFSZ for
 * it, and keeps those of its own that are pending. */
bool output_write(int fd, const char *bytes, size_t count);

#endif
