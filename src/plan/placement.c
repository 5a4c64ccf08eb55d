#include "src/plan/placement.h"

#include <stdlib.h>

static int compare(const void *left, const void *right)
{
    const struct address *a = left;
    const struct address *b = right;
    if (a->node != b->node)
        return a->node < b->node ? -1 : 1;
    return (a->rank > b->rank) - (a->rank < b->rank);
}

static int node_size(const struct address *all, int ranks, int first)
{
    int end = first + 1;
    while (end < ranks && all[end].node == all[first].node)
        end++;
    return end - first;
}

/* Returns where this rank's node begins. */
static int survey(const struct address *all, int ranks, int rank, struct placement *placement)
{
    int home = 0;
    for (int first = 0, size = 0; first < ranks; first += size, placement->layout.nodes++) {
        size = node_size(all, ranks, first);
        if (size < placement->layout.leaders)
            placement->layout.leaders = size;
        for (int member = 0; member < size; member++)
            if (all[first + member].rank == rank) {
                home = first;
                placement->node = placement->layout.nodes;
                placement->size = size;
                placement->rank = member;
            }
    }
    return home;
}

static bool find_leader_peers(const struct address *all, int ranks, struct placement *placement)
{
    for (int leader = 0; leader < placement->layout.leaders; leader++)
        if (placement_leader_rank(placement->size, placement->layout.leaders, leader) ==
            placement->rank)
            placement->leader = leader;
    if (placement->leader == PLACEMENT_NO_LEADER)
        return true;
    placement->leader_peers = calloc((size_t)placement->layout.nodes, sizeof(struct address));
    if (placement->leader_peers == NULL)
        return false;
    for (int node = 0, first = 0; node < placement->layout.nodes; node++) {
        int size = node_size(all, ranks, first);
        placement->leader_peers[node] =
            all[first + placement_leader_rank(size, placement->layout.leaders, placement->leader)];
        first += size;
    }
    return true;
}

static bool splits_groups(const struct address *all, int ranks, int group_ranks)
{
    for (int i = 0; i < ranks; i++)
        if (all[i].rank % group_ranks != 0 &&
            (i == 0 || all[i - 1].node != all[i].node || all[i - 1].rank != all[i].rank - 1))
            return true;
    return false;
}

static bool find_groups(const struct address *all, int ranks, struct placement *placement)
{
    int group_ranks = 1;
    while (group_ranks <= ranks / ORDER_GROUP &&
           !splits_groups(all, ranks, group_ranks * ORDER_GROUP))
        group_ranks *= ORDER_GROUP;
    int largest = 0;
    for (int first = 0, size = 0; first < ranks; first += size) {
        size = node_size(all, ranks, first);
        largest = size > largest ? size : largest;
    }
    const int partials = (largest + group_ranks - 1) / group_ranks;
    if (group_ranks == 1 || partials > PLACEMENT_MOST_PARTIALS)
        return true;
    placement->group_ranks = group_ranks;
    placement->layout.partials = partials;
    if (placement->leader == PLACEMENT_NO_LEADER)
        return true;
    int *places = placement->group_places = calloc((size_t)(ranks / group_ranks) + 1, sizeof(int));
    for (int node = 0, first = 0; places != NULL && first < ranks; node++) {
        const int size = node_size(all, ranks, first);
        for (int member = 0; member < size; member += group_ranks)
            places[all[first + member].rank / group_ranks] = node * partials + member / group_ranks;
        first += size;
    }
    return places != NULL;
}

bool placement_make(struct address *all, int ranks, int rank, bool finds_groups,
                    struct placement *placement)
{
    qsort(all, (size_t)ranks, sizeof(*all), compare);
    *placement = (struct placement){.layout = {.ranks = ranks, .leaders = PLACEMENT_MOST_LEADERS},
                                    .leader = PLACEMENT_NO_LEADER,
                                    .size = 1};
    int home = survey(all, ranks, rank, placement);
    placement->members = calloc((size_t)placement->size, sizeof(struct address));
    if (placement->members == NULL)
        return false;
    for (int member = 0; member < placement->size; member++)
        placement->members[member] = all[home + member];
    return find_leader_peers(all, ranks, placement) &&
           (!finds_groups || find_groups(all, ranks, placement));
}

void placement_free(struct placement *placement)
{
    free(placement->group_places);
    free(placement->leader_peers);
    free(placement->members);
    placement->leader_peers = placement->members = NULL;
    placement->group_places = NULL;
}

/* Where each rank counts as a node, its address may name one that it shares. */
int placement_node_of(const struct placement *placement, const struct address *rank)
{
    const bool by_rank = layout_ranks_are_alone(&placement->layout);
    int node = 0;
    while (by_rank ? placement->leader_peers[node].rank != rank->rank
                   : placement->leader_peers[node].node != rank->node)
        node++;
    return node;
}
