/* Tasks of different teams queue for their ranks' third staging areas: staging_take_in_turn in
 * src/shm/staging.c. A task keeps those that it has until it has all. No two may wait for each other.
 *
 * Flaws: ALL_AT_ONCE, where no round lies between the turns; TEAM_ORDER, where the turns go by the
 * ranks' numbers in the team. */
#define RANKS 3

bool taken[RANKS];

proctype team(byte members; bool is_reversed)
{
    byte held, turn, rank;
    do
    :: held == members -> break
    :: else ->
#if defined(ALL_AT_ONCE)
        select (rank : 0 .. RANKS - 1);
#elif defined(TEAM_ORDER)
        rank = (is_reversed -> RANKS - 1 - turn : turn);
        turn++;
#else
        rank = turn;
        turn++;
#endif
        if
        :: (members & ~held) >> rank & 1 ->
            atomic { !taken[rank] -> taken[rank] = true };
            held = held | 1 << rank
        :: else
        fi
    od;
    for (rank : 0 .. RANKS - 1) {
        if
        :: held >> rank & 1 -> taken[rank] = false
        :: else
        fi
    }
}

init {
    atomic { run team(7, false); run team(7, true); run team(5, true); run team(6, false) }
}
