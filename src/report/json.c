/* The report as JSON. All numbers are integers, which no locale changes. */
#include "config.h"
#include "src/report/report.h"

#include <inttypes.h>

/* It grows when a field goes or changes its meaning, but not for a new one. */
enum { FORMAT_VERSION = 1 };

/* The bytes of the character that `text` begins with, or 0 if that is not UTF-8. */
static int character_length(const unsigned char *text)
{
    static const uint32_t least[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    int length = 0;
    while (text[0] & (0x80 >> length))
        length++;
    if (length == 0)
        return 1;
    if (length == 1 || length > 4)
        return 0;
    uint32_t code = text[0] & (0x7f >> length);
    for (int i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (text[i] & 0x3f);
    }
    bool surrogate = code >= 0xd800 && code <= 0xdfff;
    return code < least[length] || code > 0x10ffff || surrogate ? 0 : length;
}

static void put_string(FILE *file, const char *name, const char *text)
{
    if (text == NULL) {
        fprintf(file, "\"%s\": null", name);
        return;
    }
    fprintf(file, "\"%s\": \"", name);
    for (const unsigned char *next = (const unsigned char *)text; *next != '\0';) {
        int length = character_length(next);
        if (length == 0)
            fputs("\\ufffd", file);
        else if (*next < ' ' || *next == '"' || *next == '\\')
            fprintf(file, "\\u%04x", *next);
        else
            fwrite(next, 1, (size_t)length, file);
        next += length > 0 ? length : 1;
    }
    fputc('"', file);
}

static void put_number(FILE *file, const char *name, uint64_t value)
{
    fprintf(file, ", \"%s\": %" PRIu64, name, value);
}

static void put_row(FILE *file, const struct report_row *row)
{
    fprintf(file, "\"calls\": %" PRIu64, row->sums[REPORT_CALLS]);
    put_number(file, "bytes", row->sums[REPORT_BYTES]);
    put_number(file, "nanoseconds", row->sums[REPORT_NS]);
    put_number(file, "waiting_nanoseconds", row->sums[REPORT_WAITING_NS]);
    put_number(file, "smallest_bytes", row->smallest);
    put_number(file, "largest_bytes", row->largest);
}

static void put_line(FILE *file, const struct counts_line *line)
{
    put_string(file, "collective", collective_kind_name(line->collective));
    fputs(", ", file);
    put_string(file, "route", report_route_name(line->decision));
    fputs(", ", file);
    put_string(file, "detail", decision_detail(line->decision));
    fputs(", ", file);
    put_string(file, "advice", reason_advice(line->decision.reason));
    fputs(",\n     ", file);
    const struct report_row sum = counts_sum(line);
    put_row(file, &sum);
    fputs(", \"sizes\": [", file);
    for (int size_class = 0, listed = 0; size_class < REPORT_SIZE_CLASSES; size_class++) {
        const struct report_row row = counts_row(line, size_class);
        if (row.sums[REPORT_CALLS] == 0)
            continue;
        fputs(listed++ > 0 ? ",\n      {" : "\n      {", file);
        put_row(file, &row);
        fputc('}', file);
    }
    fputc(']', file);
}

static void put_lines(FILE *file, const struct report *report, bool of_reductions)
{
    for (size_t i = 0, listed = 0; i < report->length; i++) {
        if (collective_folds(report->lines[i].collective) != of_reductions)
            continue;
        fputs(listed++ > 0 ? ",\n    {" : "\n    {", file);
        put_line(file, &report->lines[i]);
        fputc('}', file);
    }
}

static void put_totals(FILE *file, const struct report_totals *totals)
{
    fprintf(file, "\"calls\": %" PRIu64, totals->reductions.calls);
    put_number(file, "nanoseconds", totals->reductions.ns);
    put_number(file, "waiting_nanoseconds", totals->reductions.waiting_ns);
    put_number(file, "other_calls", totals->others.calls);
    put_number(file, "other_nanoseconds", totals->others.ns);
    put_number(file, "other_waiting_nanoseconds", totals->others.waiting_ns);
    put_number(file, "run_nanoseconds", totals->run_ns);
    put_number(file, "set_up_nanoseconds", totals->set_up_ns);
    put_number(file, "meetings", totals->arrivals.meetings);
    put_number(file, "came_last", totals->arrivals.came_last);
    put_number(file, "shared_bytes", totals->held.shared);
    put_number(file, "pinned_bytes", totals->held.pinned);
    put_number(file, "exported_bytes", totals->held.exported);
    put_number(file, "workspace_bytes", totals->held.workspace);
}

static void put_ranks(FILE *file, const struct report *report)
{
    for (int rank = 0; report->ranks != NULL && rank < report->size; rank++) {
        fprintf(file, "%s\n    {\"rank\": %d, ", rank > 0 ? "," : "", rank);
        put_string(file, "host", report->ranks[rank].host);
        fputs(", ", file);
        put_totals(file, &report->ranks[rank].totals);
        fputc('}', file);
    }
}

static void put_share(FILE *file, const struct report *report)
{
    const struct report_share share = report_share_of(report);
    fprintf(file, "\"calls\": %" PRIu64, share.all.calls);
    put_number(file, "nanoseconds", share.all.ns);
    put_number(file, "taken_calls", share.taken.calls);
    put_number(file, "taken_nanoseconds", share.taken.ns);
    put_number(file, "all_to_all_calls", share.all_to_all.calls);
    put_number(file, "all_to_all_nanoseconds", share.all_to_all.ns);
}

static void put_rest(FILE *file, const struct report *report)
{
    for (size_t i = 0; i < report->rest_length; i++) {
        const struct rest_line *line = &report->rest[i];
        const struct rest_name *name = &line->name;
        fputs(i > 0 ? ",\n    {" : "\n    {", file);
        put_string(file, "collective",
                   collective_kind_name((enum collective_kind)name->collective));
        fputs(", ", file);
        put_string(file, "datatype", *name->type != '\0' ? name->type : NULL);
        fputs(", ", file);
        put_string(file, "operator", *name->op != '\0' ? name->op : NULL);
        fputs(", ", file);
        put_string(file, "detail", reason_text((enum reason)name->reason));
        put_number(file, "calls", line->sums[REPORT_CALLS]);
        put_number(file, "bytes", line->sums[REPORT_BYTES]);
        put_number(file, "nanoseconds", line->sums[REPORT_NS]);
        fputc('}', file);
    }
}

static void put_saving(FILE *file, struct saving saving)
{
    if (saving.calls == 0) {
        fputs(", \"saved_nanoseconds\": null, \"uncertainty_nanoseconds\": null", file);
        return;
    }
    fprintf(file, ", \"saved_nanoseconds\": %" PRId64, saving.ns);
    put_number(file, "uncertainty_nanoseconds", saving.uncertainty_ns);
}

static void put_compared(FILE *file, const struct report *report, int kind, int size_class)
{
    const struct samples *samples = report->comparison.samples[kind][size_class];
    put_string(file, "collective", collective_kind_name((enum collective_kind)kind));
    if (size_class < REPORT_SIZE_CLASSES - 1)
        put_number(file, "up_to_bytes", counts_size_limit(size_class));
    else
        fputs(", \"up_to_bytes\": null", file);
    put_number(file, "allfold_calls", (uint64_t)samples[TURN_ALLFOLD].calls);
    put_number(file, "allfold_nanoseconds", (uint64_t)samples[TURN_ALLFOLD].ns);
    put_number(file, "mpi_calls", (uint64_t)samples[TURN_MPI].calls);
    put_number(file, "mpi_nanoseconds", (uint64_t)samples[TURN_MPI].ns);
    put_saving(file, comparison_saving(samples, report->size));
}

static void put_comparison(FILE *file, const struct report *report)
{
    if (!report->compares) {
        fputs("null", file);
        return;
    }
    const struct saving total = comparison_total(&report->comparison, report->size);
    fprintf(file, "{\"calls\": %" PRIu64, total.calls);
    put_saving(file, total);
    fputs(", \"rows\": [", file);
    for (int kind = 0, listed = 0; kind < COMPARISON_KINDS; kind++) {
        for (int size_class = 0; size_class < REPORT_SIZE_CLASSES; size_class++) {
            if (comparison_calls(report->comparison.samples[kind][size_class]) == 0)
                continue;
            fputs(listed++ > 0 ? ",\n    {" : "\n    {", file);
            put_compared(file, report, kind, size_class);
            fputc('}', file);
        }
    }
    fputs("\n  ]}", file);
}

void report_write_json(const struct report *report, FILE *file)
{
    fprintf(file, "{\n  \"format\": %d,\n  ", FORMAT_VERSION);
    put_string(file, "version", PACKAGE_VERSION);
    fputs(",\n  ", file);
    put_string(file, "program", report->program);
    fputs(",\n  ", file);
    put_string(file, "simd", report->simd);
    fprintf(file, ",\n  \"size\": %d,\n  \"latest_rank\": ", report->size);
    int latest = report_latest_rank(report);
    if (latest < 0)
        fputs("null", file);
    else
        fprintf(file, "%d", latest);
    fputs(",\n  \"totals\": {", file);
    put_totals(file, &report->totals);
    fputs("},\n  \"rows\": [", file);
    put_lines(file, report, true);
    fputs("\n  ],\n  \"other_rows\": [", file);
    put_lines(file, report, false);
    fputs("\n  ],\n  \"share\": {", file);
    put_share(file, report);
    fputs("},\n  \"rest\": [", file);
    put_rest(file, report);
    fputs("\n  ],\n  \"comparison\": ", file);
    put_comparison(file, report);
    fputs(",\n  \"ranks\": [", file);
    put_ranks(file, report);
    fputs("\n  ]\n}\n", file);
}
