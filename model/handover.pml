/*
 * Hand-over. The giver G has detached, and two heirs try its handle. An heir's key
 * replaces G's and never shortens it. The heir also takes the handle's spent key,
 * an ordinary lock that outlasts G's lease. A failed heir puts G's key back.
 *
 * By symmetry, H is the first heir to succeed, and counts masters 0 and 1. J fails,
 * or succeeds second. B is any other client, and comes and goes in one step.
 * Requests of G and the heirs may run late, and any number of times.
 *
 * With BARE there is no deadline and no spent key, and G1 and G2 are checked.
 * Without it, Once (one heir at most) and Direct (no B in between) are. No heir
 * succeeds after the deadline, so only the controls of that rule go past it.
 */

#ifndef LOSSES
#define LOSSES 1
#endif
#define mature ALL

#include "common.pml"
#include "three.pml"

#define H      0
#define J      1
#define G      2
#define NOBODY 3
#define FREE   4

#ifdef BARE
#define bare true
#else
#define bare false
#endif

byte key[3] = FREE;
byte lasting;  /* masters whose key outlasts G's lease; H's with BARE, or once G's is gone */
byte spent[2]; /* masters with each heir's spent key; both stand for nobody's key */
byte high;     /* with BARE: masters whose counter or floor has reached G's token */
bool ended;    /* G's lease has */
bool broken;   /* an operator has deleted the key */

mtype = { idle, asking, holding, over };
mtype heir[2] = idle;
byte votes[2];
bool above;     /* H has a vote above G's token */
bool between;   /* B was granted before any heir */
bool disturbed; /* a master was admitted after an heir had begun */
bool G1 = true, G2 = true, Once = true, Direct = true;

byte readKey[3] = FREE;
byte readLasting;
bool readHigh, readSpent[2];
byte i; /* loop index; 0 between steps */

#define keyed(k)  ((key[0] == k) | (key[1] == k) << 1 | (key[2] == k) << 2)
#define inherited (heir[H] == holding || heir[H] == over)

/* Another heir could take a master with G's key. */
inline check() {
	G2 = heir[H] != holding || !quorum(voters & (~lasting | keyed(G)), ALL);
	require(G2)
}

inline dropKey(m) {
	key[m] = FREE; drop(lasting, m)
}

inline lose(m) {
	dropKey(m); drop(spent[H], m); drop(spent[J], m); drop(high, m)
}

inline read(y) {
	readKey[y] = key[y];
	readLasting = readLasting | lasting & only(y);
#ifndef NO_SPENT_COPY
	readSpent[H] = readSpent[H] || has(spent[H], y);
	readSpent[J] = readSpent[J] || has(spent[J], y);
#endif
	readHigh = readHigh || has(high, y)
}

/* Look again. */
inline strike(y) {
	has(voters, y) && readKey[y] != FREE && readKey[y] != key[y];
	printf("the key read on master %d is struck out\n", y);
	readKey[y] = FREE; drop(readLasting, y)
}

inline put(x) {
	for (i : 0 .. 2) {
		if
		:: readKey[i] == FREE || readKey[i] == key[x]
		:: else -> key[x] = (key[x] == FREE -> readKey[i] : NOBODY)
		fi
	}
	i = 0;
	lasting = lasting | (readLasting != 0) << x;
	spent[H] = spent[H] | readSpent[H] << x;
	spent[J] = spent[J] | readSpent[J] << x;
	high = high | readHigh << x;
#ifndef ANY_RESTART
	disturbed = !bare && !inherited && (disturbed || heir[H] != idle || heir[J] != idle)
#endif
}

inline discard() {
	readKey[0] = FREE; readKey[1] = FREE; readKey[2] = FREE;
	readLasting = 0; readHigh = false; readSpent[H] = false; readSpent[J] = false
}

inline begin(h) {
	heir[h] == idle;
	printf("%c begins\n", 'H' + 2 * h);
	heir[h] = asking;
	fresh[h] = (h == H -> 3 : (bare -> 0 : ALL)) & voters
}

#if defined(NO_GIVERS_KEY)
#define inherits(m, h) (key[m] == G || key[m] == h || key[m] == FREE)
#elif defined(REPLACE_ANY)
#define inherits(m, h) (key[m] != FREE)
#else
#define inherits(m, h) (key[m] == G || key[m] == h)
#endif

#if defined(BARE) || defined(NO_SPENT) || defined(RESUME)
#define spends false
#else
#define spends true
#endif

/* The heir's vote and its Confirm, as one step. With RESUME it only extends G's key. */
inline adopt(m, h) {
	heir[h] != idle && has(voters, m) && inherits(m, h) && !has(spent[1 - h], m);
	printf("master %d votes for %c\n", m, 'H' + 2 * h);
#ifdef NO_LENGTHEN_ONLY
	lasting = lasting & ~((h == J) << m);
#endif
	lasting = lasting & ~(bare << m) | (h == H && (bare || ended || broken)) << m;
#ifndef RESUME
	key[m] = h;
#endif
	spent[h] = spent[h] | spends << m;
	votes[h] = votes[h] | fresh[h] & only(m);
	above = above || h == H && has(fresh[H] & high, m)
}

inline settle(h, s) {
	heir[h] = s; fresh[h] = 0; votes[h] = 0
}

#define wins(h) (heir[h] == asking && quorum(votes[h], ALL))

/* Only BARE follows H's lease. Otherwise H may release at once. */
inline succeed() {
	wins(H);
	printf("H succeeds\n");
	G1 = above || !bare;
	Direct = !between || disturbed;
	require(G1); require(Direct);
	above = false; between = false; disturbed = false;
	settle(H, (bare -> holding : over));
	check()
}

#ifdef PUT_BACK_ANY
#define undoes(m) (key[m] != FREE)
#else
#define undoes(m) (key[m] == J)
#endif

/* The Release of a failed heir. */
inline undo(m) {
	heir[J] == over;
	printf("master %d runs J's Release\n", m);
	if
#ifdef NO_PUT_BACK
	:: undoes(m) -> dropKey(m)
#else
	:: undoes(m) -> key[m] = G
#endif
	:: else
	fi;
	if :: !has(spent[H], m) -> drop(spent[J], m) :: else fi;
	check()
}

proctype recovery(byte m) {
	recover(m)
}

proctype master(byte m) {
	do
	:: d_step { adopt(m, H) }
	:: d_step { adopt(m, J); check() }
	:: d_step { undo(m) }
	:: d_step { strike(m) }
	:: d_step { /* expiry, or H's Release */
		key[m] != FREE && (!has(lasting, m) || key[m] == H && heir[H] == over);
		printf("master %d drops the key\n", m);
		dropKey(m)
	   }
#ifndef RESUME /* which fails even if no request is late */
	:: d_step { has(voters & keyed(FREE), m) && !broken; printf("G refills master %d\n", m); key[m] = G }
#endif
	od
}

proctype heirs() {
	do
	:: d_step { begin(H) }
	:: d_step { succeed() }
	:: d_step { begin(J) }
	:: d_step { heir[J] == asking; printf("J fails\n"); settle(J, over) }
	:: d_step { wins(J) && inherited; printf("J succeeds\n"); Once = false; require(Once) }
	od
}

proctype others() {
	do
	:: d_step { !bare && !inherited && quorum(voters & keyed(FREE), ALL); printf("B comes and goes\n"); between = true }
#if defined(NO_DEADLINE) || defined(RESUME)
	:: d_step {
		!ended && heir[H] != asking;
		printf("G's lease ends, and the spent keys expire\n");
		ended = true; lasting = 0; readLasting = 0; spent[H] = 0; spent[J] = 0
	   }
#endif
#ifdef BREAK
	:: d_step { /* break reaches every master, with nothing on its way */
		heir[H] == idle && heir[J] == idle && out == 0;
		printf("the lock is broken\n");
		broken = true; dropKey(0); dropKey(1); dropKey(2)
	   }
#endif
	od
}

/* Each option must be reached, or a pass could be vacuous. */
proctype witness() {
	do
	:: d_step { inherited && losses == LOSSES && out == 0; reached("an heir succeeds, and every master votes") }
	:: d_step { inherited && heir[J] == over; reached("one heir fails and one succeeds") }
	:: d_step { inherited && heir[J] == asking && keyed(J) != 0; reached("a second heir gets a vote in vain") }
	od
}

init {
	byte held;
	atomic {
		if :: held = 3 :: held = 5 fi; /* by symmetry */
		for (i : 0 .. 2) { key[i] = (has(held, i) -> G : FREE) }
		i = 0;
		if :: bare -> high = held :: else -> lasting = held fi;
		held = 0;
		run master(0); run master(1); run master(2);
		run recovery(0); run recovery(1); run recovery(2);
		run heirs(); run others(); run witness()
	}
}
