/* The tags of communicators, and when one across nodes must not give its tag back. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "src/base/tags.h"
#include "src/route/nodes/multinode_team.h"

#include <string.h>

static enum status gather_alone(const struct group *group, const void *mine, void *all,
                                size_t bytes)
{
    (void)group;
    memcpy(all, mine, bytes);
    return STATUS_OK;
}

// NOLINTNEXTLINE(readability-non-const-parameter): the transport gives its type
static enum status least_alone(const struct group *group, int64_t *values, int count)
{
    (void)group, (void)values, (void)count;
    return STATUS_OK;
}

static const struct transport alone = {.allgather = gather_alone, .least = least_alone};

static struct multinode_team *open_team(void)
{
    static struct runtime runtime = {.transport = &alone, .node_size = 1};
    static const struct address self = {0};
    static const struct group group = {.size = 1, .members = &self};
    struct multinode_team *team = NULL;
    assert_int_equal(multinode_create(&runtime, &group, &team), STATUS_OK);
    assert_non_null(team->team);
    return team;
}

/* Communicators come and go, one for each tag. Returns which was the first to get `tag`, or -1. */
static int next_holder_of(int tag)
{
    for (int i = 0; i < TAG_COUNT; i++) {
        int taken = tag_take();
        tag_put_back(taken);
        if (taken == tag)
            return i;
    }
    return -1;
}

static void a_tag_in_use_goes_to_no_other(void **state)
{
    (void)state;
    assert_int_equal(next_holder_of(tag_take()), -1);
}

static void a_freed_tag_rests_and_comes_back(void **state)
{
    (void)state;
    int tag = tag_take();
    tag_put_back(tag);
    assert_in_range(next_holder_of(tag), TAG_COUNT / 2, TAG_COUNT);
}

static void a_tag_is_retired_after_a_timeout(void **state)
{
    (void)state;
    struct multinode_team *team = open_team();
    assert_false(multinode_was_given_up(team));
    team->team->poisoned = true;
    assert_true(multinode_was_given_up(team));
    multinode_destroy(team);
}

static void a_tag_is_retired_once_its_node_is_out_of_step(void **state)
{
    (void)state;
    struct multinode_team *team = open_team();
    team->out_of_step = true;
    assert_true(multinode_was_given_up(team));
    multinode_destroy(team);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_tag_in_use_goes_to_no_other),
        cmocka_unit_test(a_freed_tag_rests_and_comes_back),
        cmocka_unit_test(a_tag_is_retired_after_a_timeout),
        cmocka_unit_test(a_tag_is_retired_once_its_node_is_out_of_step),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
