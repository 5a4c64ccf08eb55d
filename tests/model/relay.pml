/* The protocol of src/shm/relay.h, for Spin: two levels, with groups of two. Among three ranks the
 * second group is short. They make CALLS calls in every interleaving. In each, one rank may pass
 * another argument, hold no round, or stay away after its post until all others are done.
 *
 * An input is the rank's bit and the call's number, so a result says whose inputs of which call it
 * holds. A hang is an invalid end state. Each NO_ or ONE_ macro breaks one rule. */
#ifdef ONE_RELAY
#define RELAYS 1
#else
#define RELAYS 2
#endif

mtype = { USUAL, STRAY, NO_ROUND, AWAY };

typedef Post { byte step; byte call; byte ranks; bool strays; bool agree }
typedef Mailbox { Post slots[2]; Post relays[2]; byte reached; byte done }
Mailbox mailboxes[RANKS];

/* The first rank to come to a call chooses who is odd in it, and how. */
mtype oddity[CALLS];
byte odd[CALLS], came[CALLS];

#define EVERYONE ((1 << RANKS) - 1)
#define within(r) ((r) < RANKS -> (r) : RANKS - 1)
#define mate within(me ^ 1)
#define peer within(me ^ 2)
#define step_now (number + 1)
#define slot(r) mailboxes[r].slots[round % 2]
#define relay(r) mailboxes[r].relays[round % RELAYS]
#define has_slot(r) (slot(r).step == step_now)
#define has_relay(r) (relay(r).step == step_now)
#define has_reached(r) (mailboxes[r].reached >= step_now)
#define is_done(r) ((r) == me || mailboxes[r].done >= step_now)
#define all(holds) (holds(0) && holds(1) && holds(2) && holds(RANKS - 1))

inline next_call()
{
    atomic {
        if
        :: came[number] == 0 ->
            if
            :: oddity[number] = USUAL
            :: oddity[number] = STRAY; odd[number] = 0
            :: oddity[number] = NO_ROUND; odd[number] = 0
            :: oddity[number] = NO_ROUND; odd[number] = RANKS - 1
            :: oddity[number] = AWAY; odd[number] = 1
            :: oddity[number] = AWAY; odd[number] = 2
            fi
        :: else
        fi;
        kind = oddity[number];
        culprit = odd[number];
        came[number]++;
        if
        :: came[number] == RANKS -> oddity[number] = 0; odd[number] = 0 /* fewer states */
        :: else
        fi;
        agree = true
    }
}

#ifdef NO_VERDICT_IN_RELAY
#define verdict(post) true
#else
#define verdict(post) post.agree
#endif
#define add(post) \
    assert(post.call == number); seen = seen | post.ranks; \
    agree = agree && verdict(post) && post.strays == slot(me).strays

inline post_slot()
{
    d_step {
        round++;
        slot(me).call = number; slot(me).ranks = 1 << me; slot(me).agree = true;
        slot(me).strays = kind == STRAY && culprit == me;
        slot(me).step = step_now
    }
}

inline fill_relay()
{
    d_step {
        add(slot(me)); add(slot(mate));
        relay(me).call = number; relay(me).ranks = seen;
        relay(me).strays = slot(me).strays; relay(me).agree = agree
    }
}

inline post_relay()
{
#ifdef NO_FILL_RELAY_FIRST
    relay(me).step = step_now; fill_relay()
#else
    fill_relay(); relay(me).step = step_now
#endif
}

inline run_ahead_dissent()
{
    d_step { round--; mailboxes[me].reached = step_now };
    all(has_reached);
    assert(kind == NO_ROUND);
    goto called
}

inline relays_meet()
{
    if
    :: has_slot(mate) -> post_relay()
    :: has_reached(mate) && !has_slot(mate) -> run_ahead_dissent()
    fi;
    if
    :: has_relay(peer) -> d_step { add(relay(peer)) }
#ifndef NO_FOLLOWING
    :: has_reached(peer) && !has_relay(peer) -> run_ahead_dissent()
#endif
#ifndef NO_PASSING_BY
    :: kind == AWAY && all(has_slot) ->
        d_step { add(slot(0)); add(slot(1)); add(slot(2)); add(slot(RANKS - 1)) }
#endif
    fi;
    /* A route may now read any slot. */
    assert(all(has_slot) && seen == EVERYONE && kind != NO_ROUND && agree == (kind != STRAY))
}

active [RANKS] proctype rank()
{
    byte me = _pid, number, round, seen, culprit;
    mtype kind;
    bool agree;

    for (number : 0 .. CALLS - 1) {
        next_call();
        if
        :: kind == NO_ROUND && culprit == me -> mailboxes[me].reached = step_now
        :: else ->
            post_slot();
            kind != AWAY || culprit != me || all(is_done);
            relays_meet()
        fi;
called:
        atomic { mailboxes[me].done = step_now; seen = 0; kind = 0; culprit = 0; agree = false }
    }
}
