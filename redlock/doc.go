// Package redlock takes locks on a majority of independent Redis masters, and
// gives every holder a fencing token.
//
// A [Client] grants a [Lease]. The lease says how long it is valid, and its
// context ends before that time does. A process can be paused at any moment,
// so pass the lease's token to storage that checks it (package fencing).
//
// # Guarantees
//
// Tokens of one name are unique and rise from holder to holder. While no
// master loses its data, that rests on no clock and no timing.
//
// No two leases on one name are valid at once, even if masters lose their
// data, and tokens still rise. That assumes that clocks run within the drift
// factor and do not step, that masters evict no keys, and that all clients
// share one list of masters and one max TTL. A master that restarts votes again
// once a client has copied the live leases to it. If most restart at once, they
// sit out for the max TTL. A group in which no reachable master remembers any
// grant looks new: see [WithStrictColdStart].
//
// Readers are the exception: those who take a name [WithShared] hold it together,
// and two of them may have the same token. Both guarantees hold between a reader
// and a writer.
//
// # Limits
//
// A name or owner label has at most 1 KiB, a set at most 1,000 names, a
// semaphore at most 1,000 permits, a name at most 16,384 readers, and a group at
// most 15 masters. Names that start with "redfence:" are reserved.
package redlock
