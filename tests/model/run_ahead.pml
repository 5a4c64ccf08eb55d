/* The protocol of src/shm/run_ahead.h, for Spin. Three ranks make every sequence of CALLS calls in every
 * interleaving, with rings of two entries. One rank may once make another call than its peers, and
 * that must be named. Inlines are named after the C functions.
 *
 * As in meeting.pml, what a rank writes is a stamp of its call, a hang is an invalid end state, and
 * each NO_ macro breaks one rule. What the team's lock guards is one step here. */
#define RANKS 3
#define ENTRIES 2

/* An allreduce of one round, a small MPI_Reduce to two roots, and a count of 0. With BROADCASTS, an
 * MPI_Bcast of one entry takes the second root's place. */
mtype = { ROUND, TO_RANK_0, TO_RANK_1, FROM_RANK_1, EMPTY };
#define leaves(k, r) \
    (((k) == TO_RANK_0 && (r) != 0) || ((k) == TO_RANK_1 && (r) != 1) || ((k) == FROM_RANK_1 && (r) == 1))

typedef Entry { byte step; byte stamp; mtype record } /* free if `step` is 0 */
typedef Board { byte slots[2]; Entry ring[ENTRIES]; byte passed }
Board mailboxes[RANKS];

#define all(holds, s) (holds(0, s) && holds(1, s) && holds(2, s))
#define any(holds, s) (holds(0, s) || holds(1, s) || holds(2, s))
#define each_rank(r) for (r : 0 .. RANKS - 1)
#define entry(r, s) mailboxes[r].ring[(s) % ENTRIES]
#define is_open(r, s) (entry(r, s).step == (s))
#define holds_shown(r, index) (r == 1 && mailboxes[r].ring[index].record == FROM_RANK_1)
#define is_shown(r, s) (is_open(r, s) && holds_shown(r, (s) % ENTRIES))
#define has_passed(r, s) (mailboxes[r].passed >= (s))
#define has_reached(r, s) (is_open(r, s) || has_passed(r, s))
#define has_posted(r, s) (mailboxes[r].slots[round % 2] == (s))
#define holds_no_round(r, s) (has_reached(r, s) && !has_posted(r, s))

mtype program[CALLS];
byte reached[CALLS];
bool strayed, named;
byte ended;

inline choose(k)
{
    if
    :: k = ROUND
    :: k = TO_RANK_0
#ifdef BROADCASTS
    :: k = FROM_RANK_1
#else
    :: k = TO_RANK_1
#endif
    :: k = EMPTY
    fi
}

inline next_call()
{
    atomic {
        if
        :: reached[step] == 0 -> choose(program[step])
        :: else
        fi;
        if
        :: !strayed && me != 1 -> choose(kind); strayed = kind != program[step]
        :: kind = program[step]
        fi;
        reached[step]++;
        program[step] = (reached[step] == RANKS -> 0 : program[step]); /* fewer states */
        step++
    }
}

/* `one` has an entry for the step. */
inline sum_up(one, s)
{
    agree = true; all_left = true;
    each_rank(r) {
        assert(!is_open(r, s) || entry(r, s).stamp == (s));
        agree = agree && is_open(r, s) && entry(r, s).record == entry(one, s).record;
        all_left = all_left && (!is_open(r, s) || leaves(entry(r, s).record, r))
    }
}

inline free_entries(s)
{
    each_rank(r) {
        if
        :: is_open(r, s) && !is_shown(r, s) -> entry(r, s).step = 0; entry(r, s).stamp = 0; entry(r, s).record = 0
        :: else
        fi
    };
    r = 0
}

inline close_step(owner, index)
{
    old = mailboxes[owner].ring[index].step;
    sum_up(owner, old);
    assert(!agree); /* a root that agreed has freed them */
    named = named || all_left;
    free_entries(old);
    old = 0; all_left = false
}

#define holds_open(owner, index) (mailboxes[owner].ring[index].step != 0 && !holds_shown(owner, index))
#ifdef NO_WAIT_TO_SETTLE
#define can_settle(owner, index) holds_open(owner, index)
#else
#define can_settle(owner, index) \
    (holds_open(owner, index) && all(has_passed, mailboxes[owner].ring[index].step))
#endif

inline await_free(index)
{
    if
    :: mailboxes[me].ring[index].step == 0
#ifdef NO_WAIT_FOR_RECEIVERS
    :: holds_shown(me, index)
#else
    :: holds_shown(me, index) && all(has_passed, mailboxes[me].ring[index].step)
#endif
#ifndef NO_SETTLING
    :: d_step { can_settle(me, index); close_step(me, index) }
#endif
    fi
}

inline open_entry()
{
#ifndef NO_WAIT_FOR_ROOM
    await_free(step % ENTRIES);
#endif
    d_step { entry(me, step).stamp = step; entry(me, step).record = kind; entry(me, step).step = step }
}

/* The wait and the reading are one step, which may come at any later time. */
inline run_ahead_stay()
{
    open_entry();
    d_step { all(has_reached, step); sum_up(me, step); named = named || !agree; r = 0; all_left = false };
    if
    :: agree -> d_step { free_entries(step); agree = false }
    :: else
#ifdef NO_KEEPING_AFTER_MISMATCH
       ; d_step { free_entries(step) }
#endif
    fi;
    mailboxes[me].passed = step
}

/* With run_ahead_view. */
inline run_ahead_receive()
{
    if
    :: is_shown(1, step) ->
#ifdef NO_READING_FIRST
        mailboxes[me].passed = step;
#endif
        assert(entry(1, step).stamp == step);
        mailboxes[me].passed = step
#ifndef NO_LOOKING_AT_ROOT
    :: !is_shown(1, step) && (mailboxes[1].slots[(round + 1) % 2] == step || has_reached(1, step)) ->
        run_ahead_stay()
#endif
    fi
}

inline meeting_round()
{
    d_step { round++; mailboxes[me].slots[round % 2] = step };
    if
    :: all(has_posted, step) -> await_free(0); await_free(1) /* run_ahead_audit */
#ifndef NO_DISSENT
    :: any(holds_no_round, step) ->
#ifndef NO_TAKING_BACK
        round--;
#endif
        run_ahead_stay()
#endif
    fi
}

inline settle_all_of(owner)
{
    for (i : 0 .. ENTRIES - 1) {
        if
        :: can_settle(owner, i) -> close_step(owner, i)
        :: else
        fi
    };
    i = 0
}

active [RANKS] proctype rank()
{
    byte me = _pid, step, round, r, i, old;
    mtype kind;
    bool agree, all_left, has_skipped;

    do
    :: step < CALLS ->
        next_call();
        if
        :: kind == EMPTY -> d_step { has_skipped = true; mailboxes[me].passed = step }
        :: leaves(kind, me) -> open_entry(); mailboxes[me].passed = step
        :: kind == ROUND -> meeting_round()
        :: kind == FROM_RANK_1 && me != 1 -> run_ahead_receive()
        :: else -> run_ahead_stay()
        fi;
        kind = 0
    :: else -> break
    od;

    /* run_ahead_look_back */
    atomic {
        settle_all_of(me);
#ifndef NO_LOOKING_AT_PEERS
        if
        :: has_skipped -> settle_all_of(0); settle_all_of(1); settle_all_of(2)
        :: else
        fi;
#endif
        ended++;
#ifdef BROADCASTS
        assert(strayed || !named) /* nobody sees a receiver that leaves one out */
#else
        assert(ended < RANKS || named == strayed)
#endif
    }
}
