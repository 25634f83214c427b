/*
 * The credit for a sit-out, at one address and against a clock. A master that
 * is admitted by waiting must have forgotten no vote whose lease still runs.
 * Every time is a count of ticks. Some clients trust persistence, and some do not.
 */

#include "common.pml"

#define MAX_TTL 3

/* The run_id in the stored state. */
mtype = { stateless, absent, current, other };
mtype stored = current;
bool trusted;  /* the state has the id field, which a trusting client writes */
bool replica;  /* this process has been one */
bool evicted;  /* it has evicted a key that no client has yet accounted for */
byte uptime = MAX_TTL;

bool out;
byte age;        /* of since */
byte remembered; /* what is left of the last lease whose key is here */
byte forgotten;  /* what is left of those whose keys are lost */
bool credited;
bool G2 = true;

#define more(span) span = ((span) < MAX_TTL -> (span) + 1 : MAX_TTL)

inline loseKeys() {
	forgotten = max(forgotten, remembered); remembered = 0
}

inline loseState() {
	loseKeys();
	stored = stateless; trusted = false; out = false; age = 0; credited = false
}

/* Any state that an earlier process saved, or that another server holds. */
inline loadState(id) {
	loseState();
	stored = other; trusted = id
}

inline start(elapsed, promoted) {
	uptime = elapsed; replica = promoted; evicted = false
}

#ifdef CREDIT_EMPTY
#define hasState true
#else
#define hasState (stored != stateless)
#endif
#ifdef CREDIT_REPLICA
#define neverReplica true
#else
#define neverReplica (!replica)
#endif
#ifdef CREDIT_TRUSTED
#define untrusted true
#else
#define untrusted (!trusted)
#endif

#define earns (stored != current && hasState && neverReplica && untrusted && !evicted)

inline notice() {
	stored != current || evicted;
	credited = earns;
	age = (credited -> uptime : 0);
	printf("the master sits out, with a credit of %d\n", age);
	stored = current; evicted = false; out = true
}

inline noticeTrusting() {
	printf("a trusting client calls\n");
	if
	:: stored == stateless -> stored = absent; out = true
	:: else
	fi;
	trusted = true
}

proctype server() {
	do
	:: d_step { printf("it restarts empty\n"); loseState(); start(0, false) }
	:: d_step { printf("it restarts from a snapshot\n"); loadState(false); start(0, false) }
	:: d_step { printf("it restarts from a trusted snapshot\n"); loadState(true); start(0, false) }
	:: d_step { printf("it is flushed\n"); loseState() }
	:: d_step { printf("it evicts\n"); loseKeys(); evicted = true }
	:: d_step { printf("it is a replica for a while\n"); loadState(false); replica = true }
	:: d_step { printf("its replica takes over\n"); loadState(false); start(MAX_TTL, true) }
#ifdef STANDBY
	:: d_step { printf("a server that ran beside it takes over\n"); loadState(false); start(MAX_TTL, false) }
#endif
	:: d_step {
		printf("tick\n");
		less(remembered); less(forgotten); more(uptime);
		if :: out -> more(age) :: else fi
	   }
	od
}

proctype clients() {
	do
	:: d_step { notice() }
	:: d_step { noticeTrusting() }
	:: d_step { !out && (trusted || stored == current && !evicted); printf("it votes\n"); remembered = MAX_TTL }
	:: d_step {
		out && stored == current && !evicted && age == MAX_TTL;
		printf("it is admitted\n");
		G2 = forgotten == 0;
		require(G2);
		out = false; age = 0; credited = false
	   }
	od
}

/* Each option must be reached, or a pass could be vacuous. */
proctype witness() {
	do
	:: d_step { credited && forgotten > 0 && age > 0; reached("a master has credit, and still waits") }
	:: d_step { credited && age == MAX_TTL; reached("a master with credit may vote") }
	od
}

init {
	atomic { run server(); run clients(); run witness() }
}
