#include "tests/tuning/thresholds.h"

#include "src/base/message.h"
#include "tests/support/reference.h"

static struct threshold thresholds[sizeof(struct settings) / sizeof(uint64_t)];
static size_t count;

size_t threshold_count(void)
{
    if (count > 0)
        return count;
    struct setting_view view;
    struct settings settings;
    struct message complaint = {0};
    for (size_t index = 0; settings_view(index, NULL, &view); index++)
        if (view.form.kind != VALUE_CHOICE && /* each engine has tests of its own */
            settings_parse_threshold(view.name, "", &settings, &complaint))
            thresholds[count++] = (struct threshold){view.name, view.form};
    return count;
}

const struct threshold *threshold_at(size_t index)
{
    return index < threshold_count() ? &thresholds[index] : NULL;
}

static uint64_t any_value(const struct value_form *form, uint64_t *seed)
{
    const uint64_t ends[] = {form->least, form->most, form->words != NULL ? 0 : form->least};
    uint64_t kind = reference_random(seed) % (2 * LENGTH_OF(ends));
    if (kind < LENGTH_OF(ends))
        return ends[kind];
    unsigned bits = form->kind == VALUE_COUNT ? 8 : 21;
    uint64_t above = UINT64_C(2) << reference_random(seed) % bits;
    uint64_t step = form->step != 0 ? form->step : 1;
    return form->least +
           reference_random(seed) % above % ((form->most - form->least) / step + 1) * step;
}

void threshold_pick(const struct threshold *threshold, enum pick pick, uint64_t *seed,
                    char text[PARSE_VALUE_BYTES])
{
    const struct value_form *form = &threshold->form;
    uint64_t value = pick == PICK_LEAST ? form->least : form->most;
    parse_format(form, pick == PICK_ANY ? any_value(form, seed) : value, text);
}
