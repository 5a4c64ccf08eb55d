/* What is known of the program's own calls to the driver. Those begin before MPI_Init, so the front
 * keeps it, beside interpose.c, and lends it to the back end. Any thread may call all of these. */
#ifndef ALLFOLD_CUDA_OBSERVER_H
#define ALLFOLD_CUDA_OBSERVER_H

#include <stdbool.h>
#include <stdint.h>

#define DRIVER_LIBRARY "libcuda.so.1"

struct hooks;

/* The addresses of a cuMemMap or a cuMemUnmap. */
struct piece {
    uint64_t base;
    uint64_t bytes;
};

struct observer {
    /* A function of the driver itself, past interpose.h's wrappers; NULL if that is not loaded. */
    void *(*driver_symbol)(const char *name);

    /* Whether this process's calls to the driver pass through the wrappers; and whether those have
     * seen an allocation made, and will therefore see it freed. Only such a one may stay mapped in
     * a peer between calls. */
    bool (*sees_allocations)(void);
    bool (*has_allocation)(uint64_t base);

    /* Likewise for VMM memory: the piece that holds an address, or zeros. */
    struct piece (*piece_at)(uint64_t address);

    /* If it returns true, no capture or launch of the program's is under way, and none begins until
     * the unlock. Never waits. */
    bool (*lock_idle)(void);
    void (*unlock_idle)(void);

    /* Around Allfold's own work that can wait for a peer, which then counts as a launch of the
     * program's. */
    void (*begin_launch)(void);
    void (*end_launch)(void);

    /* Moves on with each launch of the program's. */
    unsigned (*launches)(void);

    /* Of the program's largest cooperative launch so far. */
    uint64_t (*cooperative_blocks)(void);

    void (*set_hooks)(const struct hooks *hooks);
};

/* That of this library or program. Without the wrappers it sees nothing. */
extern const struct observer own_observer __attribute__((visibility("hidden")));

/* The one that the runtime asks: its own, or from observer_adopt on the front's. */
extern const struct observer *observer __attribute__((visibility("hidden")));
void observer_adopt(const struct observer *fronts);

/* The rest is for the wrappers. */

/* Each time that one is handed out, or should have been and could not. One miss is final. */
void observer_note_wrapper(bool handed_out);

/* Whether this thread is within driver_symbol. */
bool observer_is_looking_up(void);

/* After an allocation has failed for lack of memory. True if another try may work. */
bool observer_await_frees(void);
void observer_note_allocation(uint64_t base);

/* Before a free, which `synchronizes` unless it is in a stream. True if it has been put off. */
bool observer_note_free(uint64_t base, bool synchronizes);

/* After a cuMemMap, and before a cuMemUnmap, which may cover several pieces. */
void observer_note_map(struct piece piece);
void observer_note_unmap(struct piece range);

void observer_note_cooperative(uint64_t blocks);

/* The second does nothing if the stream has no graph capture. */
void observer_begin_capture(void *stream);
void observer_end_capture(void *stream);
void observer_end_all_captures(void);

/* Around a launch or a stream's wait, either end of a capture, or a call that may end a context. */
bool observer_enter(void);
void observer_leave(bool entered);

/* Before the last of those, and in place of observer_leave after it: `destroyed` ends or, if that
 * is NULL, the device's primary context may. */
void observer_prepare_for_end(void *destroyed, int device, bool is_certain);
void observer_leave_context(bool entered, void *destroyed, int device);

#endif
