/*
 * The regroup command, from the list OLD to the list NEW, with clients of both.
 * It may be interrupted and run again any number of times. Checks G2 and G3.
 *
 * 1. Seal every master of both lists.  2. Wait S plus drift.
 * 3. Check that no seal has changed.   4. Open the masters of NEW.
 *
 * With ABORT, a seal can be undone until step 3 has made it final. That may
 * happen to any master at any time, so it covers a run that is still going, an
 * abort that dies or misses some masters, and its late requests.
 */

#ifndef OLD
#define M   4
#define OLD 7  /* masters 0, 1, 2 */
#define NEW 12 /* masters 2, 3 */
#endif
#ifndef SKIPPED
#define SKIPPED 0 /* old masters declared dead; they may in truth still serve */
#endif
#ifndef LOSSES
#define LOSSES 1
#endif
#ifndef HEAR_REFUSALS
#define HEAR_REFUSALS false /* true: no Survey misses a master */
#endif

byte undoable;  /* sealed masters whose seal is not final */
byte before[M]; /* the size that each of those had */
byte stood;     /* those of them that voted, and have forgotten nothing since */

bool settled;            /* some run has passed step 3 */
byte blank = NEW & ~OLD; /* until then: new masters that have been without state */

/* Assumption: new clients do not start a group of their own beforehand. */
#ifdef EARLY_CLIENTS
#define runs(l) true
#else
#define runs(l) (l == OLD || settled || !quorum(blank, NEW))
#endif

#include "group.pml"

/* Assumption: afterwards, old clients never find a majority that has forgotten. */
#define lax(m)    ((serves(m, OLD) || has(undoable, m) && (before[m] == UNSET || before[m] == OLD)) << m)
#define forgetful (lax(0) | lax(1) | lax(2))
#if defined(ANY_LOSS) || OLD == NEW
#define mayLose(m) true
#elif HEAR_REFUSALS
#define mayLose(m) (!settled || m != 2) /* then one master that remembers is enough */
#else
#define mayLose(m) (!settled || !quorum(forgetful | only(m), OLD))
#endif

#define ASKED ((OLD | NEW) & ~SKIPPED)

byte answered;  /* masters that have answered this run's Seal */
byte intact;    /* those of them whose since is still the one they answered */
bool heardHigh; /* a counter or clock in those answers has reached A's token */
byte waiting;   /* attempts that must end before the wait is over */
byte opens;     /* masters that an Open, of this run or an earlier one, would open */
byte opensHigh; /* those whose Open carries a floor that has reached A's token */

inline endRun() {
	answered = 0; intact = 0; heardHigh = false; waiting = 0
}

inline sinceChanged(m) {
#ifndef NO_RECHECK
	if
	:: has(intact, m) -> endRun() /* step 3 is bound to fail */
	:: else
	fi;
#endif
	drop(intact, m);
#ifndef NO_OPEN_SINCE
	drop(opens, m); drop(opensHigh, m)
#endif
}

inline forgetBefore(m) {
	drop(undoable, m); drop(stood, m); before[m] = UNSET;
	awaited[m] = (size[m] == SEALED -> 0 : awaited[m]) /* no client can read this age */
}

inline seal(m) {
	printf("master %d is sealed\n", m);
#ifdef ABORT
	if
	:: size[m] != SEALED -> add(undoable, m); before[m] = size[m]; stood = stood | !has(out, m) << m
	:: else
	fi;
#endif
	size[m] = SEALED;
	sitOut(m);
	awaited[m] = (has(undoable, m) -> awaited[m] : 0);
	sinceChanged(m)
}

/* The end of step 3, on each master. */
inline makeFinal(m) {
	intact == ASKED && waiting == 0 && has(undoable, m);
	printf("the seal of master %d is final\n", m);
	forgetBefore(m)
}

/* The master returns to what it was, as if it had only been cut off. */
inline unseal(m) {
	has(undoable, m);
	printf("master %d is unsealed\n", m);
	size[m] = before[m];
#ifdef NO_STOOD
	drop(out, m);
#else
	out = out & ~(stood & only(m));
#endif
	awaited[m] = (has(out, m) -> awaited[m] : 0);
	forgetBefore(m);
	sinceChanged(m)
}

/* Step 1. Every answer starts the wait of step 2 again. */
inline answerSeal(m) {
	has(ASKED & ~answered, m);
	seal(m);
	add(answered, m); add(intact, m);
#if defined(NO_CLOCK_FLOOR)
	heardHigh = heardHigh || has(high, m);
#elif !defined(NO_FLOOR)
	heardHigh = heardHigh || has(high, m) || chosen;
#endif
#ifndef NO_WAIT
	waiting = (answered == ASKED -> running : 0)
#endif
}

/* Step 3: the wait is over and no seal has changed, so the Opens go out. */
inline sendOpens() {
#ifdef NO_RECHECK
	answered == ASKED && waiting == 0;
#elif defined(NO_FINAL)
	intact == ASKED && waiting == 0;
#else
	intact == ASKED && waiting == 0 && undoable == 0;
#endif
	printf("the Opens go out\n");
	opens = intact & NEW;
	opensHigh = (heardHigh -> opens : 0);
	settled = true; blank = 0;
	endRun()
}

/* Step 4. */
inline open(m) {
	has(opens, m) && size[m] == SEALED;
	high = high | opensHigh & only(m);
	printf("master %d is opened\n", m);
	size[m] = NEW;
	add(used, m); drop(out, m);
	forgetBefore(m);
	sinceChanged(m)
}

inline lose(m) {
	losses < LOSSES && mayLose(m);
	wipe(m);
	forgetBefore(m);
	sinceChanged(m);
	blank = (settled -> 0 : blank | only(m) & NEW)
}

/* A sealed master keeps its seal and loses the rest, as by eviction or from an earlier seal's snapshot. */
inline relapse(m) {
	losses < LOSSES && has(undoable, m);
	wipe(m);
	size[m] = SEALED;
	drop(stood, m);
	sinceChanged(m);
	blank = (settled -> 0 : blank | only(m) & NEW)
}

proctype master(byte m) {
	do
	:: d_step { vote(m, A, OLD) }
	:: d_step { vote(m, A, NEW) }
	:: d_step { vote(m, B, OLD) }
	:: d_step { vote(m, B, NEW) }
	:: d_step { lose(m) }
	:: d_step { readSince(m, OLD) }
	:: d_step { readSince(m, NEW) }
	:: d_step { survey(m, 0) }
	:: d_step { survey(m, 1) }
	:: d_step { survey(m, 2) }
#if M > 3
	:: d_step { survey(m, 3) }
#endif
#if M > 4
	:: d_step { survey(m, 4) }
#endif
	:: d_step { admitWarm(rejoin[m], m) }
	:: d_step { admitCold(rejoin[m], m) }
#ifdef CATCH_UP
	:: d_step { scan(rejoin[m], m, (m + 1) % M) }
	:: d_step { scan(rejoin[m], m, (m + 2) % M) }
#if M > 3
	:: d_step { scan(rejoin[m], m, (m + 3) % M) }
#endif
#if M > 4
	:: d_step { scan(rejoin[m], m, (m + 4) % M) }
#endif
	:: d_step { admitCaughtUp(rejoin[m], m) }
#endif
	:: d_step { answerSeal(m) }
	:: d_step { seal(m) } /* a Seal that is late, repeated or unanswered */
	:: d_step { open(m) }
#ifdef ABORT
	:: d_step { makeFinal(m) }
	:: d_step { unseal(m) }
	:: d_step { relapse(m) }
#endif
	od
}

proctype operator() {
	do
	:: d_step { sendOpens() }
	:: d_step { answered != 0; endRun() } /* interrupted */
	:: d_step { finish(); waiting = 0 }
	od
}

/* Each option must be reached, or a pass could be vacuous. */
proctype witness() {
	do
	:: d_step { valid(A) && list[A] == OLD && !settled;
		reached("an old client is granted before the regroup") }
	:: d_step { valid(B) && list[B] == NEW && later && settled;
		reached("a new client is granted after it") }
	:: d_step { valid(B) && later && settled && losses == LOSSES && intact == ASKED;
		reached("a second run seals under a lease") }
#ifdef ABORT
	:: d_step { valid(A) && list[A] == OLD && undoable == ASKED; reached("every seal can be undone under a lease") }
#endif
#ifdef CATCH_UP
	:: d_step { (keys[A] & ~votes[A]) != 0; reached("a key is copied") }
#endif
	od
}

init {
	atomic {
		for (i : 0 .. M - 1) {
			size[i] = (has(OLD, i) -> OLD : UNSET);
			run master(i)
		}
		i = 0;
		used = OLD;
		out = NEW & ~OLD;
		run operator(); run witness()
	}
}
