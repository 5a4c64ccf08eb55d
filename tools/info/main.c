/* allfold-info: the build, the machine and the settings, and the route that a call would take. */
#include "config.h"

#include "tools/common/ending.h"
#include "tools/info/parts.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { EXIT_USAGE = 2 };

/* With a blank line between any two. */
static bool begins(unsigned parts, enum part part)
{
    if ((parts & part) && (parts & (part - 1)))
        putchar('\n');
    return (parts & part) != 0;
}

/* False if the environment has a fault, which a job would warn of and pass over. */
static bool print(unsigned parts, const struct question *question)
{
    static struct machine machine;
    struct settings settings;
    bool sound = settings_are_sound(environ, &settings);
    if (parts != PART_SETTINGS)
        sound &= machine_survey(&machine);
    if (begins(parts, PART_BUILD))
        print_build(&machine, &settings);
    if (begins(parts, PART_LINKS))
        print_links(&machine);
    if (begins(parts, PART_SETTINGS))
        print_settings();
    if (begins(parts, PART_EXPLAIN))
        print_explanation(&machine, &settings, question);
    return sound;
}

int main(int argc, char **argv)
{
    struct question question;
    char error[WORDS_ERROR_BYTES];
    unsigned parts = question_parse(argc, argv, &question, error);
    if (parts == 0) {
        ending_refuse("allfold-info", error);
        return EXIT_USAGE;
    }
    bool sound = true;
    if (parts == PART_HELP)
        question_print_help();
    else if (parts == PART_VERSION)
        puts("allfold-info " PACKAGE_VERSION);
    else
        sound = print(parts, &question);
    return ending_flush("allfold-info") && sound ? EXIT_SUCCESS : EXIT_FAILURE;
}
