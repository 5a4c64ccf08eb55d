/* The parts of allfold-info's output, each in a file of its name. */
#ifndef ALLFOLD_INFO_PARTS_H
#define ALLFOLD_INFO_PARTS_H

#include "src/config/settings.h"
#include "tools/info/machine.h"
#include "tools/info/question.h"

void print_build(const struct machine *machine, const struct settings *settings);
void print_links(const struct machine *machine);
void print_settings(void);
void print_changed_settings(void);
void print_explanation(const struct machine *machine, const struct settings *settings,
                       const struct question *question);

static inline const char *plural(size_t count)
{
    return count == 1 ? "" : "s";
}

#endif
