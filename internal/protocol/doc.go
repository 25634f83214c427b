// Package protocol holds every rule that a client follows, once. It is
// docs/protocol.md as code:
//
//	attempt.go    Acquire, steps 1 to 4
//	extend.go     Extend
//	release.go    Release
//	catchup.go    catch-up, steps 1 to 6, with verdict.go
//	handover.go   Detach and Adopt
//	upgrade.go    from format 1 to format 2
//	rejoin.go     sitting out and rejoining
//	regroup.go    changing the group
//	lease.go      a grant's validity and renewal
//	acquire.go    one call for a lock, with wait.go, line.go and permits.go
//	round.go      the one way to gather answers
//
// It has no I/O, goroutine, lock, clock or random source. Its owner tells a
// [Client] the time with [Client.At] and then one event: a caller starts or
// gives up an operation, a master answers, or a timer is due. The owner then
// carries out the client's [Output]. Each operation is a small state machine,
// whose steps are methods: each one ends by naming the step that comes next.
package protocol
