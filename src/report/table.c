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

static uint64_t ns_of(const struct report_rank *rank)
{
    return report_all_calls(&rank->totals).ns;
}

static void print_ranks(const struct report *report)
{
    const struct report_rank *ranks = report->ranks;
    int least = 0;
    int most = 0;
    for (int rank = 1; rank < report->size; rank++) {
        least = ns_of(&ranks[rank]) < ns_of(&ranks[least]) ? rank : least;
        most = ns_of(&ranks[rank]) > ns_of(&ranks[most]) ? rank : most;
    }
    message_say("ranks: from %s seconds (rank %d on %s) to %s (rank %d on %s)",
                seconds(ns_of(&ranks[least])).s, least, ranks[least].host,
                seconds(ns_of(&ranks[most])).s, most, ranks[most].host);
    int latest = report_latest_rank(report);
    if (latest < 0)
        return;
    const struct arrivals *arrivals = &ranks[latest].totals.arrivals;
    message_say("late: rank %d on %s came last most often, in %" PRIu64 " of %" PRIu64 " call%s",
                latest, ranks[latest].host, arrivals->came_last, arrivals->meetings,
                plural(arrivals->meetings));
}

/* Waits inside the MPI cannot be seen, so those that were are only a lower bound. */
static void print_time(const struct report_totals *totals)
{
    const struct call_totals all = report_all_calls(totals);
    struct message message;
    message_begin(&message);
    message_add(&message, "time: %s seconds in collectives, %s%% of the run", seconds(all.ns).s,
                percent(all.ns, totals->run_ns).s);
    if (all.waiting_ns > 0)
        message_add(&message, "; at least %s%% of that waiting for late ranks",
                    percent(all.waiting_ns, all.ns).s);
    message_send(&message);
}

static void print_rest_line(const struct rest_line *line, const struct call_totals *all)
{
    const struct rest_name *name = &line->name;
    const enum collective_kind collective = (enum collective_kind)name->collective;
    const uint64_t calls = line->sums[REPORT_CALLS];
    message_say("rest: %s%s%s%s%s: %s%% of the calls, %s%% of their time%s; %s",
                collective_kind_name(collective), *name->type != '\0' ? ", " : "", name->type,
                *name->op != '\0' ? ", " : "", name->op, percent(calls, all->calls).s,
                percent(line->sums[REPORT_NS], all->ns).s,
                collective_has_request(collective) ? " (without the waits for its requests)" : "",
                reason_text((enum reason)name->reason));
}

/* The lines with the most time, and that with the most calls. */
static void print_rest(const struct report *report, const struct call_totals *all)
{
    enum { LONGEST = 3 };
    size_t commonest = 0;
    for (size_t i = 0; i < report->rest_length; i++)
        if (report->rest[i].sums[REPORT_CALLS] > report->rest[commonest].sums[REPORT_CALLS])
            commonest = i;
    for (size_t i = 0; i < report->rest_length; i++)
        if (i < LONGEST || i == commonest)
            print_rest_line(&report->rest[i], all);
}

static void print_share(const struct report *report)
{
    const struct report_share share = report_share_of(report);
    const uint64_t others = share.all.calls - share.all_to_all.calls;
    if (share.all.calls == 0)
        return;
    struct message message;
    message_begin(&message);
    message_add(&message, "taken: Allfold made %s%% of %" PRIu64 " call%s, with %s%% of their time",
                percent(share.taken.calls, share.all.calls).s, share.all.calls,
                plural(share.all.calls), percent(share.taken.ns, share.all.ns).s);
    if (share.all_to_all.calls > 0 && others > 0)
        message_add(&message, "; %s%% of the calls other than all-to-all",
                    percent(share.taken.calls, others).s);
    message_send(&message);
    print_rest(report, &share.all);
}

static uint64_t magnitude(int64_t ns)
{
    return ns < 0 ? -(uint64_t)ns : (uint64_t)ns;
}

static void add_saving(struct message *message, struct saving saving)
{
    /* The uncertainty is rounded up, so that a saving within it shows as such. */
    message_add(message, "%s %s +- %s seconds", saving.ns < 0 ? "loses" : "saves",
                seconds(magnitude(saving.ns)).s, seconds(saving.uncertainty_ns + 999).s);
}

static void print_compared(const struct report *report, int kind, int size_class)
{
    const struct samples *samples = report->comparison.samples[kind][size_class];
    const struct saving saving = comparison_saving(samples, report->size);
    const uint64_t calls = comparison_calls(samples);
    const bool is_last = size_class == REPORT_SIZE_CLASSES - 1;
    struct message message;
    message_begin(&message);
    message_add(&message, "compare: %s", collective_kind_name((enum collective_kind)kind));
    if (kind != COLLECTIVE_BARRIER)
        message_add(&message, " %s %s", is_last ? "over" : "up to",
                    size(counts_size_limit(size_class - is_last)).s);
    message_add(&message, ", %" PRIu64 " call%s: ", calls, plural(calls));
    if (saving.calls == 0) {
        message_add(&message, "too few to tell");
    } else {
        message_add(&message, "%s us/call, and %s by the MPI; ",
                    decimal(comparison_mean_ns(&samples[TURN_ALLFOLD]) / 10, 2).s,
                    decimal(comparison_mean_ns(&samples[TURN_MPI]) / 10, 2).s);
        add_saving(&message, saving);
    }
    message_send(&message);
}

static void print_comparison(const struct report *report)
{
    const struct saving total = comparison_total(&report->comparison, report->size);
    for (int kind = 0; kind < COMPARISON_KINDS; kind++)
        for (int size_class = 0; size_class < REPORT_SIZE_CLASSES; size_class++)
            if (comparison_calls(report->comparison.samples[kind][size_class]) > 0)
                print_compared(report, kind, size_class);
    if (total.calls == 0) {
        message_say("verdict: none: %s", report->uncompared != NULL
                                             ? report->uncompared
                                             : "too few calls could be compared");
        return;
    }
    struct message message;
    message_begin(&message);
    message_add(&message, "verdict: Allfold ");
    add_saving(&message, total);
    message_add(&message, " for each rank, in %" PRIu64 " of %" PRIu64 " calls: ", total.calls,
                report_share_of(report).all.calls);
    if (magnitude(total.ns) <= total.uncertainty_ns)
        message_add(&message, "no difference is shown");
    else
        message_add(&message, "%s%% of this run",
                    percent(magnitude(total.ns), report->totals.run_ns / (uint64_t)report->size).s);
    message_send(&message);
}

static void print_calls(const struct report *report)
{
    struct layout layout = {.prints = false};
    put_table(&layout, report);
    layout.prints = true;
    put_table(&layout, report);
    print_advice(report);
    print_time(&report->totals);
    print_share(report);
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
    if (report_all_calls(totals).calls > 0)
        print_calls(report);
    else
        message_say("the program made no collective call that Allfold wraps");
    message_say("set-up: %s seconds in MPI_Init", seconds(totals->set_up_ns).s);
    message_say("held: %" PRIu64 " bytes shared, %" PRIu64 " pinned, %" PRIu64
                " of the program's GPU memory offered to peers, %" PRIu64 " of GPU workspace",
                totals->held.shared, totals->held.pinned, totals->held.exported,
                totals->held.workspace);
    if (report->compares)
        print_comparison(report);
}
