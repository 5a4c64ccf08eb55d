// A rank's channel and status: waits that always end, and reports to the host. See comm.h.
#pragma once

#include "../comm.h"
#include "../memory.cuh"

namespace allfold::detail
{

// For words that peers and the host share.
template <class Word>
ALLFOLD_DEVICE Word peek(const Word *word)
{
    return from_pack<Word>(load<sizeof(Word), Access::relaxed_system>(word));
}

template <class Word>
ALLFOLD_DEVICE void poke(Word *word, Word value)
{
    store<Access::relaxed_system>(word, to_pack(value));
}

// The bus may have no atomics. Of two racing values either will do.
template <class Word>
ALLFOLD_DEVICE void poke_if_zero(Word *word, Word value)
{
    if (peek(word) == 0)
        poke(word, value);
}

ALLFOLD_DEVICE allfold_channel *channel_of(const allfold_device_comm &comm, int rank)
{
    return global_pointer<allfold_channel>(comm.channels[rank]);
}

ALLFOLD_DEVICE allfold_channel_status *status_of(const allfold_device_comm &comm)
{
    return global_pointer<allfold_channel_status>(comm.status);
}

ALLFOLD_DEVICE uint32_t failure_in_channel(const allfold_device_comm &comm)
{
    return peek(&channel_of(comm, comm.rank)->failure);
}

ALLFOLD_DEVICE void tell_host(const allfold_device_comm &comm, uint32_t failure)
{
    poke_if_zero(&status_of(comm)->failure, failure);
}

// Peers must know too: what this rank sends from now on looks like any other data.
ALLFOLD_DEVICE void fail(const allfold_device_comm &comm, uint32_t failure)
{
    const uint32_t earlier = atomicCAS(&channel_of(comm, comm.rank)->failure, 0, failure);
    tell_host(comm, earlier != 0 ? earlier : failure);
    ALLFOLD_UNROLL_BY(1)
    for (int rank = 0; earlier == 0 && rank < comm.size; rank++)
        poke_if_zero(&channel_of(comm, rank)->failure, failure);
}

// One thread's wait for a peer. A short one costs a count.
class Wait
{
    static constexpr uint32_t spins_per_look = 16;
    static constexpr uint32_t spins_per_nap = 128;
    // Some hundreds of microseconds: the status lies across the bus, and thousands may be waiting.
    static constexpr uint32_t spins_per_poll = 1024;

    uint32_t spins = 0;
    uint64_t began = 0;

  public:
    // After each vain try: whether to go on.
    ALLFOLD_DEVICE bool lasts(const allfold_device_comm &comm, uint64_t timeout_ns, int missed)
    {
        if (__builtin_expect(++spins % spins_per_look != 0, true))
            return true;
        if (const uint32_t failure = failure_in_channel(comm)) {
            tell_host(comm, failure);
            return false;
        }
        // A peer may be waiting for lanes of this warp that have diverged, and must get to run.
        if (spins % spins_per_nap == 0)
            __nanosleep(32);
        const uint64_t now = ptx::global_nanoseconds();
        // The host can set this clock back.
        if (began == 0 || now < began)
            began = now;
        const bool late = timeout_ns != 0 && now - began > timeout_ns;
        if (spins % spins_per_poll != 0 && !late)
            return true;
        const bool stalls = now - began > ALLFOLD_STALL_SECONDS * 1000000000ULL;
        poke(&status_of(comm)->waiting,
             static_cast<uint32_t>(stalls ? ALLFOLD_STALLS : ALLFOLD_WAITS));
        uint32_t failure = peek(&status_of(comm)->failure);
        if (failure == 0 && late)
            failure = ALLFOLD_FAILURE_TIMEOUT + (comm.rank << 8) + missed;
        if (failure != 0)
            fail(comm, failure);
        return failure == 0;
    }
};

} // namespace allfold::detail
