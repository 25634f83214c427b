package fencing

// An Access is a way to use a resource.
type Access int

const (
	// Exclusive is any use by the only holder of a lock, a read as well.
	Exclusive Access = iota
	// Shared is a read by one of several holders of a shared lock.
	Shared
)

// A Fence is what a guard keeps for one resource. The zero value is the fence of
// a resource that nobody has used. Written is never above Highest.
type Fence struct {
	Highest Token // the highest token of any access
	Written Token // the highest token of an exclusive access
}

// Admit applies the fencing rule, and returns the fence to record in the same
// atomic step as the access. An exclusive access is stale below Highest. A shared
// one is stale only below Written, so readers do not refuse one another.
//
// With an error it returns f as it is.
func (f Fence) Admit(resource string, token Token, access Access) (Fence, error) {
	least, next := f.Highest, Fence{Highest: token, Written: token}
	if access == Shared {
		least, next = f.Written, Fence{Highest: max(f.Highest, token), Written: f.Written}
	}
	if err := Check(resource, token, least); err != nil {
		return f, err
	}
	return next, nil
}
