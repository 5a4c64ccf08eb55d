/* The thresholds that are not settings, each with the reason for its value. Sizes are in bytes. */
#ifndef ALLFOLD_PLAN_THRESHOLDS_H
#define ALLFOLD_PLAN_THRESHOLDS_H

#include "src/base/sizes.h"

/* A smaller message is one chunk on any machine and stays in its caches, so nobody asks hwloc. */
#define HOST_TOPOLOGY_FROM (256 * KIB)
/* What a rank counts on of the last-level cache: other programs and virtual machines use it too. */
#define HOST_MOST_SHARED_CACHE (8 * MIB)
/* The chain's chunk: large enough to pay for its hand-over, small enough to fill the pipeline. */
#define HOST_CHAIN_LEAST_CHUNK (16 * KIB)
#define HOST_CHAIN_MOST_CHUNK (64 * KIB)
/* Among two groups, from here up to the chain's sizes, fewer peers repay the tree's further rounds.
 */
#define HOST_TREE_FROM (16 * KIB)
/* Where ranks share cores, each level of a meeting costs context switches. The value is a guess. */
#define HOST_CROWDED_GROUPS_FROM_RANKS 65
/* The cache lines that a rank claims for its next call. More would hold up the present one. */
#define HOST_CLAIM_UP_TO (4 * KIB)
/* With help a root would still copy the whole result out, and its own input in. */
#define HOST_ROOT_ALONE_UP_TO_PEERS 2
/* Alone, it folds one chunk while the next is posted; but each chunk costs a round. */
#define HOST_PIPELINE_CHUNKS 16
#define HOST_PIPELINE_LEAST_CHUNK (32 * KIB)
/* A check scans the input during the fold, at the cost of a round. A smaller input is scanned
 * before the meeting, and is then still in the cache. */
#define HOST_PRESCAN_LATER_FROM (512 * KIB)
/* Of an element that fits in no box: one part is read while the next is posted, each in a cache. */
#define HOST_SERIAL_CHUNK (128 * KIB)

/* MPIs send up to 8 KiB without waiting for the receiver. Above this, a round's pieces are faster.
 */
#define BCAST_RING_UP_TO (16 * KIB)
/* A new ring's pages cost as much as this many broadcasts save by it; or the second number of those
 * whose root would else wait. */
#define BCAST_RING_AFTER_CALLS 512
#define BCAST_NEEDED_RING_AFTER_CALLS 16
/* A broadcast's receivers copy one piece while the root posts the next; but each costs a round. */
#define MOVE_PIECES 8
#define MOVE_LEAST_PIECE (32 * KIB)
#define MOVE_MOST_PIECE (256 * KIB)
/* Between two ranks an MPI has the kernel copy a block once, where staging copies it twice. Only
 * some machines make up for that, at some sizes; across chiplets it can take four times as long. */
#define MOVE_PAIR_TO_MPI_FROM (32 * KIB)
/* It bounds the memory that a move allocates for datatypes with holes. */
#define MOVE_PACKS_UP_TO (4 * MIB)
/* Likewise for their GPU buffers, if the MPI can pack those where they lie. */
#define MOVE_COPIES_SPANS_UP_TO (16 * MIB)
/* Many programs make a datatype for one call, which a test of a larger one's bytes would outlast.
 */
#define MOVE_TESTS_ELEMENTS_UP_TO KIB

/* The operands that a user's operator gets at a time. Three such stay in the nearest caches, and
 * the call's own cost is small beside them. */
#define USERS_BLOCK (16 * KIB)
/* MPI_Pack and the transport count bytes in an int. */
#define USERS_LARGEST_ELEMENT (1024 * MIB)

/* Gathering all ranks' data saves a step, and up to this total latency outweighs the bytes. */
#define EXCHANGE_WHOLE_UP_TO (64 * KIB)
/* It bounds the memory that a call allocates. */
#define EXCHANGE_CHUNK (512 * KIB)

/* Costs, as the bytes that go through the host in the same time: of a call there, and of mapping an
 * allocation or making the workspace. A mapping's grows with its page tables, by a byte for every
 * GPU_MAPPED_PER_MOVED. */
#define GPU_VIA_HOST_CALL_COST (128 * KIB)
#define GPU_MAPPING_COST (2 * MIB)
#define GPU_MAPPED_PER_MOVED 1024
/* A mapping holds on to whole blocks of this size, which count against ALLFOLD_GPU_CACHE. */
#define GPU_MAPPED_BLOCK (2 * MIB)
/* The workspace leaves the program one such part of a card's memory. */
#define GPU_SPARED_PART 16
/* A slice must pay for its launch. This has not been measured on several GPUs. */
#define GPU_LEAST_SLICE (64 * KIB)
/* A link below this share of the speed to the host is left unused. Slices put about twice the
 * message on it each way, at once. Through the host the message crosses twice in turn, and the fold
 * there takes about as long again. */
#define GPU_SLOW_LINK_SHARE 0.5
/* Of all ranks: what one block checks and folds in place, in the time of a second launch. */
#define GPU_ONE_BLOCK_UP_TO (256 * KIB)
/* Below this a download is about as fast as a scan, and needs neither the module nor a turn. */
#define GPU_SCAN_FROM (256 * KIB)
/* The driver makes a plain upload of up to this size on the compute engine. */
#define GPU_INLINE_UPLOAD_UP_TO (24 * KIB)
/* A context switch takes about 140 us, so ranks that arrive closer ran nothing in between. */
#define GPU_SAME_SLICE_NS 60000
/* No kernel is likely to lie between calls so close. By the GPU_LONG_BURST-th of them, slow stream
 * queries have cost about what it does to make them cheap. */
#define GPU_BURST_GAP_NS 100000
#define GPU_LONG_BURST 3
/* Plain launches that lose about what it costs to make a graph for them. */
#define GPU_GRAPH_COST_LAUNCHES 64
/* A spin for a kernel's end: only a query notices a failure, and MPI makes no progress meanwhile.
 */
#define GPU_SIGNAL_PATIENCE_NS 40000

/* Pushed, a block travels twice over and to every rank. From here on two meetings cost less. */
#define STREAM_PUSH_UP_TO (64 * KIB)
/* Of all ranks that may wait on one card. Half of its multiprocessors push that in two rounds. */
#define STREAM_PUSH_ON_A_CARD_UP_TO (128 * KIB)
/* Every channel has the first. A piece costs five launches, which the second makes up for. */
#define STREAM_SMALL_STAGE MIB
#define STREAM_LARGE_STAGE (16 * MIB)

/* What a rank hands to its node's leaders in one round. It stays in the rank's cache. */
#define NODES_ROUND (256 * KIB)
/* What a leader folds in about the time of ten rounds. From there, all ranks of its node help. */
#define NODES_SHARED_FOLD_FROM (128 * KIB)
/* What the MPI gets of GPU memory at a time. It may allocate as much again. */
#define NODES_GPU_PIECE (256 * MIB)
/* And of the host buffers of ranks that are all alone on their nodes. Smaller pieces cost more
 * handshakes; for larger ones the MPI's temporary buffers are mapped anew in every call. */
#define NODES_ALONE_PIECE (8 * MIB)
/* Below this their vote would cost some percent, and a host copy of a whole GPU buffer is cheap. */
#define NODES_ALONE_BELOW (4 * MIB)

/* From here a task is worth waking the service thread at its start. */
#define TASK_EAGER_FROM MIB
/* For a launch alone it takes more. The executor rather polls for peers that are about to start
 * too, for about 10 us. */
#define TASK_LAUNCH_WAKES_FROM (8 * MIB)
#define TASK_LAUNCH_SPINS 256U

/* Calls until a route that has failed is tried again, or the workspace reviewed. Finding out costs
 * at least as much as a call, and the cause may pass. */
#define RETRY_AFTER_CALLS 256

#endif
