package report

import (
	"fmt"
	"math"
	"time"

	"github.com/redfence/redfence/internal/history"
)

// All charts share one time axis, so that they can be read against each other.
const (
	left  = 130.0
	right = 1150.0
)

// A chart is shapes for the template to draw, each with a CSS class.
type chart struct {
	Title  string
	Legend []label
	Height float64 // without the time axis
	Boxes  []box
	Dots   []dot
	Labels []label
	end    time.Duration
}

type (
	box struct {
		X, Y, Width, Height float64
		Class, Tip          string
	}
	dot struct {
		X, Y, Radius float64
		Class, Tip   string
	}
	label struct {
		X, Y        float64
		Class, Text string
	}
)

func newChart(h *history.History, title string, height float64) *chart {
	c := &chart{Title: title, Height: height, end: max(h.Run.End, time.Second)}
	step := time.Duration(roundUp(c.end.Seconds()/20) * float64(time.Second))
	for t := time.Duration(0); t <= c.end; t += step {
		c.Boxes = append(c.Boxes, box{X: c.x(t), Width: 1, Height: height + 4, Class: "grid"})
		c.Labels = append(c.Labels, label{c.x(t), height + 17, "time", fmt.Sprintf("%.4g s", t.Seconds())})
	}
	return c
}

// ViewHeight leaves room for the time axis.
func (c *chart) ViewHeight() float64 { return c.Height + 32 }

func (c *chart) x(t time.Duration) float64 {
	return tenths(left + (right-left)*float64(min(t, c.end))/float64(c.end))
}

// span draws a stretch of time, wide enough to be seen.
func (c *chart) span(s history.Span, y, height, leastWidth float64, class, tip string) {
	width := max(leastWidth, c.x(s.End)-c.x(s.Start))
	c.Boxes = append(c.Boxes, box{c.x(s.Start), tenths(y), tenths(width), tenths(height), class, tip})
}

// level draws a line across, with its name on the left.
func (c *chart) level(y float64, name string) {
	c.Boxes = append(c.Boxes, box{X: left, Y: tenths(y), Width: right - left, Height: 1, Class: "grid"})
	c.name(y, name)
}

func (c *chart) name(y float64, text string) {
	c.Labels = append(c.Labels, label{left - 8, tenths(y + 4), "name", text})
}

func (c *chart) explain(class, text string) {
	c.Legend = append(c.Legend, label{Class: class, Text: text})
}

// shade puts the faults behind a chart.
func (c *chart) shade(h *history.History) {
	for _, f := range sample(h.Faults, maxMarks) {
		if !f.Kind.Lasting() {
			c.span(f.Span, 0, c.Height, 3, "shade "+faultClass(f.Kind), f.String())
		}
	}
}

func faultClass(kind history.FaultKind) string {
	switch {
	case kind.LosesState():
		return "loss"
	case kind.BreaksClocks() || kind.Lasting():
		return "clock"
	case kind == history.Partition || kind == history.Latency || kind == history.LostReplies || kind == history.ForgottenFlows:
		return "network"
	case kind == history.PauseClient || kind == history.KillClient:
		return "client"
	default:
		return "master"
	}
}

// roundUp returns the next of 1, 2 or 5 times a power of ten.
func roundUp(v float64) float64 {
	power := math.Pow(10, math.Floor(math.Log10(v)))
	for _, digit := range []float64{1, 2, 5} {
		if v <= digit*power {
			return digit * power
		}
	}
	return 10 * power
}

func tenths(v float64) float64 { return math.Round(v*10) / 10 }
