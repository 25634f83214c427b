/*
 * One master's longest TTL, which falls back when long leases end. While it holds
 * a key, longest must be at least the TTL that was asked for: another master
 * measures its sit-out against that, from a start that may be long ago.
 */

#include "common.pml"

#define TOP 3 /* the largest TTL, in ticks */

byte smallest = TOP; /* the smallest max TTL that the master has met */
byte base;           /* the longest TTL that it has not tracked */
byte tracked[2];     /* for each name: its TTL, if that was above smallest */
byte asked[2];       /* for each name: the TTL of the lease that holds it */
byte left[2];
byte longest;
bool wasLong;
bool Covered = true;

#ifdef FALL_TO_SMALLEST
#define fallback (base > smallest -> smallest : base)
#else
#define fallback base
#endif

inline check() {
	longest = max(tracked[0], tracked[1]);
	longest = max(longest, fallback);
	Covered = longest >= asked[0] && longest >= asked[1];
	require(Covered)
}

inline track(span) {
	if
	:: span > smallest -> tracked[n] = max(tracked[n], span); wasLong = true
	:: else -> base = max(base, span)
	fi
}

inline hold(rest) {
	printf("name %d is held with a TTL of %d, for %d\n", n, ttl, rest);
	asked[n] = max(asked[n], ttl); left[n] = max(left[n], rest)
}

inline free(n) {
	asked[n] = 0; left[n] = 0; tracked[n] = 0
}

proctype lease(byte n; byte ttl) {
	do
	:: d_step { left[n] == 0; hold(ttl); track(ttl); check() } /* Acquire */
	:: d_step { /* Extend */
		left[n] > 0; hold(ttl);
#ifndef NO_TRACK_EXTEND
		track(ttl);
#endif
		check()
	   }
	:: d_step { /* a Put of a key that has nearly run out, with the longest that the Fences heard */
		left[n] == 0; hold(1);
#ifdef NO_LONGEST_IN_PUT
		track(1);
#else
		track(ttl);
#endif
		check()
	   }
	:: d_step { ttl < smallest; printf("a client with a max TTL of %d calls\n", ttl); smallest = ttl; check() }
	:: d_step { free(n); check() } /* Release */
	od
}

proctype time() {
	byte n;
	do
	:: d_step {
		for (n : 0 .. 1) {
			if :: left[n] > 1 -> left[n]-- :: else -> free(n) fi
		}
		n = 0;
		check()
	   }
	od
}

/* Each option must be reached, or a pass could be vacuous. */
proctype witness() {
	do
	:: d_step { wasLong && longest == 1 && left[0] > 0; reached("longest falls back under a short lease") }
	od
}

init {
	byte ttl;
	atomic {
		for (ttl : 1 .. TOP) { run lease(0, ttl); run lease(1, ttl) }
		run time(); run witness()
	}
}
