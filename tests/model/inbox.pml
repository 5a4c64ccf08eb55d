/* The slots of device/allfold/device/comm.h, for Spin. Three ranks make TURNS exchanges in one slot,
 * in every interleaving. Turns wrap at 4, and loads and stores of a word are atomic but may come in
 * any order of peers. A value is a stamp of its exchange; a hang is an invalid end state.
 *
 * Each NO_, ONE_ or SPLIT_ macro breaks one rule. */
#define RANKS 3
#define WRAP 4

#ifdef ONE_INBOX_HALF
#define HALVES 1
#else
#define HALVES 2
#endif

typedef Word { byte turn; byte value }
Word words[RANKS * HALVES * RANKS];
#define word(receiver, sender) words[((receiver) * HALVES + turn % HALVES) * RANKS + (sender)]

#define me _pid
#define PEERS (((1 << RANKS) - 1) ^ (1 << me))

inline choose_peer() {
    if
    :: left & 1 -> peer = 0
    :: left & 2 -> peer = 1
    :: left & 4 -> peer = 2
    fi;
    left = left ^ (1 << peer)
}

active [RANKS] proctype rank() {
    byte exchange, turn, left, peer;
    for (exchange : 1 .. TURNS) {
        atomic { turn = (turn + 1) % WRAP; left = PEERS }
        do
#ifdef SPLIT_WORD
        :: atomic { left != 0 -> choose_peer(); word(peer, me).turn = turn }
           word(peer, me).value = exchange
#else
        :: atomic {
               left != 0 -> choose_peer();
               word(peer, me).turn = turn;
               word(peer, me).value = exchange;
               peer = 0
           }
#endif
        :: else -> break
        od;
#ifdef NO_ANSWER_TO_ROOT
        /* A broadcast in which the root waits for nobody. */
        left = (me == 0 -> 0 : 1);
#else
        left = PEERS;
#endif
        do
        :: atomic { left != 0 -> choose_peer() }
#ifdef NO_EQUAL_TURN
           word(me, peer).turn >= turn;
#else
           word(me, peer).turn == turn;
#endif
           /* A step of its own, since the search for a bad value reads the word again. */
           atomic { assert(word(me, peer).value == exchange); peer = 0 }
        :: else -> break
        od
    }
}
