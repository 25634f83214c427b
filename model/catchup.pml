/*
 * Catch-up, as one round of one attempt A sees it: an Acquire with its Confirm,
 * or an Extend. By symmetry the round counts the first Q masters.
 *
 * A key covers A if it is A's or nobody's, and outlasts the lease that the round
 * gives. Only those are stored. Any other key may come and go at any moment, so
 * decide() tries all that a scan could have read in their place. A counter or
 * floor is one bit: whether it has reached A's token.
 *
 * A restart from an old snapshot is a wipe that leaves such other keys. Of rival
 * recoverers only the last Put matters, and its sender might as well have sent
 * the Admit, so one record for each master stands for any number of them.
 */

#include "common.pml"

#ifndef N
#define N 3
#endif
#define Q       (N / 2 + 1)
#define ALL     (only(N) - 1)
#define COUNTED (only(Q) - 1)
#ifndef VICTIMS
#define VICTIMS ALL /* masters that may restart */
#endif
#ifndef REACHED
#define REACHED ALL /* masters on which A's requests may run */
#endif

byte out;            /* masters that sit out */
byte own, nobody;    /* masters with a covering key of each kind */
byte copied;         /* masters whose key came in a Put */
byte counter, floor; /* masters on which each has reached A's token */
byte losses;

bool sent;
byte fresh;  /* masters whose mark is the one that A had heard */
byte agreed; /* masters whose answer A counts */
byte rested; /* masters whose sit-out began before the round, and may end within it */
byte lapsed; /* counted masters that have since voted without the key or the token */

typedef Recovery {
	byte fenced;
	bool top;     /* an answer to a Fence has reached A's token */
	byte scanned;
	byte own;     /* what the scans read */
	byte nobody;
	byte moved;   /* fenced voters that have restarted since, and were not scanned anew */
	bool put      /* the verdict has been accepted */
}
Recovery recovery[N];

byte stale[N]; /* used by controls only: what a rule would have made void */
byte i;        /* loop index; 0 between steps */
bool G2 = true, G3 = true, Kept = true;

#define voters  (ALL & ~out)
#define covered (own | nobody)
#define high    (counter | floor)
#define granted (agreed == COUNTED)

/* Kept implies G2 and G3 whatever a rival does. A control has to break one of those. */
inline check() {
	lapsed = lapsed | agreed & voters & ~(covered & high);
	G2 = !granted || !quorum(voters & ~covered, ALL);
	G3 = !granted || !quorum(voters & ~high, ALL);
	Kept = !granted || lapsed == 0;
	require(G2); require(G3); require(Kept)
}

inline send() {
	!sent;
	printf("A sends its round\n");
	sent = true;
	rested = out;
#ifdef NO_MARK_AT_ADMIT
	fresh = COUNTED
#else
	fresh = COUNTED & voters
#endif
#ifdef NO_FRESH_SINCE
	; stale[0] = fresh
#endif
}

/* An Acquire or Extend sets the key. */
inline take(m) {
	sent && has(REACHED & voters & ~covered, m);
	printf("master %d takes A's key\n", m);
	add(own, m)
}

#ifdef NO_MARKS
#define counts(m) has(COUNTED, m)
#else
#define counts(m) has(fresh, m)
#endif

/* The master answers T. A copied key repeats its vote, and leaves the counter. */
inline agree(m) {
	has(REACHED & voters & own, m);
	printf("master %d agrees\n", m);
	counter = counter | only(m) & ~copied;
	agreed = agreed | counts(m) << m;
	check()
}

inline forget(r) {
	r.fenced = 0; r.top = false; r.scanned = 0; r.own = 0; r.nobody = 0; r.moved = 0; r.put = false
}

inline moves(m) {
	for (i : 0 .. N - 1) { recovery[i].moved = recovery[i].moved | recovery[i].fenced & only(m) }
	i = 0
}

inline restart(m) {
#ifdef LOSSES
	has(VICTIMS, m) && losses < LOSSES; losses++;
#else
	has(VICTIMS, m);
#endif
	printf("master %d restarts\n", m);
	add(out, m); drop(rested, m);
	drop(own, m); drop(nobody, m); drop(copied, m); drop(counter, m); drop(floor, m);
#ifndef NO_MARK_AT_ADMIT
	drop(fresh, m);
#else
	fresh = fresh & ~(sent << m);
#endif
	moves(m);
#ifdef NO_ADMIT_SINCE
	if :: recovery[m].put :: else -> forget(recovery[m]) fi
#else
	forget(recovery[m])
#endif
}

/* Step 2. */
inline fence(r, x, y) {
#ifdef NO_VOTERS_ONLY
	has(out, x) && !r.put && has(ALL & ~r.fenced, y) && x != y;
#else
	has(out, x) && !r.put && has(voters & ~r.fenced, y);
#endif
	printf("master %d is fenced for master %d\n", y, x);
	add(r.fenced, y);
#if defined(NO_NEW_FENCE)
	fresh = fresh & ~(only(y) & ~stale[x]); add(stale[x], y);
#elif defined(NO_CONFIRM_MARKS)
	fresh = fresh & ~(only(y) & ~own); /* after its vote, A takes any mark */
#elif !defined(NO_FENCE)
	drop(fresh, y);
#endif
#if defined(NO_FLOOR_IN_FENCE)
	r.top = r.top || has(counter, y)
#elif !defined(NO_FLOOR)
	r.top = r.top || has(high, y)
#endif
}

#if defined(NO_FENCE_FIRST)
#define scannable(r) voters
#elif defined(NO_VOTERS_ONLY)
#define scannable(r) r.fenced
#else
#define scannable(r) (r.fenced & voters)
#endif

/* A cursor from before a restart may skip any key. */
#if defined(NO_ONE_ADMIT) || defined(NO_ONE_PROCESS)
#define skipped(r) r.moved
#else
#define skipped(r) 0
#endif

/* Step 3. */
inline scan(r, x, y) {
	has(out, x) && !r.put && has(scannable(r) & ~r.scanned, y);
	printf("master %d is scanned for master %d\n", y, x);
	add(r.scanned, y);
	r.own = r.own | own & only(y) & ~skipped(r);
	r.nobody = r.nobody | nobody & only(y) & ~skipped(r);
	drop(r.moved, y)
}

#ifdef NO_SAME_VOTER
#define steady(r) ALL
#else
#define steady(r) (~r.moved)
#endif

/* Look again. Striking out a key that does not cover A is one more decide(). */
inline strike(r, x, y) {
	has(steady(r) & (r.own & ~own | r.nobody & ~nobody), y);
	printf("the key read on master %d is struck out for master %d\n", y, x);
	drop(r.own, y); drop(r.nobody, y)
}

#ifdef NO_ENOUGH_VOTERS
#define enough(r) (count(r.scanned & r.fenced) >= N - Q)
#else
#define enough(r) (count(r.scanned & r.fenced) >= N - Q + 1)
#endif

/* Scanned voters with a short key of A, a rival's key, or a short key of nobody. */
byte shorts, rivals, blanks;

#ifdef NO_UNSCANNED
#define unscanned(r) 1
#else
#define unscanned(r) (N - count(r.scanned))
#endif
#define nobodys(r) (count(r.nobody) + blanks)
#ifdef NO_NOBODY_COUNTS
#define qualifies(r, n) ((n) > 0 && (n) + unscanned(r) >= Q)
#else
#define qualifies(r, n) ((n) > 0 && (n) + nobodys(r) + unscanned(r) >= Q)
#endif
#define ownQualifies(r)    qualifies(r, count(r.own) + shorts)
#define nobodyQualifies(r) (nobodys(r) > 0 && nobodys(r) + unscanned(r) >= Q)
#define contested(r)       (nobodyQualifies(r) || ownQualifies(r) && qualifies(r, rivals))
#ifdef NO_LARGEST_TTL
#define ownCovers(r) (ownQualifies(r) && r.own != 0 && shorts == 0)
#else
#define ownCovers(r) (ownQualifies(r) && r.own != 0)
#endif

/* Steps 4 and 5. */
inline decide(r, x) {
	has(out, x) && enough(r);
	do
	:: shorts + rivals + blanks < count(r.scanned & ~r.own & ~r.nobody) ->
		if :: shorts++ :: rivals++ :: blanks++ fi
	:: break
	od;
	drop(own, x); drop(nobody, x);
	if
#ifdef NO_NOBODY
	:: contested(r) /* the rival's key, which it releases */
#else
	:: contested(r) -> nobody = nobody | (ownCovers(r) || nobodyQualifies(r) && r.nobody != 0) << x
#endif
	:: !contested(r) -> own = own | ownCovers(r) << x
#ifdef NO_OVERWRITE
	:: true /* an old snapshot's key is in the way, and expires */
#endif
	fi;
#ifdef NO_PUT_SINCE
	stale[x] = stale[x] || !has(covered, x);
#endif
	printf("master %d accepts a Put: own %d, nobody's %d\n", x, has(own, x), has(nobody, x));
	r.put = true;
	shorts = 0; rivals = 0; blanks = 0
}

inline admit(r, x) {
	drop(out, x); drop(rested, x);
	copied = copied | own & only(x);
#ifdef NO_FRESH_SINCE
	fresh = fresh | stale[0] & only(x);
#endif
	forget(r);
	check()
}

/* Step 6. */
inline admitCaughtUp(r, x) {
#ifdef NO_WAIT_FOR_PUTS
	has(out, x) && enough(r);
#else
	has(out, x) && r.put;
#endif
	printf("master %d is admitted by catch-up\n", x);
	floor = floor | r.top << x;
	admit(r, x)
}

inline admitRested(r, x) {
	has((sent -> rested : out), x);
	printf("master %d is admitted after sitting out\n", x);
	admit(r, x)
}

proctype master(byte m) {
	do
	:: d_step { take(m) }
	:: d_step { agree(m) }
	:: d_step { restart(m) }
	:: atomic { decide(recovery[m], m) }
	:: d_step { admitCaughtUp(recovery[m], m) }
	:: d_step { admitRested(recovery[m], m) }
#ifdef NO_PUT_SINCE
	:: d_step { stale[m]; printf("master %d runs a late Put\n", m); drop(own, m); check() }
#endif
#ifdef NO_ONE_PROCESS /* with the rule, this changes nothing that the model holds */
	:: d_step { printf("master %d restarts with trusted data\n", m); moves(m) }
#endif
	od
}

proctype link(byte x; byte y) {
	do
	:: d_step { fence(recovery[x], x, y) }
	:: d_step { scan(recovery[x], x, y) }
	:: d_step { strike(recovery[x], x, y) }
	od
}

proctype client() {
	do
	:: d_step { send() }
	od
}

/* Each option must be reached, or a pass could be vacuous. */
proctype witness() {
	do
	:: d_step { granted && (copied & voters & agreed) != 0; reached("a counted master gets its key back") }
	:: d_step { granted && (nobody & voters & agreed) != 0; reached("nobody's key stands in for A's") }
	:: d_step { lapsed != 0; reached("a forgotten vote is kept from winning") }
	od
}

init {
	byte x, y;
	atomic {
		for (x : 0 .. N - 1) {
			run master(x);
			for (y : 0 .. N - 1) {
				if :: x != y && has(VICTIMS, x) -> run link(x, y) :: else fi
			}
		}
		run client(); run witness()
	}
}
