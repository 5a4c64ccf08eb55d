/* How a communicator's nonblocking calls leave the MPI: "Switching" in src/shm/mailbox.h. No rank
 * waits, and each learns the mailboxes at any time after all have made their first call. All must
 * send each call the same way, and the team must get the calls that start after all are in.
 *
 * Flaws: NO_NOTING, NO_NOTING_AT_LAST, SPLIT_UPDATE. */
#define RANKS 3

mtype = { by_mpi, by_team };
mtype way[CALLS + 1];
byte proposed, ranks_in, last_left;

inline note(call) {
    if
    :: last_left < call -> last_left = call
    :: else
    fi
}

active [RANKS] proctype rank()
{
    byte call = 1;
    bool is_in, is_late, switched;
    mtype chosen;
    proposed++;
    do
    :: call > CALLS -> break
    :: else ->
        is_late = ranks_in == RANKS && call > last_left;
        if
        :: switched
        :: !is_in /* the gather may still be under way */
        :: !switched && call > 1 && proposed == RANKS ->
#ifdef SPLIT_UPDATE
            if
            :: !is_in -> ranks_in++; is_in = true
            :: else
            fi;
            if
            :: ranks_in < RANKS -> skip; note(call)
            :: else -> note(call - 1); switched = call > last_left
            fi
#else
            atomic {
                if
                :: !is_in -> ranks_in++
                :: else
                fi;
                if
#ifndef NO_NOTING
                :: ranks_in < RANKS -> note(call)
#endif
#ifndef NO_NOTING_AT_LAST
                :: ranks_in == RANKS && !is_in -> note(call - 1)
#endif
                :: else
                fi;
                is_in = true;
                switched = ranks_in == RANKS && call > last_left
            }
#endif
        fi;
        atomic {
            chosen = (switched -> by_team : by_mpi);
            assert(way[call] == 0 || way[call] == chosen);
            assert(switched || !is_late);
            way[call] = chosen;
            call++
        }
    od
}
