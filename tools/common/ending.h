/* How a tool ends. */
#ifndef ALLFOLD_TOOLS_ENDING_H
#define ALLFOLD_TOOLS_ENDING_H

#include <stdbool.h>

/* Says on stderr what is wrong with the command line, and where to find help. */
void ending_refuse(const char *tool, const char *error);

/* Whether all that was printed has been written. If not, says so on stderr. */
bool ending_flush(const char *tool);

#endif
