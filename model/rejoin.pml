/*
 * A new group of three: the cold start, then masters that lose their state,
 * sit out and rejoin. Checks G2 and G3.
 */

#define M   3
#define ALL 7
#ifndef LOSSES
#define LOSSES 2
#endif
#define HEAR_REFUSALS false
#define runs(l) true

#include "group.pml"

proctype master(byte m) {
	do
	:: d_step { m == count(votes[A]) && mayVote(m, A, ALL); vote(m, A, ALL) } /* by symmetry: 0, then 1 */
	:: d_step { vote(m, B, ALL) }
	:: d_step { losses < LOSSES; wipe(m) }
	:: d_step { readSince(m, ALL) }
	:: d_step { survey(m, 0) }
	:: d_step { survey(m, 1) }
	:: d_step { survey(m, 2) }
	:: d_step { admitWarm(rejoin[m], m) }
	:: d_step { admitCold(rejoin[m], m) }
#ifdef CATCH_UP
	:: d_step { scan(rejoin[m], m, (m + 1) % M) }
	:: d_step { scan(rejoin[m], m, (m + 2) % M) }
	:: d_step { admitCaughtUp(rejoin[m], m) }
#endif
#ifdef WORD
	:: d_step { leaveWord(m) }
#endif
#ifdef FORCE
	:: d_step { admitForced(rejoin[m], m) }
#endif
	od
}

proctype time() {
	do
	:: d_step { finish() }
	od
}

/* Each option must be reached, or a pass could be vacuous. */
proctype witness() {
	do
	:: d_step { valid(A) && losses == 0; reached("a grant follows the cold start") }
	:: d_step { valid(B) && later && losses == LOSSES && out == 0;
		reached("a grant follows the last rejoin") }
#ifndef WORD
	:: d_step { valid(A) && valid(B); reached("the exception occurs") }
#endif
#ifdef CATCH_UP
	:: d_step { (keys[A] & ~votes[A]) != 0; reached("a key is copied") }
#endif
	od
}

init {
	atomic {
#ifdef WARM /* the group has granted before */
		used = ALL;
#else
		out = ALL;
#endif
		run master(0); run master(1); run master(2); run time(); run witness()
	}
}
