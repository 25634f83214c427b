/*
 * Three masters that restart and catch up, one catch-up at a time. With three,
 * both others are scanned and every key qualifies. catchup.pml has the full rules.
 *
 * The including model defines mature, the masters that may be scanned, and the
 * inlines check(), lose(m), read(y), put(x) and discard(), which drops what was read.
 */

#define ALL  7
#define NONE 3

byte out;           /* masters that sit out */
byte fresh[2];      /* for two rounds: masters whose mark is the one heard before */
byte target = NONE; /* the master that is being caught up */
byte fenced, scanned;
byte losses;

#define voters (ALL & ~out)

inline markChanges(m) {
	drop(fresh[0], m); drop(fresh[1], m)
}

inline endCatchUp() {
	target = NONE; fenced = 0; scanned = 0;
	discard()
}

inline restart(m) {
#ifdef LOSSES
	losses < LOSSES; losses++;
#endif
	printf("master %d restarts\n", m);
	add(out, m);
	markChanges(m);
	lose(m);
	if :: target == m -> endCatchUp() :: else fi
}

inline fence(x, y) {
	has(out, x) && (target == NONE || target == x) && has(voters & ~fenced, y);
	printf("master %d is fenced for master %d\n", y, x);
	target = x;
	add(fenced, y);
	markChanges(y)
}

inline scan(y) {
	has(fenced & voters & mature & ~scanned, y);
	printf("master %d is scanned\n", y);
	add(scanned, y);
	read(y)
}

inline admit(x) {
	target == x && count(scanned) == 2;
	printf("master %d gets its Puts and is admitted\n", x);
	put(x);
	drop(out, x);
	endCatchUp()
}

inline recover(m) {
	do
	:: d_step { restart(m) }
	:: d_step { fence(m, (m + 1) % 3) }
	:: d_step { fence(m, (m + 2) % 3) }
	:: d_step { scan(m) }
	:: d_step { admit(m); check() }
	od
}
