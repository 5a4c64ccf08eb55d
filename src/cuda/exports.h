/* The allocations of this rank that calls have used, and which of them peers may keep mapped.
 *
 * The exporter decides, so it can hold ALLFOLD_GPU_CACHE. It publishes each such allocation's
 * buffer id in its segment, where peers count their mappings of it. To retire one it clears the id
 * and counts up the arena's `signals`, which wakes the peers' service threads. Only an
 * allocation whose free the hooks will see is published, and only a free retires one that a call
 * uses. */
#ifndef ALLFOLD_CUDA_EXPORTS_H
#define ALLFOLD_CUDA_EXPORTS_H

#include "src/cuda/gpu.h"

struct publication {
    _Atomic uint64_t id; /* 0: retired */
    _Atomic uint32_t holders;
    _Atomic uint32_t graphs; /* whose kernels use it; each counts as a call */
};

enum {
    EXPORTS = SEGMENT_EXPORTS_BYTES / sizeof(struct publication),
    EXPORT_WORKSPACE = EXPORTS - 1
};

struct export
{
    uint64_t base;
    uint64_t bytes;
    uint64_t calls; /* before it was published */
    uint64_t moved; /* bytes, in those calls */
    uint64_t last_use;
    int users;
    bool published;
    bool lost_piece; /* a segment that is revoked: its holders keep memory from the program */
};

struct exports {
    uint64_t ids[EXPORTS]; /* 0: free */
    struct export entries[EXPORTS];
    int end; /* of those ever used */
    uint64_t uses;
    uint64_t segments; /* ever named */
    uint64_t published_bytes;
    bool has_page;
};

static inline struct publication *exports_published(const struct arena *arena, int node_rank)
{
    return (struct publication *)(arena_segment(arena, node_rank) + SEGMENT_EXPORTS);
}

/* Counts a call of `bytes` on a buffer. Returns REASON_NONE with `buffer->export` set, to be put
 * back; or why its allocation cannot stay mapped. */
enum reason exports_take(struct gpu *gpu, struct gpu_buffer *buffer, size_t bytes);
void exports_put_back(struct gpu *gpu, int export);

/* These two set the id of a segment (vmm.h), given its base and size: that of one which is known
 * and has lost no piece since, or a new one. */
bool exports_find_segment(struct gpu *gpu, struct gpu_buffer *segment);
void exports_add_segment(struct gpu *gpu, struct gpu_buffer *segment);

/* Whether a peer still maps a piece that this rank has unmapped. */
bool exports_has_held_pieces(struct gpu *gpu);

/* For a graph, of an export that the call has taken. These two need the lock. */
void exports_hold(struct gpu *gpu, int export);
void exports_let_go(struct gpu *gpu, int export);

/* These two need the lock. The workspace has no entry, so nothing pushes it out. */
bool exports_publish_workspace(struct gpu *gpu, const struct gpu_buffer *buffer);
void exports_retire_workspace(struct gpu *gpu);

/* Retires all that no call is using. */
void exports_retire_idle(struct gpu *gpu);

enum { EXPORTS_FREED = 0 };

/* Retires the export of an allocation that is about to be freed, those of the segments with a piece
 * that is about to be unmapped or, for EXPORTS_FREED, of any that is gone. It stops at one that
 * peers still map, and returns its index, which then stays pinned to it; else returns
 * GPU_NO_EXPORT. */
int exports_revoke(struct gpu *gpu, uint64_t base);
_Atomic uint32_t *exports_holders(const struct gpu *gpu, int export);

/* exports_put_back, under the lock. */
void exports_unpin(struct gpu *gpu, int export);

#endif
