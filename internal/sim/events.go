package sim

import "time"

// An event is something that will happen. One of a client waits while that is
// paused, and is dropped once it is dead.
type event struct {
	at     time.Duration
	order  int // among those at the same time
	client *client
	do     func()
}

func (e *event) before(other *event) bool {
	return e.at < other.at || e.at == other.at && e.order < other.order
}

// events is a heap. container/heap would allocate for each event.
type events struct {
	heap   []event
	pushed int
}

func (q *events) push(e event) {
	q.pushed++
	e.order = q.pushed
	i := len(q.heap)
	q.heap = append(q.heap, e)
	for ; i > 0 && e.before(&q.heap[(i-1)/2]); i = (i - 1) / 2 {
		q.heap[i] = q.heap[(i-1)/2]
	}
	q.heap[i] = e
}

func (q *events) pop() event {
	n := len(q.heap) - 1
	first, last := q.heap[0], q.heap[n]
	i := 0
	for child := 1; child < n; child = 2*i + 1 {
		if child+1 < n && q.heap[child+1].before(&q.heap[child]) {
			child++
		}
		if !q.heap[child].before(&last) {
			break
		}
		q.heap[i], i = q.heap[child], child
	}
	q.heap[i] = last
	q.heap = q.heap[:n]
	return first
}
