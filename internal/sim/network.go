package sim

import "time"

// weather is what the network does to each message.
type weather struct {
	loss, delay, repeat float64       // chances
	longest             time.Duration // of a delay
}

func (p *plan) newWeather(d dice, harshness float64) weather {
	return weather{
		loss: harshness * pick(d, 0, 0.3, 1), delay: harshness * pick(d, 0, 1, 2.0), repeat: harshness * pick(d, 0, 1, 3.0),
		longest: pick(d, p.timeout, p.maxTTL, 2*p.maxTTL),
	}
}

type network struct {
	weather     weather
	cuts        []*barrier
	lastArrival time.Duration // of any message that is late
	spare       []*flight
}

// A direction is the way that a message goes, seen from its client.
type direction uint8

const (
	outbound direction = 1 << iota
	inbound
)

// A barrier stops messages between some clients and some masters.
type barrier struct {
	clients, servers uint64 // sets; clients count modulo 64
	ways             direction
	until            time.Duration
	keeps            bool // they arrive when it is gone, as TCP sends them again
}

// travel returns how long a message takes.
func (w *world) travel(l *link, way direction) (delay time.Duration, arrives bool) {
	n := &w.network
	delay = w.between(w.latency/4, w.latency*7/4)
	if w.chance(n.weather.loss) {
		return 0, false
	}
	if w.chance(n.weather.delay) {
		delay = w.lateness()
	}
	for _, b := range n.cuts {
		if b.ways&way != 0 && b.servers>>l.server.index&1 != 0 && b.clients>>(l.client.index%64)&1 != 0 {
			if !b.keeps {
				return 0, false
			}
			delay += b.until - w.now
			n.lastArrival = max(n.lastArrival, w.now+delay)
		}
	}
	return delay, true
}

func (w *world) lateness() time.Duration {
	n := &w.network
	delay := w.spread(2*w.latency, n.weather.longest)
	n.lastArrival = max(n.lastArrival, w.now+delay)
	return delay
}
