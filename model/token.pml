/*
 * G1: tokens are unique and in real-time order, with no clock. Three masters
 * keep their counters, but any key may vanish at any moment.
 *
 * A request, once sent, may run on any master, at any later time, any number of
 * times. Its reply is heard or lost.
 */

#include "common.pml"

#define ALL 7
#ifndef TOP
#define TOP 3 /* the highest value of a counter */
#endif

#define A 0
#define B 1
#define NOBODY 2

byte counter[3];
byte holder[3] = NOBODY;
byte stored[3]; /* the vote in the key */

typedef Attempt {
	bool begun;
	byte vote[3]; /* replies that are on their way, until T is fixed */
	byte T;
	byte agreed;  /* masters that voted exactly T or answered ok */
	bool later    /* it began after the other attempt returned */
}
Attempt attempt[2];

#define me    attempt[c]
#define other attempt[1 - c]
#define returned(a) quorum(a.agreed, ALL)
#define both (returned(attempt[A]) && returned(attempt[B]))

bool G1 = true;

inline check() {
	G1 = !both || (me.T != other.T && (!me.later || me.T > other.T));
	require(G1)
}

inline agree(m) {
	me.agreed = (quorum(me.agreed | only(m), ALL) -> ALL : me.agreed | only(m));
	check()
}

/* Acquire, step 1, on master m. */
inline acquire(m, heard) {
	me.begun && (holder[m] == c || holder[m] == NOBODY && counter[m] < TOP);
	if
	:: holder[m] == NOBODY -> counter[m]++; holder[m] = c; stored[m] = counter[m]
	:: else
	fi;
	printf("master %d votes %d for %c\n", m, stored[m], 'A' + c);
	if
	:: heard && me.T == 0 -> me.vote[m] = stored[m]
	:: heard && me.T == stored[m] -> agree(m)
	:: else
	fi
}

/* Step 2: the votes of x and y arrive first. That of z may follow. */
inline fix(x, y, z) {
	me.vote[x] != 0 && me.vote[y] != 0 && (c == B || z == 2); /* A's pair by symmetry */
	me.T = max(me.vote[x], me.vote[y]);
	printf("%c fixes T = %d\n", 'A' + c, me.T);
#ifdef NO_CONFIRM
	agree(x); agree(y);
#else
	agree((me.vote[x] == me.T -> x : y));
	if :: me.vote[x] == me.vote[y] -> agree(y) :: else fi;
	if :: me.vote[z] == me.T -> agree(z) :: else fi;
#endif
	me.vote[x] = 0; me.vote[y] = 0; me.vote[z] = 0
}

#if defined(NO_KEY_CHECK)
#define confirmable(m) (holder[m] != c || stored[m] <= me.T)
#elif defined(NO_VOTE_CHECK)
#define confirmable(m) (holder[m] == c)
#else
#define confirmable(m) (holder[m] == c && stored[m] <= me.T)
#endif

/* Step 3. */
inline confirm(m, heard) {
	me.T != 0 && confirmable(m);
	printf("master %d confirms %d for %c\n", m, me.T, 'A' + c);
	counter[m] = max(counter[m], me.T);
	stored[m] = (holder[m] == c -> me.T : stored[m]);
	if :: heard -> agree(m) :: else fi
}

/* The requests of attempt c, as they reach master m. */
proctype link(byte c; byte m) {
	do
	:: d_step { acquire(m, true) }
	:: d_step { acquire(m, false) }
	:: d_step { confirm(m, true) }
	:: d_step { confirm(m, false) }
	:: d_step { returned(me) && holder[m] == NOBODY; holder[m] = c; stored[m] = me.T } /* refill */
	:: d_step { /* Release, expiry or deletion */
		holder[m] == c;
		printf("master %d drops the key\n", m);
		holder[m] = NOBODY; stored[m] = 0
	   }
	od
}

proctype client(byte c) {
	do
	:: d_step { !me.begun && (c == A || other.begun); me.begun = true; me.later = returned(other) }
	:: d_step { fix(0, 1, 2) }
	:: d_step { fix(0, 2, 1) }
	:: d_step { fix(1, 2, 0) }
	od
}

/* Other attempts, and other names that share the counter. */
proctype traffic(byte m) {
	do
	:: d_step { counter[m] < TOP; counter[m]++; printf("master %d counts to %d\n", m, counter[m]) }
	od
}

/* Each option must be reached, or a pass could be vacuous. */
proctype witness() {
	do
	:: d_step { both && attempt[B].later; reached("B follows A") }
	:: d_step { both && attempt[B].T < attempt[A].T; reached("B overtakes A") }
	od
}

init {
	byte m;
	atomic {
		for (m : 0 .. 2) { run link(A, m); run link(B, m); run traffic(m) }
		run client(A); run client(B); run witness()
	}
}
