#include "tools/bench/plot.h"

#include "tools/bench/job.h"

#include <errno.h>
#include <math.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PANEL_WIDTH = 640, PANEL_HEIGHT = 400, MOST_TICS = 9 };

struct point {
    char title[160]; /* of its panel; made of our own names, never of the user's text */
    enum mode mode;
    size_t bytes;
    double seconds[CONTESTANT_COUNT];
};

static const char *target_path;
static FILE *target;
static struct point *points;
static size_t point_count;

static FILE *scratch_file(void)
{
    FILE *file = tmpfile();
    if (file == NULL)
        job_fail("--plot: cannot make a temporary file: %m");
    return file;
}

/* Closes the script, and returns what gnuplot printed for it. */
static FILE *run_gnuplot(FILE *script)
{
    FILE *picture = scratch_file();
    if (fflush(script) != 0 || fseek(script, 0, SEEK_SET) != 0)
        job_fail("--plot: cannot write a temporary file: %m");
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, fileno(script), STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, fileno(picture), STDOUT_FILENO);
    pid_t child = 0;
    int error = posix_spawnp(&child, "gnuplot", &actions, NULL,
                             (char *[]){"gnuplot", "--default-settings", NULL}, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (error != 0)
        job_fail("--plot needs gnuplot (Debian: gnuplot-nox): %s", strerror(error));
    int status = 0;
    while (waitpid(child, &status, 0) < 0)
        if (errno != EINTR)
            job_fail("--plot: cannot wait for gnuplot: %m");
    if (status != 0 || fseek(picture, 0, SEEK_SET) != 0)
        job_fail("--plot: gnuplot has failed");
    fclose(script);
    return picture;
}

void plot_start(const char *path)
{
    fclose(run_gnuplot(scratch_file()));
    target_path = path;
    target = fopen(path, "ae");
    if (target == NULL)
        job_fail("--plot: cannot write '%s': %m", path);
}

void plot_add(const struct trial *trial, const struct measurement *measurement)
{
    struct point *more = realloc(points, (point_count + 1) * sizeof *points);
    if (more == NULL)
        job_fail("--plot: out of memory");
    points = more;
    struct point *point = &points[point_count++];
    bool plain = trial->mode == MODE_COLLECTIVE;
    char call[TRIAL_TITLE_BYTES];
    trial_title(trial, call);
    snprintf(point->title, sizeof point->title, "%s%s%s, %s, %s buffers, %d rank%s",
             collective_name(trial->call.collective), plain ? "" : ", ",
             plain ? "" : options_mode_name(trial->mode), call, trial->memory->name, job.ranks,
             job.ranks == 1 ? "" : "s");
    point->mode = trial->mode;
    point->bytes = trial->bytes;
    for (int who = 0; who < CONTESTANT_COUNT; who++)
        point->seconds[who] = measurement->call[who].median;
}

static int by_panel_and_size(const void *left, const void *right)
{
    const struct point *a = left;
    const struct point *b = right;
    int order = strcmp(a->title, b->title);
    return order != 0 ? order : (a->bytes > b->bytes) - (a->bytes < b->bytes);
}

static size_t panel_length(size_t first)
{
    size_t end = first;
    while (end < point_count && strcmp(points[end].title, points[first].title) == 0)
        end++;
    return end - first;
}

static void write_axes(FILE *script, const struct point *panel, size_t length)
{
    double least = INFINITY;
    double most = 0;
    /* The least ratio of two sizes whose labels do not touch. */
    double gap = pow(4 * (double)panel[length - 1].bytes / (double)panel->bytes, 1.0 / MOST_TICS);
    double next_label = 0;
    fprintf(script, "set title '%s'\nset xrange [%g:%g]\nset xtics (", panel->title,
            (double)panel->bytes / 2, (double)panel[length - 1].bytes * 2);
    for (size_t i = 0; i < length; i++) {
        char size[SIZE_TEXT];
        size_format(panel[i].bytes, size);
        if ((double)panel[i].bytes >= next_label) {
            fprintf(script, "%s'%s' %zu.0", i == 0 ? "" : ", ", size, panel[i].bytes);
            next_label = (double)panel[i].bytes * gap;
        }
        for (int who = 0; who < CONTESTANT_COUNT; who++) {
            double micro = panel[i].seconds[who] * 1e6;
            least = micro > 0 ? fmin(least, micro) : least;
            most = fmax(most, micro);
        }
    }
    fprintf(script, ")\nset yrange [%g:%g]\n", most > 0 ? pow(10, ceil(log10(least)) - 1) : 1,
            most > 0 ? pow(10, floor(log10(most)) + 1) : 10);
}

static void write_panel(FILE *script, const struct point *panel, size_t length)
{
    const char *names[] = {"Allfold", "peer",
                           panel->mode == MODE_COLLECTIVE   ? "copy"
                           : mode_has_requests(panel->mode) ? "blocking"
                                                            : "no call",
                           "NCCL", "NCCL in windows"};
    bool timed[CONTESTANT_COUNT] = {false};
    write_axes(script, panel, length);
    fputs("$times << END\n", script);
    for (size_t i = 0; i < length; i++) {
        fprintf(script, "%zu", panel[i].bytes);
        for (int who = 0; who < CONTESTANT_COUNT; who++) {
            bool has_time = panel[i].seconds[who] > 0;
            timed[who] |= has_time;
            fprintf(script, " %g", has_time ? panel[i].seconds[who] * 1e6 : NAN);
        }
        fputc('\n', script);
    }
    fputs("END\nplot NaN notitle", script);
    for (int who = 0; who < CONTESTANT_COUNT; who++)
        if (timed[who])
            fprintf(script, ", $times using 1:%d with linespoints linestyle %d title '%s'", who + 2,
                    who + 1, names[who]);
    fputc('\n', script);
}

static FILE *write_script(void)
{
    FILE *script = scratch_file();
    int panels = 0;
    qsort(points, point_count, sizeof *points, by_panel_and_size);
    for (size_t first = 0; first < point_count; first += panel_length(first))
        panels++;
    int columns = panels > 1 ? 2 : 1;
    int rows = (panels + columns - 1) / columns;
    fprintf(script,
            "set terminal svg size %d,%d font 'sans-serif,13' background 'white' noenhanced\n"
            "set logscale xy\nset format y '%%.10g'\nset ylabel 'microseconds'\n"
            "set grid\nset key top left reverse Left\n"
            "set style line 1 linecolor '#0b62d6' linewidth 3 pointtype 7 pointsize 0.6\n"
            "set style line 2 linecolor '#d9730d' linewidth 2 pointtype 5 pointsize 0.6\n"
            "set style line 3 linecolor '#777777' dashtype 2 pointtype 9 pointsize 0.6\n"
            "set style line 4 linecolor '#5a8f00' linewidth 2 pointtype 13 pointsize 0.6\n"
            "set style line 5 linecolor '#5a8f00' dashtype 3 pointtype 12 pointsize 0.6\n"
            "set multiplot layout %d,%d\n",
            columns * PANEL_WIDTH, rows * PANEL_HEIGHT, rows, columns);
    for (size_t first = 0; first < point_count; first += panel_length(first))
        write_panel(script, &points[first], panel_length(first));
    fputs("unset multiplot\n", script);
    return script;
}

void plot_finish(void)
{
    FILE *picture = run_gnuplot(write_script());
    /* A pipe or a device has nothing to cut. */
    bool written = ftruncate(fileno(target), 0) == 0 || errno == EINVAL;
    char block[BUFSIZ];
    while (written && !feof(picture) && !ferror(picture)) {
        size_t bytes = fread(block, 1, sizeof block, picture);
        written = fwrite(block, 1, bytes, target) == bytes;
    }
    if (!written || ferror(picture) || fclose(target) != 0)
        job_fail("--plot: cannot write '%s': %m", target_path);
    fclose(picture);
    free(points);
}
