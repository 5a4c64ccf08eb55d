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

static void put_lines(FILE *file, const struct report *report)
{
    for (size_t i = 0; i < report->length; i++) {
        fputs(i > 0 ? ",\n    {" : "\n    {", file);
        put_line(file, &report->lines[i]);
        fputc('}', file);
    }
}

static void put_totals(FILE *file, const struct report_totals *totals)
{
    fprintf(file, "\"calls\": %" PRIu64, totals->calls);
    put_number(file, "nanoseconds", totals->ns);
    put_number(file, "waiting_nanoseconds", totals->waiting_ns);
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
    put_lines(file, report);
    fputs("\n  ],\n  \"ranks\": [", file);
    put_ranks(file, report);
    fputs("\n  ]\n}\n", file);
}
