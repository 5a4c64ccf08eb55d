/* The report as text on stderr. No number goes through %f: the locale may have a decimal comma. */
#include "src/base/clock.h"
#include "src/base/message.h"
#include "src/report/report.h"

#include <inttypes.h>
#include <string.h>

enum { ROUTE, CALLS, BYTES, SECONDS, WAITING, PER_CALL, SIZE, COLUMNS };

struct text {
    char s[32];
};

/* The table is laid out twice: to measure the columns, and to print. */
struct layout {
    bool prints;
    int widths[COLUMNS];
};

static struct text word(const char *s)
{
    struct text text;
    (void)snprintf(text.s, sizeof(text.s), "%s", s);
    return text;
}

/* `value` counts units of the last decimal. */
static struct text decimal(uint64_t value, int decimals)
{
    uint64_t one = 1;
    for (int i = 0; i < decimals; i++)
        one *= 10;
    struct text text;
    int length = snprintf(text.s, sizeof(text.s), "%" PRIu64, value / one);
    if (decimals > 0)
        text.s[length++] = '.';
    for (one /= 10; one > 0; one /= 10)
        text.s[length++] = (char)('0' + (value / one % 10));
    text.s[length] = '\0';
    return text;
}

static struct text seconds(uint64_t ns)
{
    return decimal(ns / 1000, 6);
}

static struct text percent(uint64_t part, uint64_t whole)
{
    return decimal(whole == 0 ? 0 : (uint64_t)((1000.0 * (double)part / (double)whole) + 0.5), 1);
}

/* With a decimal unless it is exact. */
static struct text size(uint64_t bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
    size_t index = 0;
    uint64_t unit = 1;
    for (; bytes / unit >= KIB && index + 1 < LENGTH_OF(units); unit *= KIB)
        index++;
    const struct text number =
        bytes % unit == 0 ? decimal(bytes / unit, 0)
                          : decimal(bytes / unit * 10 + (bytes % unit * 10 + unit / 2) / unit, 1);
    struct text text;
    (void)snprintf(text.s, sizeof(text.s), "%.10s %s", number.s, units[index]);
    return text;
}

static struct text sizes(const struct report_row *row)
{
    struct text text = size(row->smallest);
    if (strcmp(text.s, size(row->largest).s) != 0)
        (void)snprintf(text.s, sizeof(text.s), "%.14s - %.14s", size(row->smallest).s,
                       size(row->largest).s);
    return text;
}

static void put_line(struct layout *layout, const struct text cells[COLUMNS], const char *detail)
{
    struct message message;
    message_begin(&message);
    for (int column = 0; column < COLUMNS; column++) {
        int *width = &layout->widths[column];
        *width = (int)size_max((size_t)*width, strlen(cells[column].s));
        message_add(&message, "%*s  ", column == ROUTE || column == SIZE ? -*width : *width,
                    cells[column].s);
    }
    message_add(&message, "%s", detail);
    while (message.text[message.length - 1] == ' ')
        message.length--;
    if (layout->prints)
        message_send(&message);
}

static void put_row(struct layout *layout, const char *route, const struct report_row *row,
                    const char *detail)
{
    const uint64_t *sums = row->sums;
    const struct text cells[COLUMNS] = {
        [ROUTE] = word(route),
        [CALLS] = decimal(sums[REPORT_CALLS], 0),
        [BYTES] = decimal(sums[REPORT_BYTES], 0),
        [SECONDS] = seconds(sums[REPORT_NS]),
        [WAITING] = sums[REPORT_WAITING_NS] > 0 ? seconds(sums[REPORT_WAITING_NS]) : word("-"),
        [PER_CALL] = decimal(sums[REPORT_NS] / sums[REPORT_CALLS] / 10, 2),
        [SIZE] = sizes(row)};
    put_line(layout, cells, detail);
}

/* Its sum, and below that its size classes if there are several. */
static void put_counts(struct layout *layout, const struct counts_line *line)
{
    const struct report_row sum = counts_sum(line);
    put_row(layout, report_route_name(line->decision), &sum,
            line->decision.route == ROUTE_NONE ? "see the messages above"
                                               : decision_detail(line->decision));
    for (int size_class = 0; size_class < REPORT_SIZE_CLASSES; size_class++) {
        const struct report_row row = counts_row(line, size_class);
        if (row.sums[REPORT_CALLS] > 0 && row.sums[REPORT_CALLS] < sum.sums[REPORT_CALLS])
            put_row(layout, "  of which", &row, "");
    }
}

static const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

static void put_table(struct layout *layout, const struct report *report)
{
    static const struct text head[COLUMNS] = {{"route"},   {"calls"},   {"bytes"}, {"seconds"},
                                              {"waiting"}, {"us/call"}, {"size"}};
    put_line(layout, head, "how or why");
    const struct counts_line *lines = report->lines;
    for (size_t i = 0; i < report->length; i++) {
        if (layout->prints && (i == 0 || lines[i].collective != lines[i - 1].collective))
            message_say("%s, summed over %d rank%s", collective_kind_name(lines[i].collective),
                        report->size, plural((uint64_t)report->size));
        put_counts(layout, &lines[i]);
    }
}

/* Once for a decision, at its last line. */
static void print_advice(const struct report *report)
{
    const struct counts_line *lines = report->lines;
    for (size_t i = 0; i < report->length; i++) {
        const struct decision decision = lines[i].decision;
        uint64_t calls = 0;
        size_t last = 0;
        for (size_t other = 0; other < report->length; other++)
            if (decision_key(lines[other].decision) == decision_key(decision)) {
                calls += counts_sum(&lines[other]).sums[REPORT_CALLS];
                last = other;
            }
        if (last != i || reason_advice(decision.reason) == NULL)
            continue;
        message_say("slower: %" PRIu64 " call%s took %s: %s", calls, plural(calls),
                    route_name(decision.route), decision_detail(decision));
        message_say("  cure: %s", reason_advice(decision.reason));
    }
}

static void print_ranks(const struct report *report)
{
    const struct report_rank *ranks = report->ranks;
    int least = 0;
    int most = 0;
    for (int rank = 1; rank < report->size; rank++) {
        least = ranks[rank].totals.ns < ranks[least].totals.ns ? rank : least;
        most = ranks[rank].totals.ns > ranks[most].totals.ns ? rank : most;
    }
    message_say("ranks: from %s seconds (rank %d on %s) to %s (rank %d on %s)",
                seconds(ranks[least].totals.ns).s, least, ranks[least].host,
                seconds(ranks[most].totals.ns).s, most, ranks[most].host);
    int latest = report_latest_rank(report);
    if (latest < 0)
        return;
    const struct arrivals *arrivals = &ranks[latest].totals.arrivals;
    message_say("late: rank %d on %s came last most often, in %" PRIu64 " of %" PRIu64 " call%s",
                latest, ranks[latest].host, arrivals->came_last, arrivals->meetings,
                plural(arrivals->meetings));
}

static void print_calls(const struct report *report)
{
    const struct report_totals *totals = &report->totals;
    struct layout layout = {.prints = false};
    put_table(&layout, report);
    layout.prints = true;
    put_table(&layout, report);
    print_advice(report);
    message_say("time: %s seconds in reductions, %s%% of the run; %s%% of that waiting for late "
                "ranks",
                seconds(totals->ns).s, percent(totals->ns, totals->run_ns).s,
                percent(totals->waiting_ns, totals->ns).s);
    if (report->size > 1 && report->ranks != NULL)
        print_ranks(report);
}

void report_print_table(const struct report *report)
{
    const struct report_totals *totals = &report->totals;
    message_say("report on %s: %d rank%s for %s seconds (SIMD: %s)", report->program, report->size,
                plural((uint64_t)report->size),
                decimal(totals->run_ns / (uint64_t)report->size / (NS_PER_SECOND / 1000), 3).s,
                report->simd);
    if (totals->calls > 0)
        print_calls(report);
    else
        message_say("the program made no reduction that Allfold wraps");
    message_say("set-up: %s seconds in MPI_Init", seconds(totals->set_up_ns).s);
    message_say("held: %" PRIu64 " bytes shared, %" PRIu64 " pinned, %" PRIu64
                " of the program's GPU memory offered to peers, %" PRIu64 " of GPU workspace",
                totals->held.shared, totals->held.pinned, totals->held.exported,
                totals->held.workspace);
}
