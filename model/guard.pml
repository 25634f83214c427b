/*
 * A guard with shared reads. HOLDERS clients held a name in turn, each as a reader
 * or a writer, with any tokens that the lock allows. Their operations arrive in
 * any order. Guards of release 1 use the same fence, and know only H.
 */

#include "common.pml"

#ifndef HOLDERS
#define HOLDERS 4
#endif

byte token[HOLDERS];
byte writers;  /* the holders that are */
byte accepted; /* holders with an operation that the guard let through */

byte H;    /* the highest token of all */
byte W;    /* the highest that wrote, when the last shared read was accepted */
byte seen; /* H after that read; any other H comes from a write */
bool ok;   /* the verdict on an operation; false between steps */
bool Fenced = true, Shared = true;

#ifdef NO_SEEN /* W is a field of its own, which only a new guard's writes raise */
#define written W
#else
#define written (seen == H -> W : H)
#endif

/* Whether a later holder that conflicts with c has been let through. */
#define overtaken(c) ((accepted & (has(writers, c) -> 255 : writers)) >> (c + 1) != 0)

inline judge(c) {
	printf("holder %d, token %d, writer %d: accepted %d\n", c, token[c], has(writers, c), ok);
	Fenced = !ok || !overtaken(c);
	Shared = ok || overtaken(c);
	require(Fenced); require(Shared);
	accepted = accepted | ok << c
}

#if defined(NO_READ_CHECK)
#define mayRead(t) true
#elif defined(READ_NEEDS_H)
#define mayRead(t) (t >= H)
#else
#define mayRead(t) (t >= written)
#endif

#ifdef WRITE_NEEDS_W
#define mayWrite(t) (t >= written)
#else
#define mayWrite(t) (t >= H)
#endif

inline read(c) {
	!has(writers, c);
	ok = mayRead(token[c]);
	judge(c);
	if
	:: ok ->
		W = written;
#ifndef NO_READ_RAISES
		H = max(H, token[c]);
#endif
		seen = H
	:: else
	fi;
	ok = false
}

inline write(c, old) {
	has(writers, c);
	ok = mayWrite(token[c]);
	judge(c);
	if
	:: ok -> H = token[c]; W = (old -> W : H)
	:: else
	fi;
	ok = false
}

proctype holder(byte c) {
	do
	:: d_step { read(c) }
	:: d_step { write(c, false) }
	:: d_step { write(c, true) }
	od
}

/* Each option must be reached, or a pass could be vacuous. */
proctype witness() {
	do
	:: d_step { accepted == 3 && writers == 0 && token[0] > token[1]; reached("readers with unequal tokens both read") }
	:: d_step { accepted == only(HOLDERS) - 1 && writers == 5; reached("readers and writers take turns") }
	od
}

init {
	byte c, top, last; /* the highest token so far, and the last writer's */
	atomic {
		for (c : 0 .. HOLDERS - 1) {
			if
			:: add(writers, c); top++; last = top; token[c] = top
			:: token[c] = last + 1
			:: token[c] = last + 2
			fi;
			top = max(top, token[c]);
			run holder(c)
		}
		run witness()
	}
}
