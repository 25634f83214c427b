/*
 * Shared locks: a reader R and a writer W, through restarts and catch-up. The
 * entries of another reader O and another writer V come and go wherever they may.
 *
 * R and W each run one round, an Acquire or an Extend, whose requests may run late.
 * An entry may go once its lease is over. Nobody's key is stored with the attempts
 * that it outlasts. A counter is one bit for each: whether it has reached its token.
 */

#define mature ALL

#include "common.pml"
#include "three.pml"

#define R 0
#define W 1
#define O 2
#define V 3
#define NOBODY 4

byte entries[3]; /* for each master: the attempts that it holds, or NOBODY and those it outlasts */
byte reach[3];   /* for each master: R and W whose token its counter or floor has reached */
byte begun, over, granted;
byte votes[2];
byte readEntries, readReach;
bool G2 = true, G3 = true;

#define READERS    (only(R) | only(O))
#define WRITERS    (only(W) | only(V))
#define valid(c)   has(granted & ~over, c)
#define below(c)   (!has(reach[0], c) | !has(reach[1], c) << 1 | !has(reach[2], c) << 2)
#define ordered(c) (!has(granted, c) || !quorum(voters & below(c), ALL))
#define holding(c) (has(entries[0], c) | has(entries[1], c) << 1 | has(entries[2], c) << 2)

inline check() {
	G2 = !(valid(R) && valid(W));
	G3 = ordered(R) && ordered(W);
	require(G2); require(G3)
}

inline lose(m) {
	entries[m] = 0; reach[m] = 0
}

inline read(y) {
	readEntries = readEntries | entries[y];
	readReach = readReach | reach[y]
}

#define mixed ((readEntries & WRITERS) != 0 && count(readEntries) > 1 || has(readEntries, NOBODY))

inline put(x) {
	reach[x] = readReach;
	if
#if defined(READERS_WIN)
	:: mixed -> entries[x] = readEntries & READERS
#elif defined(WRITER_WINS)
	:: mixed -> entries[x] = readEntries & WRITERS
#else
	:: mixed -> entries[x] = readEntries & (only(R) | only(W)) | only(NOBODY)
#endif
#ifdef NO_EVERY_READER
	:: readEntries == READERS -> entries[x] = only(O)
#endif
	:: else -> entries[x] = readEntries
	fi
}

inline discard() {
	readEntries = 0; readReach = 0
}

#if defined(NO_WRITER_CHECK)
#define takesReader(m) (!has(entries[m], NOBODY))
#elif defined(NO_NOBODY_CHECK)
#define takesReader(m) ((entries[m] & WRITERS) == 0 || has(entries[m], NOBODY))
#else
#define takesReader(m) ((entries[m] & ~READERS) == 0)
#endif

#ifdef NO_READER_CHECK
#define takesWriter(m) ((entries[m] & ~READERS & ~only(W)) == 0)
#else
#define takesWriter(m) ((entries[m] & ~only(W)) == 0)
#endif

inline begin(c) {
	!has(begun, c);
	printf("%c begins\n", (c == R -> 'R' : 'W'));
	add(begun, c);
	fresh[c] = (c == R -> 3 : ALL) & voters /* by symmetry, R counts masters 0 and 1 */
}

/* The vote and its Confirm, as one step. */
inline vote(m, c) {
	has(begun, c) && has(voters, m) && (c == R -> takesReader(m) : takesWriter(m));
	printf("master %d votes for %c\n", m, (c == R -> 'R' : 'W'));
	add(entries[m], c);
#ifdef NO_READER_COUNT
	reach[m] = reach[m] | only(c) & only(W);
#else
	add(reach[m], c);
#endif
	votes[c] = votes[c] | fresh[c] & only(m);
	if
	:: quorum(votes[c], ALL) -> add(granted, c); votes[c] = 0; fresh[c] = 0
	:: else
	fi;
	check()
}

inline end(c) {
	has(begun & ~over, c);
	printf("%c ends\n", (c == R -> 'R' : 'W'));
	add(over, c); votes[c] = 0; fresh[c] = 0
}

/* The Release or expiry of another reader. */
inline leave(m) {
	has(entries[m], O);
	printf("another reader leaves master %d\n", m);
#ifdef NO_OWN_ENTRY
	entries[m] = entries[m] & ~READERS
#else
	drop(entries[m], O)
#endif
}

#define outlived(m) ((entries[m] & (only(R) | only(W)) & ~over) == 0)

proctype recovery(byte m) {
	recover(m)
}

proctype master(byte m) {
	do
	:: d_step { vote(m, R) }
	:: d_step { vote(m, W) }
	:: d_step { has(voters, m) && takesReader(m); printf("another reader enters master %d\n", m); add(entries[m], O) }
	:: d_step { leave(m) }
	:: d_step { has(voters, m) && entries[m] == 0; printf("another writer takes master %d\n", m); entries[m] = only(V) }
	:: d_step { entries[m] == only(V); printf("another writer leaves master %d\n", m); entries[m] = 0 }
	:: d_step { (entries[m] & over) != 0 && !has(entries[m], NOBODY); entries[m] = entries[m] & ~over }
	:: d_step { has(entries[m], NOBODY) && outlived(m); entries[m] = 0 }
	od
}

proctype client(byte c) {
	do
	:: d_step { begin(c) }
	:: d_step { end(c) }
	od
}

/* Each option must be reached, or a pass could be vacuous. */
proctype witness() {
	do
	:: d_step { valid(R) && quorum(holding(O), ALL); reached("readers hold together") }
	:: d_step { valid(W) && has(granted, R); reached("the writer follows the reader") }
	:: d_step { valid(R) && has(granted, W); reached("the reader follows the writer") }
	:: d_step { valid(R) && holding(NOBODY) != 0; reached("nobody's key stands in for a reader") }
	od
}

init {
	atomic {
		run master(0); run master(1); run master(2);
		run recovery(0); run recovery(1); run recovery(2);
		run client(R); run client(W); run witness()
	}
}
