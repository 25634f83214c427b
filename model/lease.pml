/*
 * G2 against a clock: Acquire, Extend with refill and Release on three masters,
 * which may lose their state any number of times. Every time is a count of
 * ticks left. rejoin.pml checks how a master comes back; here it just waits.
 *
 * Two leases first overlap when one is granted, so B only acquires and
 * releases. A has failed once before, and extends any number of times.
 *
 * A request, once sent, may run on any master, at any later time, any number of
 * times. Its reply is heard or lost, and counts only in its own round.
 */

#include "common.pml"

#define ALL 7
#ifndef MAX_TTL
#define MAX_TTL 2
#endif

/* The longer of the two TTLs that an Extend may ask for. */
#ifdef NO_MAX_TTL
#define LONG (MAX_TTL + 1)
#else
#define LONG MAX_TTL
#endif

/* Attempt ids. */
#define NOBODY 0
#define FAILED 1 /* an earlier attempt of A, whose Release is still on its way */
#define B      2
#ifdef NO_NEW_ID
#define A FAILED
#else
#define A 3
#endif

byte holder[3];
byte expiry[3];
byte sitting[3];

mtype = { idle, acquiring, holding, extending, released };

typedef Client {
	mtype state = idle;
	byte ttl;     /* of its Acquire */
	byte round;   /* the validity that this round would give */
	byte oks;     /* masters that agreed in this round */
	byte validity
}
Client a, b;

byte extends;  /* the set of TTLs that A has sent in an Extend */
byte asked;    /* the TTL of the Extend in this round */
bool replaced; /* B has been granted since A was */
bool G2 = true;

inline check() {
	G2 = a.validity == 0 || (b.validity == 0 && !replaced);
	require(G2)
}

inline startRound(c, s, span) {
	c.state = s; c.round = span; c.oks = 0
}

#define open(id) (sitting[m] == 0 && (holder[m] == NOBODY || holder[m] == id))

inline acquire(id, span) {
	printf("master %d runs Acquire(%d) of attempt %d\n", m, span, id);
#ifdef NO_CHANGE_NOTHING
	expiry[m] = span;
#else
	expiry[m] = (holder[m] == id -> expiry[m] : span);
#endif
	holder[m] = id
}

/* Lengthens or refills. */
inline extend(span) {
	has(extends, span) && open(A);
	printf("master %d runs Extend(%d)\n", m, span);
	holder[m] = A;
	expiry[m] = max(expiry[m], span)
}

inline delete() {
	holder[m] = NOBODY; expiry[m] = 0
}

proctype master(byte m) {
	do
	:: d_step { a.state != idle && open(A); acquire(A, a.ttl) }
	/* By symmetry, the votes that A hears are those of masters 0 and 1. */
	:: d_step { a.state == acquiring && m < 2 && open(A); acquire(A, a.ttl); add(a.oks, m) }
	:: d_step { b.state != idle && open(B); acquire(B, b.ttl) }
	:: d_step { b.state == acquiring && open(B); acquire(B, b.ttl); add(b.oks, m) }
	:: d_step { extend(1) }
	:: d_step { extend(LONG) }
	:: d_step { a.state == extending && holder[m] == A; extend(asked); add(a.oks, m) }
	:: d_step { /* Release */
		holder[m] == FAILED || holder[m] == A && a.state == released ||
		holder[m] == B && b.state == released;
		printf("master %d runs Release\n", m);
		delete()
	   }
	:: d_step {
		printf("master %d is wiped\n", m);
		delete();
#ifndef NO_SIT_OUT
		sitting[m] = MAX_TTL
#endif
	   }
	od
}

inline begin(c, span) {
	c.state == idle;
	c.ttl = span;
	startRound(c, acquiring, span)
}

#define won(c, s) (c.state == s && quorum(c.oks, ALL) && c.round > 0)

inline hold(c) {
	c.validity = max(c.validity, c.round);
	startRound(c, holding, 0);
	printf("A is valid for %d, B for %d\n", a.validity, b.validity);
	check()
}

inline release(c) {
	c.state != idle;
	c.validity = 0;
	startRound(c, released, 0)
}

/* A new round gives up the one before, as after a refill or a lost reply. */
inline renew(span) {
	a.state == holding || a.state == extending;
	asked = span; add(extends, span);
	startRound(a, extending, span)
}

#ifdef NO_OLD_VALIDITY
#define inTime true
#else
#define inTime (a.validity > 0)
#endif

proctype clients() {
	do
	:: d_step { begin(a, 1) }
	:: d_step { begin(a, MAX_TTL) }
	:: d_step { won(a, acquiring); hold(a) }
	:: d_step { renew(1) }
	:: d_step { renew(LONG) }
	:: d_step { won(a, extending) && inTime; asked = 0; hold(a) }
	:: d_step { release(a); asked = 0 }

	:: d_step { begin(b, MAX_TTL) }
	:: d_step { won(b, acquiring); replaced = a.state == holding || a.state == extending; hold(b) }
	:: d_step { release(b) }
	od
}

proctype time() {
	byte m;
	do
	:: d_step {
		printf("tick\n");
		less(a.round); less(a.validity); less(b.round); less(b.validity);
		for (m : 0 .. 2) {
			less(sitting[m]); less(expiry[m]);
			holder[m] = (expiry[m] == 0 -> NOBODY : holder[m])
		}
		m = 0
	   }
	od
}

/* Each option must be reached, or a pass could be vacuous. */
proctype witness() {
	do
	:: d_step { a.validity > a.ttl; reached("A extends") }
	:: d_step { b.validity > 0 && replaced; reached("B follows A") }
	:: d_step { a.validity > 0 && b.state == released; reached("A follows B") }
	od
}

init {
	atomic {
		run master(0); run master(1); run master(2);
		run clients(); run time(); run witness()
	}
}
