/* Shared by the models. */

/* Sets of up to five masters, or of attempts, as bit masks. */

#define only(i)          (1 << (i))
#define has(s, i)        (((s) & only(i)) != 0)
#define add(s, i)        s = s | only(i)
#define drop(s, i)       s = s & ~only(i)
#define count(s)         (has(s, 0) + has(s, 1) + has(s, 2) + has(s, 3) + has(s, 4))
#define quorum(s, all)   (2 * count((s) & (all)) > count(all))
#define blocking(n, all) (2 * (n) >= count(all))

#define max(a, b) ((a) > (b) -> (a) : (b))
#define less(span) span = ((span) > 0 -> (span) - 1 : 0)

/* Says once, during the search, that a witness was reached. Changes no state. */
#define reached(what) c_code { static int said; if (!said) puts("reached: " what); said = 1; }

/* Checks a property. A control names the one that it has to break, and the rest are ignored. */
#ifdef ONLY
#define require(property) assert(ONLY)
#else
#define require(property) assert(property)
#endif
