/*
 * A key that is copied from master to master, any number of times, under drift.
 * In each step of real time, each clock gains SLOW or FAST units. The copy has
 * the TTL that was read, with no margin, and must outlast the holder's validity.
 */

#include "common.pml"

#define SLOW 3
#define FAST 4
#define TTL  24
#define SKEW 5 /* how far the clock of the next master may be ahead */

#ifdef NO_DRIFT_MARGIN
#define VALIDITY TTL
#else
#define VALIDITY (TTL * SLOW / FAST)
#endif

byte validity = VALIDITY; /* by the holder's clock */
byte left = TTL;          /* of the newest copy, by its master's clock */
byte copies;
bool reading;             /* a scan has read left, and its Put is on its way */
bool G2 = true;

#define spend(span, by) span = ((span) > (by) -> (span) - (by) : 0)

inline step(holder, master) {
	printf("the holder's clock gains %d, the master's %d\n", holder, master);
	spend(validity, holder);
	if :: !reading -> spend(left, master) :: else fi;
	G2 = validity == 0 || left > 0;
	require(G2)
}

proctype time() {
	do
	:: d_step { step(SLOW, SLOW) }
	:: d_step { step(SLOW, FAST) }
	:: d_step { step(FAST, SLOW) }
	:: d_step { step(FAST, FAST) }
	od
}

proctype recoverer() {
	do
	:: d_step { !reading && left > 0; reading = true }
	:: d_step {
		reading;
		printf("the key is copied with %d left\n", left);
#ifdef COPY_DEADLINE /* the time of expiry is copied, in place of the TTL */
		spend(left, SKEW);
#endif
		reading = false; copies = (copies < 2 -> copies + 1 : 2)
	   }
	od
}

/* Each option must be reached, or a pass could be vacuous. */
proctype witness() {
	do
	:: d_step { copies == 2 && validity == SLOW && left == FAST; reached("a copy of a copy lasts just long enough") }
	od
}

init {
	atomic { run time(); run recoverer(); run witness() }
}
