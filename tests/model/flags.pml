/* The flags of device/allfold/device/comm.h, for Spin. Three ranks make CALLS calls on mapped buffers,
 * with every choice of executors for each, in every interleaving. Every rank tells ENTRY to each
 * executor. An executor hears ENTRY from all, folds its slice, and tells EXIT to all. Every rank
 * hears EXIT from each executor. With a lone executor, the others' two steps are one kernel.
 *
 * Inputs and results are stamps of their call, so the assertions say that no buffer is touched
 * outside the call, and that no flag is lost. A hang is an invalid end state.
 *
 * No rank gets two calls ahead of another. Each NO_ or LATE_ macro breaks one rule. */
#define RANKS 3
#define ENTRY 0
#define EXIT 1

bit flags[RANKS * 2 * RANKS];
#define flag(receiver, phase, sender) flags[((receiver) * 2 + (phase)) * RANKS + (sender)]

byte input[RANKS];     /* the call that a rank's buffers are in, or 0 */
byte folded[RANKS];    /* a bit for each executor that has written a rank's result */
byte program[CALLS + 1]; /* a bit for each executor; the first rank to reach a call chooses */

#define me _pid
#define ALL ((1 << RANKS) - 1)
#define peers_among(ranks) ((ranks) & (ALL ^ (1 << me)))
#define executors program[call]
#define is_executor (executors >> me & 1)

/* A lane of the meet kernel serves each peer, so they come in any order. */
inline choose_peer() {
    if
    :: left & 1 -> peer = 0
    :: left & 2 -> peer = 1
    :: left & 4 -> peer = 2
    fi;
    left = left ^ (1 << peer)
}

inline tell(ranks, phase) {
    left = peers_among(ranks);
    do
    :: atomic {
           left != 0 -> choose_peer();
           assert(!flag(peer, phase, me));
           flag(peer, phase, me) = 1;
           peer = 0
       }
    :: else -> break
    od
}

inline hear(ranks, phase, clears) {
    left = peers_among(ranks);
    do
    :: atomic { left != 0 -> choose_peer(); flag(me, phase, peer) }
       atomic { flag(me, phase, peer) = !clears && flag(me, phase, peer); peer = 0 }
    :: else -> break
    od
}

inline fold() {
    atomic {
        for (peer : 0 .. RANKS - 1) {
            assert(input[peer] == call);
            folded[peer] = folded[peer] | 1 << me
        }
        peer = 0
    }
}

active [RANKS] proctype rank() {
    byte call, left, peer;
    for (call : 1 .. CALLS) {
        atomic {
            if
            :: executors == 0 -> select(peer : 1 .. ALL); executors = peer; peer = 0
            :: else
            fi;
            input[me] = call
        }
        tell(executors, ENTRY);
        if
        :: is_executor ->
#if defined(NO_ENTRY)
            hear(executors, ENTRY, true);
#elif defined(LATE_CLEARING)
            hear(ALL, ENTRY, false);
#else
            hear(ALL, ENTRY, true);
#endif
            fold();
            tell(ALL, EXIT)
#ifdef LATE_CLEARING
            ; hear(ALL, ENTRY, true)
#endif
        :: else
        fi;
#if defined(NO_EXIT_AMONG_EXECUTORS)
        hear((is_executor -> 0 : executors), EXIT, true);
#elif defined(NO_CLEARING)
        hear(executors, EXIT, false);
#else
        hear(executors, EXIT, true);
#endif
        atomic {
            assert(folded[me] == executors);
            folded[me] = 0;
            input[me] = 0
        }
    }
}
