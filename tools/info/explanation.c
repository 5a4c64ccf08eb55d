/* The route of a call, and why. It names no threshold itself: it finds them by asking the plan
 * about other sizes and other settings. */
#include "tools/info/parts.h"
#include "tools/info/route.h"

#include <stdio.h>
#include <string.h>

/* So many calls stand for a steady state; fewer are followed one by one. */
enum { STEADY_CALLS = 1 << 23, FOLLOWED_CALLS = 1 << 12 };

#define LADDER_UP_TO (8192 * MIB)

/* A steady state has earned this much. */
#define SETTINGS_UP_TO (UINT64_C(1) << 39)

static struct decision steady(struct walk walk)
{
    walk.history = (struct history){STEADY_CALLS, STEADY_CALLS};
    return route_of(&walk);
}

static bool are_same(struct decision a, struct decision b)
{
    return decision_key(a) == decision_key(b);
}

static void print_decision(int width, const char *label, struct decision decision)
{
    printf("  %-*s  %s: %s\n", width, label, route_name(decision.route), decision_detail(decision));
}

static void print_call(const struct walk *walk)
{
    const struct question *question = walk->question;
    printf("%s of %zu %s (%s), %s%s, in %s memory", collective_name(question->collective),
           question->count, question->type->name,
           SIZE_OF(question->count * fold_traits(question->type->layout)->size),
           question_op_name(question->op), question->in_place ? ", in place" : "",
           memory_name(question->memory));
    if (question->collective != REDUCE_LOCAL) {
        int gpus = gpu_route_gpus(walk->machine, question);
        printf("; %d rank%s on %d node%s", question->ranks, plural((size_t)question->ranks),
               question->nodes, plural((size_t)question->nodes));
        if (question->memory != MEMORY_HOST)
            printf(" with %d GPU%s%s", gpus, plural((size_t)gpus),
                   question->nodes > 1 ? " each" : "");
    }
    putchar('\n');
}

static void print_calls(struct walk walk, struct decision last)
{
    struct decision shown = {0};
    puts("\nRoute");
    for (int call = 1; call <= FOLLOWED_CALLS && !are_same(shown, last); call++) {
        struct decision decision = route_of(&walk);
        char label[32] = "every call";
        if (call > 1 || !are_same(decision, last))
            snprintf(label, sizeof(label), "from call %d", call);
        if (!are_same(decision, shown))
            print_decision(18, label, decision);
        shown = decision;
    }
    if (!are_same(shown, last))
        print_decision(18, "in the end", last);
}

static void print_reasons(struct walk walk, struct decision decision)
{
    walk.aloud = true;
    puts("\nWhy");
    if (reason_advice(decision.reason) != NULL || decision.reason == REASON_SMALL_REDUCE)
        walk_say(&walk, "%s", decision_detail(decision));
    if (reason_advice(decision.reason) != NULL)
        walk_say(&walk, "  cure: %s", reason_advice(decision.reason));
    steady(walk);
    if (decision.route == ROUTE_MPI && walk.question->memory != MEMORY_HOST &&
        decision.reason != REASON_DISABLED && decision.reason != REASON_UNKNOWN_MEMORY)
        walk_say(&walk, "if the MPI cannot take the GPU buffers, it gets copies on the host");
}

static struct decision steady_with_units(struct walk walk, size_t units)
{
    struct question question = *walk.question;
    question.count = units * question_unit(&question);
    walk.question = &question;
    return steady(walk);
}

/* Steps up by an eighth, and halves the step in which the decision changes. */
static void print_ladder(struct walk walk)
{
    const struct question *question = walk.question;
    size_t unit = question_unit(question) * fold_traits(question->type->layout)->size;
    size_t end = size_max(question->allocation > 0 ? question->allocation : LADDER_UP_TO, unit);
    size_t most = size_max(end / unit, question->count / question_unit(question));
    struct decision decision = {0};
    puts("\nBy size, in the steady state");
    for (size_t same = 0; same < most;) {
        size_t next = size_min(same + same / 8 + 1, most);
        if (!are_same(steady_with_units(walk, next), decision)) {
            while (next - same > 1) {
                size_t middle = same + (next - same) / 2;
                *(are_same(steady_with_units(walk, middle), decision) ? &same : &next) = middle;
            }
            char label[8 + SIZE_TEXT];
            snprintf(label, sizeof(label), "from %s", SIZE_OF(next * unit));
            decision = steady_with_units(walk, next);
            print_decision(18, label, decision);
        }
        same = next;
    }
}

struct search {
    struct walk walk;
    struct decision present;
    bool found;
    size_t index; /* of the setting that is tried */
    struct setting_view view;
};

/* Prints a value of the setting if it gives another decision. */
static bool try_value(struct search *search, uint64_t value)
{
    if (!parse_allows(&search->view.form, value))
        return false;
    struct walk walk = search->walk;
    settings_put(&walk.inputs.settings, search->index, value);
    struct decision decision = steady(walk);
    if (are_same(decision, search->present))
        return false;
    if (!search->found)
        puts("\nSettings that would change it");
    search->found = true;
    char text[PARSE_VALUE_BYTES];
    char variable[128];
    parse_format(&search->view.form, value, text);
    snprintf(variable, sizeof(variable), "%s=%s", search->view.name, text);
    print_decision(40, variable, decision);
    return true;
}

/* The nearest powers of two that matter, below and above. */
static void try_quantity(struct search *search, uint64_t value)
{
    bool found = false;
    for (uint64_t power = SETTINGS_UP_TO; power > 0 && !found; power /= 2)
        found = power < value && try_value(search, power);
    if (!found && value > 0)
        try_value(search, 0);
    found = false;
    for (uint64_t power = 1; power <= SETTINGS_UP_TO && !found; power *= 2)
        found = power > value && try_value(search, power);
    if (!found && search->view.form.kind == VALUE_ONSET)
        try_value(search, VALUE_NEVER);
}

/* A setting that forces a way always would, so it is only taken back. */
static void print_levers(struct walk walk, struct decision present)
{
    static const struct settings defaults = SETTINGS_DEFAULTS;
    struct search search = {.walk = walk, .present = present};
    for (; settings_view(search.index, NULL, &search.view); search.index++) {
        const uint64_t value = settings_get(&walk.inputs.settings, search.index);
        const uint64_t initial = settings_get(&defaults, search.index);
        const enum value_kind kind = search.view.form.kind;
        bool is_quantity = kind != VALUE_SWITCH && kind != VALUE_CHOICE && kind != VALUE_TEXT;
        if (!(value != initial && try_value(&search, initial)) && is_quantity &&
            strncmp(search.view.name, "ALLFOLD_SPLIT_", strlen("ALLFOLD_SPLIT_")) != 0)
            try_quantity(&search, value);
    }
}

void print_explanation(const struct machine *machine, const struct settings *settings,
                       const struct question *question)
{
    const struct walk walk = {
        .machine = machine,
        .question = question,
        .inputs = {.settings = *settings,
                   .topology = machine->topology,
                   .oversubscribed =
                       question->cores > 0 && question->cores < question_node_ranks(question)}};
    struct decision decision = steady(walk);
    print_call(&walk);
    print_calls(walk, decision);
    print_reasons(walk, decision);
    print_ladder(walk);
    print_levers(walk, decision);
}
