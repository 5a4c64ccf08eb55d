/* The protocol of src/shm/mailbox.h, for Spin. Three ranks make every sequence of CALLS calls in every
 * interleaving. With STRAYS, one rank may once make another call than its peers; with STAGING,
 * calls also go through the staging halves. Inlines are named after the C functions.
 *
 * Whatever a rank writes for its peers is a stamp of the call and of the round within it. So the
 * assertions say that nothing is read too early, too late, or by a rank that is out of step. A hang
 * is an invalid end state. Memory is sequentially consistent here; tests/threads checks the orders.
 *
 * Each NO_ or ONE_ macro breaks one rule. */
#define RANKS 3

#ifdef ONE_SLOT
#define SLOTS 1
#else
#define SLOTS 2
#endif
#ifdef ONE_HALF
#define HALVES 1
#else
#define HALVES 2
#endif

/* Allreduces by three algorithms, one that no peer makes, and `whole` in another team. */
mtype = { MAILBOX, WHOLE, SLICED, STRAY, IN_PAIR };

/* The teams: all ranks, and ranks 0 and 1. */
#define ALL 0
#define PAIR 1
#define NOBODY 2
#define size_of(t) (RANKS - (t))

#define uses_staging(k) ((k) == WHOLE || (k) == SLICED || (k) == IN_PAIR)

typedef Slot { byte number; byte stamp; mtype record }
typedef Board { Slot slots[2]; byte finished }
typedef Half { byte boxes[RANKS] }
typedef Home { Board mailboxes[2]; Half halves[2] }
Home homes[RANKS];

#define FOLDED 100 /* added to a box's stamp once it holds a result */
#define slot(r, n) homes[r].mailboxes[team].slots[(n) % SLOTS]
#define box(owner, n, folder) homes[owner].halves[(n) % HALVES].boxes[folder]
#define round rounds[team]
#define has_posted(r) (slot(r, round).number == round)
#define each_rank(r) for (r : 0 .. size_of(team) - 1)

/* The program. A call is chosen by the first rank that reaches it. */
mtype program[CALLS];
byte reached[CALLS];
bool strayed, named;
byte ended;

inline next_call()
{
    atomic {
        mine = 2 * call + 1;
        if
        :: reached[call] == 0 ->
            if
            :: program[call] = MAILBOX
#ifdef STAGING
            :: program[call] = WHOLE
            :: program[call] = SLICED
            :: program[call] = IN_PAIR
#endif
            fi
        :: else
        fi;
        kind = program[call];
        reached[call]++;
        program[call] = (reached[call] == RANKS -> 0 : kind); /* fewer states */
#ifdef STRAYS
        if
        :: !strayed && me == 0 && kind != IN_PAIR -> kind = STRAY; strayed = true
        :: !strayed && me == 2 && kind != IN_PAIR && kind != MAILBOX -> kind = MAILBOX; strayed = true
        :: true
        fi;
#endif
        team = (kind == IN_PAIR -> PAIR : ALL)
    }
}

inline fill_slot(n)
{
    d_step { slot(me, n).stamp = mine; slot(me, n).record = kind }
}

inline post()
{
#ifdef NO_FILL_FIRST
    d_step { round++; slot(me, round).number = round };
    fill_slot(round)
#else
    fill_slot(round + 1);
    d_step { round++; slot(me, round).number = round }
#endif
}

inline read_slots()
{
    d_step {
        agree = true;
        each_rank(r) {
            assert(slot(r, round).stamp == slot(me, round).stamp);
            agree = agree && slot(r, round).record == slot(me, round).record
        };
        r = 0
    }
}

/* The wait and the reading are one step, which may come at any later time. A slot that is
 * overwritten before it fails the one or the other. */
inline await_posts()
{
    atomic { has_posted(0) && has_posted(1) && (team == PAIR || has_posted(2)); read_slots() }
}

inline further_round()
{
    mine++;
    post();
    await_posts()
}

inline meeting_report_mismatch()
{
    named = true;
    further_round()
}

#define has_finished(r) (r >= size_of(user) || homes[r].mailboxes[user].finished >= last_round)

inline staging_take()
{
    if
    :: user != team ->
#ifndef NO_HAND_OVER
        user == NOBODY || (has_finished(0) && has_finished(1) && has_finished(2));
#endif
        d_step { user = team; last_round = 0 }
    :: else
    fi
}

inline staging_finish()
{
    d_step { homes[me].mailboxes[team].finished = round; last_round = round }
}

inline host_offer()
{
    staging_take();
    d_step { each_rank(r) { box(me, round + 1, r) = mine }; r = 0 }
}

inline fold(result)
{
    d_step { each_rank(r) { assert(box(r, round, me) == mine); box(r, round, me) = result }; r = 0 }
}

inline sliced_execute()
{
    fold(mine + FOLDED);
    further_round();
    d_step { each_rank(r) { assert(box(me, round - 1, r) == mine - 1 + FOLDED) }; r = 0 }
}

inline run_call()
{
    if
    :: uses_staging(kind) -> host_offer()
    :: else
    fi;
    post();
    await_posts();
    if
    :: !agree -> meeting_report_mismatch()
    :: agree && kind == SLICED -> sliced_execute(); staging_finish()
    :: agree && (kind == WHOLE || kind == IN_PAIR) -> fold(mine); staging_finish()
    :: else
    fi
}

active [RANKS] proctype rank()
{
    byte me = _pid, call, team, r, mine, rounds[2], user = NOBODY, last_round;
    mtype kind;
    bool agree;

    for (call : 0 .. CALLS - 1) {
        next_call();
        if
        :: me >= size_of(team)
        :: else -> run_call()
        fi;
        d_step { kind = 0; agree = false }
    }

    atomic { ended++; assert(ended < RANKS || named == strayed) }
}
