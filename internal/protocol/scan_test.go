package protocol

import (
	"math/rand/v2"
	"testing"

	"github.com/redfence/redfence/internal/wire"
)

func TestScanEndsOnAMasterThatRepeatsItsPage(t *testing.T) {
	c := NewClient(Config{Addrs: []string{"a"}, Random: rand.New(rand.NewPCG(1, 2))})
	s := &scan{op: op{c: c}, then: func() {}}
	s.read(wire.FirstPage)
	for i := 0; i < len(c.Out.Sends) && i < 10; i++ {
		page := wire.Reply{Status: wire.Page, Detail: &wire.Detail{Value: "17"}}
		c.Answer(0, []wire.Answer{{Request: c.Out.Sends[i].Request, Reply: page}})
	}
	if over, err := s.Result(); !over || err == nil {
		t.Fatalf("after %d pages: over is %v, with %v", len(c.Out.Sends), over, err)
	}
}
