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
    for (int first = 0, size = 0; first < ranks; first += size, placement->nodes++) {
        size = node_size(all, ranks, first);
        if (size < placement->leaders)
            placement->leaders = size;
        for (int member = 0; member < size; member++)
            if (all[first + member].rank == rank) {
                home = first;
                placement->node = placement->nodes;
                placement->size = size;
                placement->rank = member;
            }
    }
    return home;
}

static bool find_leader_peers(const struct address *all, int ranks, struct placement *placement)
{
    for (int leader = 0; leader < placement->leaders; leader++)
        if (placement_leader_rank(placement->size, placement->leaders, leader) == placement->rank)
            placement->leader = leader;
    if (placement->leader == PLACEMENT_NO_LEADER)
        return true;
    placement->leader_peers = calloc((size_t)placement->nodes, sizeof(struct address));
    if (placement->leader_peers == NULL)
        return false;
    for (int node = 0, first = 0; node < placement->nodes; node++) {
        int size = node_size(all, ranks, first);
        placement->leader_peers[node] =
            all[first + placement_leader_rank(size, placement->leaders, placement->leader)];
        first += size;
    }
    return true;
}

bool placement_make(struct address *all, int ranks, int rank, struct placement *placement)
{
    qsort(all, (size_t)ranks, sizeof(*all), compare);
    *placement = (struct placement){
        .leaders = PLACEMENT_MOST_LEADERS, .leader = PLACEMENT_NO_LEADER, .size = 1};
    int home = survey(all, ranks, rank, placement);
    placement->members = calloc((size_t)placement->size, sizeof(struct address));
    if (placement->members == NULL)
        return false;
    for (int member = 0; member < placement->size; member++)
        placement->members[member] = all[home + member];
    return find_leader_peers(all, ranks, placement);
}

void placement_free(struct placement *placement)
{
    free(placement->leader_peers);
    free(placement->members);
    placement->leader_peers = placement->members = NULL;
}
