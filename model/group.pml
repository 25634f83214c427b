/*
 * Masters that lose their state, sit out and rejoin, under two attempts on one
 * name. Included by rejoin.pml and regroup.pml, which define M, the number of
 * masters, runs(list), whether clients with that list exist at present, and
 * HEAR_REFUSALS, whether every Survey hears every master. CATCH_UP, WORD and
 * FORCE each add a part of format 2.
 *
 * Time is an order of events: a wait of S plus drift is over once every attempt
 * that was running at its start has ended. A number is one bit: whether it is
 * known to have reached A's token. token.pml and lease.pml use numbers.
 */

#include "common.pml"

#ifdef FORCE
#define FORCED true
#else
#define FORCED false
#endif

#define A 0
#define B 1

/* A master's size is kept as the list that it serves, or one of these. */
#define UNSET  0
#define SEALED 255

byte size[M];
byte out;        /* masters whose since is set */
byte used;       /* masters whose longest is set */
byte high;       /* masters whose counter or floor has reached A's token */
byte keys[2];    /* masters that hold each attempt's key */
byte awaited[M]; /* attempts that must end before the master's age is above S */
byte losses;
byte i; /* loop index; 0 between steps */
bool G2 = true, G3 = true;

byte begun, running; /* attempts; one runs until it fails, expires or is released */
byte list[2];        /* each attempt's list of masters */
byte votes[2];
bool chosen;         /* A's token exists, so every clock is past it */
bool granted;        /* A's acquire has returned it */
bool later;          /* B began after that */
bool above;          /* B has a vote above A's token */
byte excused;        /* attempts under the exception for a cold or forced start */
byte spoilt[2];      /* masters whose mark is not the one that the attempt heard */
byte silent;         /* wiped masters that a running attempt has yet to leave word on */

/*
 * Of all the clients that rejoin a master, only the one whose Admit lands first
 * has any effect, so one record for each master stands for any number of them.
 */
typedef Rejoin {
	byte from;    /* the client's list; 0 before step 1 */
	bool aged;    /* step 1 read an age above S plus drift */
	byte heard;   /* masters that answered or refused the Survey */
	byte refused;
	byte voters;  /* how many answers came from voting masters */
	bool warm;    /* an answer had longest */
	bool counter; /* a counter heard has reached A's token */
	bool clock;   /* a clock heard is past it */
	byte scanned; /* voters that a catch-up has fenced and scanned, in place of a Survey */
	byte found[2] /* how many of them held each attempt's key */
}
Rejoin rejoin[M];

#define serves(m, l) (has(l, m) && (size[m] == UNSET || size[m] == l))
#define valid(c)     (has(running, c) && quorum(votes[c], list[c]))

inline check() {
	G2 = !(valid(A) && valid(B)) || (excused != 0 && list[A] == list[B]);
	G3 = !(valid(B) && later) || above;
	require(G2); require(G3)
}

/* A master's since changes, which voids the Admits that carry the old one. */
inline voidAdmits(r) {
#ifdef NO_ADMIT_SINCE
	skip
#else
	r.from = 0; r.aged = false; r.heard = 0; r.refused = 0;
	r.voters = 0; r.warm = false; r.counter = false; r.clock = false;
	r.scanned = 0; r.found[A] = 0; r.found[B] = 0
#endif
}

inline markChanges(m) {
#ifdef CATCH_UP
	spoilt[A] = spoilt[A] | (has(running, A) && !valid(A)) << m;
	spoilt[B] = spoilt[B] | (has(running, B) && !valid(B)) << m
#else
	skip
#endif
}

inline sitOut(m) {
	add(out, m);
	markChanges(m);
	awaited[m] = running;
	voidAdmits(rejoin[m])
}

inline wipe(m) {
	printf("master %d is wiped\n", m);
	losses++;
	size[m] = UNSET;
	drop(used, m); drop(high, m); drop(keys[A], m); drop(keys[B], m);
#ifdef WORD
	silent = silent | has(votes[A] | votes[B], m) << m;
#endif
#ifndef NO_SIT_OUT
	sitOut(m)
#endif
}

#define mayVote(m, c, l) ((!has(begun, c) && runs(l) || list[c] == l && !valid(c)) && \
	serves(m, l) && !has(out | keys[A] | keys[B] | spoilt[c], m))

/*
 * Master m takes the key and counts towards the token, by its vote or by Confirm.
 * An attempt begins with its first vote: to begin sooner only shortens its lease.
 */
inline vote(m, c, l) {
	mayVote(m, c, l);
	later = later || (c == B && !has(begun, B) && granted);
#ifdef CATCH_UP
	spoilt[c] = (has(begun, c) -> spoilt[c] : out);
#endif
	add(begun, c); add(running, c); list[c] = l;
	add(keys[c], m); add(votes[c], m); add(used, m);
	spoilt[c] = (valid(c) -> 0 : spoilt[c]);
	if
	:: c == A -> add(high, m); chosen = true; granted = valid(A)
	:: c == B -> above = later && (above || has(high, m))
	fi;
	printf("master %d votes for %c of list %d\n", m, 'A' + c, l);
	check()
}

/*
 * A's lease ends, and its keys go at once: one that stays only refuses more.
 * After any other end of an attempt there would be nothing left to check.
 */
inline finish() {
	valid(A) && !has(begun, B);
	printf("A's lease ends\n");
	running = 0; excused = 0;
	list[A] = 0; votes[A] = 0; keys[A] = 0;
	silent = 0;
	for (i : 0 .. M - 1) { awaited[i] = 0; rejoin[i].found[A] = 0 }
	i = 0
}

/* Rejoin, step 1. */
inline readSince(x, l) {
	has(out & ~silent, x) && rejoin[x].from == 0 && serves(x, l) && runs(l);
	printf("a client of list %d reads the since of master %d\n", l, x);
	rejoin[x].from = l;
	rejoin[x].aged = awaited[x] == 0
}

/* Step 2: master y answers. A client that must come back later is left out. */
inline survey(x, y) {
	has(rejoin[x].from & ~rejoin[x].heard, y) && runs(rejoin[x].from) && rejoin[x].scanned == 0 &&
	(serves(y, rejoin[x].from) -> rejoin[x].aged || !has(used, y) || FORCED : HEAR_REFUSALS);
	printf("master %d is surveyed for master %d\n", y, x);
	add(rejoin[x].heard, y);
	if
	:: serves(y, rejoin[x].from) ->
		rejoin[x].voters = rejoin[x].voters + !has(out, y);
		rejoin[x].warm = rejoin[x].warm || has(used, y);
		rejoin[x].counter = rejoin[x].counter || has(high, y);
		rejoin[x].clock = rejoin[x].clock || chosen
	:: else -> add(rejoin[x].refused, y)
	fi
}

#ifdef NO_REFUSAL_RULE
#define wary(r) false
#else
#define wary(r) (r.refused != 0)
#endif

#ifdef NO_CLOCK
#define floor(r) r.counter
#else
#define floor(r) (r.counter || (r.clock && !blocking(r.voters, r.from)))
#endif

#define surveyed(r, x) (has(r.heard & ~r.refused, x) && quorum(r.heard & ~r.refused, r.from) && \
	(!HEAR_REFUSALS || r.heard == r.from) && (!wary(r) || r.voters > 0))

/* Admit's since check is voidAdmits. NO_ADMIT_SINCE lets it pass a seal too. */
#ifdef NO_ADMIT_SINCE
#define admissible(r, x) has(out, x)
#else
#define admissible(r, x) (has(out, x) && serves(x, r.from))
#endif

/* Steps 3 and 4. */
inline admit(r, x, floored) {
	printf("master %d is admitted to list %d\n", x, r.from);
	high = high | (floored) << x;
	size[x] = r.from;
	drop(out, x);
	awaited[x] = 0;
	voidAdmits(r)
}

inline admitWarm(r, x) {
	surveyed(r, x) && r.aged && admissible(r, x);
	add(used, x);
	admit(r, x, floor(r))
}

/* The exception covers only an attempt of the same list whose key x has lost. */
inline excuse(r, x) {
	for (i : A .. B) {
		excused = excused | (has(votes[i], x) && list[i] == r.from) << i
	}
	i = 0
}

inline admitCold(r, x) {
	surveyed(r, x) && !r.warm && !wary(r) && admissible(r, x);
#ifndef WORD
	excuse(r, x);
#endif
	admit(r, x, r.clock)
}

/* WORD: the attempt's client calls a wiped master before any other client does. */
inline leaveWord(m) {
	has(silent, m);
	printf("word is left on master %d\n", m);
	drop(silent, m);
#ifndef NO_WORD
	add(used, m)
#endif
}

/* FORCE: no wait, and no need to hear any master but x. */
inline admitForced(r, x) {
	has(r.heard, x) && admissible(r, x);
	excuse(r, x);
	add(used, x);
#ifdef NO_FORCE_CLOCK
	admit(r, x, r.counter)
#else
	admit(r, x, (r.counter || r.clock))
#endif
}

/* CATCH_UP: a Fence and its scan, as one step. catchup.pml parts them. */
inline scan(r, x, y) {
	has(r.from & ~r.scanned & ~out, y) && r.heard == 0 && runs(r.from) && serves(y, r.from);
	printf("master %d is fenced and scanned for master %d\n", y, x);
	markChanges(y);
	add(r.scanned, y);
	r.aged = false;
	r.found[A] = r.found[A] + has(keys[A], y);
	r.found[B] = r.found[B] + has(keys[B], y);
	r.warm = r.warm || has(used, y);
	r.counter = r.counter || has(high, y)
}

#define qualifies(r, c) (r.found[c] > 0 && 2 * (r.found[c] + count(r.from & ~r.scanned)) > count(r.from))

/* Both keys together are nobody's key. */
inline admitCaughtUp(r, x) {
	r.scanned != 0 && blocking(count(r.scanned), r.from) && admissible(r, x);
	keys[A] = keys[A] | qualifies(r, A) << x;
	keys[B] = keys[B] | qualifies(r, B) << x;
	used = used | r.warm << x;
	admit(r, x, r.counter)
}
