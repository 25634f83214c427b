package protocol

import (
	"slices"
	"strings"
	"time"

	"github.com/redfence/redfence/clock"
	"github.com/redfence/redfence/internal/wire"
)

// A holding is what the scanned voters have under one name.
type holding struct {
	key    string
	keys   []scannedKey // one for each attempt
	copied copied       // by the latest verdict
	struck bool         // since then
}

type scannedKey struct {
	value string
	on    Set
	left  time.Duration // the largest that was read
}

func (k scannedKey) attempt() string { return k.value[:wire.IDLen] }

type copied int8

const (
	noKey copied = iota
	someKeys
	nobodysKey
)

// holdings sorts the group's own keys by name. X's old keys add only their
// names, so that they get a verdict too.
func holdings(scans []*scan, scanned Set, x int, prefix string) (all []*holding) {
	type keyOf struct{ key, attempt string }
	tag, byKey, place := wire.Tag(prefix), map[string]*holding{}, map[keyOf]int{}
	for i, s := range scans {
		if !scanned.Has(i) && i != x {
			continue
		}
		for _, e := range s.entries {
			if _, ok := wire.ParseValue(e.Value); !ok || !strings.HasPrefix(e.Value, tag) {
				continue
			}
			h := byKey[e.Key]
			if h == nil {
				h = &holding{key: e.Key}
				byKey[e.Key], all = h, append(all, h)
			}
			if i == x {
				continue
			}
			found := scannedKey{value: e.Value}
			at, known := 0, len(h.keys) > 0 && h.keys[0].attempt() == found.attempt()
			if !known && len(h.keys) > 0 {
				at, known = place[keyOf{e.Key, found.attempt()}]
			}
			if !known {
				if at, h.keys = len(h.keys), append(h.keys, found); at > 0 {
					place[keyOf{e.Key, found.attempt()}] = at
				}
			}
			k := &h.keys[at]
			k.on, k.left = k.on|only(i), max(k.left, e.Left)
		}
	}
	return all
}

// verdict is catch-up's step 4. A key qualifies if it may stand on a majority:
// on the scanned voters that hold its attempt, on those that hold nobody's key,
// and on all masters that were not scanned.
func (c *Client) verdict(h *holding, unscanned int) wire.Verdict {
	var nobodys Set
	for _, k := range h.keys {
		if k.attempt() == c.nobody.Attempt {
			nobodys = k.on
		}
	}
	v, exclusive := wire.Verdict{Key: h.key}, false
	var longest time.Duration
	for _, k := range h.keys {
		if k.on != 0 && (k.on|nobodys).Len()+unscanned >= c.majority {
			left := clock.Outlast(k.left, c.DriftFactor)
			v.Holders, longest = append(v.Holders, wire.Entry{Value: k.value, Left: left}), max(longest, left)
			exclusive = exclusive || !wire.IsReader(k.value)
		}
	}
	switch h.struck = false; {
	case len(v.Holders) == 0:
		h.copied = noKey
	// Only readers can share. With either of two others, its release would free X for the wrong one.
	case len(v.Holders) > 1 && exclusive || v.Holders[0].Value == c.nobody.String():
		h.copied, v.Holders = nobodysKey, []wire.Entry{{Value: c.nobody.String(), Left: longest}}
	default:
		h.copied = someKeys
	}
	return v
}

// strike takes a voter from the keys that it no longer has. It never adds one.
func strike(names []*holding, voter int, now []wire.Entry) {
	type keyOf struct{ key, attempt string }
	still := make(map[keyOf]bool, len(now))
	for _, e := range now {
		still[keyOf{e.Key, e.Value[:min(len(e.Value), wire.IDLen)]}] = true
	}
	for _, h := range names {
		for i, k := range h.keys {
			if k.on.Has(voter) && !still[keyOf{h.key, k.attempt()}] {
				h.keys[i].on, h.struck = k.on&^only(voter), true
			}
		}
		h.keys = slices.DeleteFunc(h.keys, func(k scannedKey) bool { return k.on == 0 })
	}
}
