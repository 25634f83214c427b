/*
 * The move from format 1, as one round of an attempt A sees it (see catchup.pml).
 * A's client is of either release. Release 1 ignores marks, and a scan does not see
 * its keys, whose attempts lack the prefix's tag. Masters are upgraded in any order.
 *
 * A wait of one max TTL can end within A's lease only if it began before the round.
 */

#include "common.pml"
#include "three.pml"

#define COUNTED 3 /* by symmetry */

byte upgraded; /* masters in format 2 */
byte mature;
byte ripening; /* upgraded masters whose wait began before the round */
byte rested;   /* masters whose sit-out did */
byte covered;  /* masters with a key of A that outlasts the lease */
byte legacy;   /* masters whose key of A lacks the tag */
byte high;     /* masters whose counter or floor has reached A's token */

bool sent, oldClient;
byte agreed;
bool readKey, readHigh;
bool G2 = true, G3 = true;

#define granted (agreed == COUNTED)

inline check() {
	G2 = !granted || !quorum(voters & ~covered, ALL);
	G3 = !granted || !quorum(voters & ~high, ALL);
	require(G2); require(G3)
}

inline lose(m) {
	drop(upgraded, m); drop(mature, m); drop(ripening, m); drop(rested, m);
	drop(covered, m); drop(legacy, m); drop(high, m)
}

inline read(y) {
	readKey = readKey || has(covered & ~legacy, y);
	readHigh = readHigh || has(high, y)
}

inline put(x) {
	add(upgraded, x); add(mature, x); drop(ripening, x); drop(rested, x);
	covered = covered | readKey << x;
	high = high | readHigh << x
}

inline discard() {
	readKey = false; readHigh = false
}

inline send(old) {
	!sent;
	printf("a client of release %d sends its round\n", 2 - old);
	sent = true; oldClient = old;
	fresh[0] = COUNTED & voters;
	ripening = upgraded & ~mature; rested = out
}

#ifdef NO_REFUSAL
#define serves(m) true
#else
#define serves(m) (!oldClient || !has(upgraded, m))
#endif

inline vote(m) {
	sent && has(voters, m) && serves(m);
	printf("master %d agrees\n", m);
	add(covered, m); add(high, m);
	legacy = legacy | oldClient << m;
	agreed = agreed | (oldClient -> COUNTED : fresh[0]) & only(m);
	check()
}

#ifdef NO_MATURITY
#define ripe upgraded
#else
#define ripe (sent -> ripening : upgraded)
#endif

/* By either release. Only the newer one can have set format 2. */
inline admitRested(m) {
	has((sent -> rested : out), m);
	printf("master %d is admitted after sitting out\n", m);
	drop(out, m); drop(rested, m);
	mature = mature | upgraded & only(m); drop(ripening, m);
	if :: target == m -> endCatchUp() :: else fi;
	check()
}

proctype recovery(byte m) {
	recover(m)
}

proctype master(byte m) {
	do
#ifdef NO_TAG /* a new client leaves it out in a format 1 group, and goes on renewing */
	:: d_step { !sent && has(voters & ~upgraded, m); printf("master %d takes A's key with no tag\n", m); add(legacy, m) }
#endif
	:: d_step { vote(m) }
	:: d_step { !has(upgraded, m); printf("master %d is upgraded\n", m); add(upgraded, m) }
	:: d_step { has(ripe & ~mature, m); printf("master %d matures\n", m); add(mature, m); drop(ripening, m) }
	:: d_step { admitRested(m) }
	od
}

proctype client() {
	do
	:: d_step { send(true) }
	:: d_step { send(false) }
	od
}

/* Each option must be reached, or a pass could be vacuous. */
proctype witness() {
	do
	:: d_step { granted && oldClient && upgraded == ALL; reached("an old lease outlives the upgrade") }
	:: d_step { granted && readKey && count(scanned) == 2; reached("a new lease is copied") }
	:: d_step { granted && count(upgraded) == 1; reached("a mixed group grants") }
	od
}

init {
	atomic {
		run master(0); run master(1); run master(2);
		run recovery(0); run recovery(1); run recovery(2);
		run client(); run witness()
	}
}
