package report

import (
	"bytes"
	"image/color"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"

	"github.com/redfence/redfence/bench/internal/peer"
	"github.com/redfence/redfence/bench/internal/result"
	"github.com/redfence/redfence/bench/internal/scenario"
)

// A chart is a grid of panels, two across.
type chart struct {
	file, about string
	panels      []panel
}

// A panel has a bar for each peer.
type panel struct {
	scenario string
	metric   result.Metric
	unit     string
}

// charts returns those for which the run has figures.
func charts(run *result.Run) []chart {
	const cycles = "acquire-and-release cycles a second"
	all := []chart{
		{"bench-throughput.png", "Cycles a second with 1, 16, 64 and 256 callers", []panel{
			{scenario.Callers(1), result.Cycles, cycles},
			{scenario.Callers(16), result.Cycles, cycles},
			{scenario.Callers(64), result.Cycles, cycles},
			{scenario.Callers(256), result.Cycles, cycles},
		}},
		{"bench-faults.png", "Frozen, dead and restarting masters", []panel{
			{scenario.Frozen, result.Cycles, cycles},
			{scenario.Dead, result.Cycles, cycles},
			{scenario.EmptyRestart, result.TwoHolders, "times that two held the lock"},
			{scenario.RollingRestart, result.Gap, "longest gap without a grant, ms"},
		}},
		{"bench-waiting.png", "Waiting for a lock that is held", []panel{
			{scenario.Contended, result.Cycles, "grants a second"},
			{scenario.Contended, result.AcquireP99, "p99 wait, ms"},
			{scenario.Contended, result.Jain, "fairness, as the Jain index"},
			{scenario.HandOver, result.HandOverP50, "median hand-over, ms"},
		}},
	}
	for i := range all {
		all[i].panels = slices.DeleteFunc(all[i].panels, func(p panel) bool { return len(p.bars(run)) == 0 })
	}
	return slices.DeleteFunc(all, func(c chart) bool { return len(c.panels) == 0 })
}

type bar struct {
	peer  string
	value float64
}

// bars returns the panel's bars from the bottom up.
func (p panel) bars(run *result.Run) (bars []bar) {
	for _, each := range slices.Backward(peer.All()) {
		if v, ok := run.Figure(series(p.scenario, each.Name, p.metric)); ok {
			bars = append(bars, bar{each.Name, v})
		}
	}
	return bars
}

func (c chart) png(run *result.Run) ([]byte, error) {
	const width, height, gap = 5 * vg.Inch, 2.7 * vg.Inch, vg.Inch / 5
	cols, rows := min(2, len(c.panels)), (len(c.panels)+1)/2
	image := vgimg.NewWith(vgimg.UseWH(width*vg.Length(cols), height*vg.Length(rows)), vgimg.UseDPI(144))
	tiles := draw.Tiles{Rows: rows, Cols: cols, PadX: gap, PadY: gap, PadTop: gap / 2, PadBottom: gap / 2, PadLeft: gap / 2, PadRight: gap / 2}
	for i, p := range c.panels {
		drawn, err := p.plot(run)
		if err != nil {
			return nil, err
		}
		drawn.Draw(tiles.At(draw.New(image), i%cols, i/cols))
	}
	var out bytes.Buffer
	_, err := vgimg.PngCanvas{Canvas: image}.WriteTo(&out)
	return out.Bytes(), err
}

func (p panel) plot(run *result.Run) (*plot.Plot, error) {
	sans := font.Font{Typeface: "Liberation", Variant: "Sans", Size: 10}
	better := "less is better"
	if p.metric.HigherIsBetter() {
		better = "more is better"
	}
	scenarios := scenario.All()
	title := scenarios[slices.IndexFunc(scenarios, func(s scenario.Scenario) bool { return s.Name == p.scenario })].Title

	out := plot.New()
	out.Title.Text, out.Title.Padding = title+"\n"+p.unit+" ("+better+")", 8
	out.Title.TextStyle.Font, out.Y.Tick.Label.Font = font.From(sans, 11), sans
	var names []string
	var values plotter.XYLabels
	for i, b := range p.bars(run) {
		shape, err := plotter.NewBarChart(plotter.Values{b.value}, 12)
		if err != nil {
			return nil, err
		}
		shape.Horizontal, shape.XMin, shape.Color, shape.LineStyle.Width = true, float64(i), colour(b.peer), 0
		out.Add(shape)
		names = append(names, label(b.peer))
		values.XYs, values.Labels = append(values.XYs, plotter.XY{X: b.value, Y: float64(i)}), append(values.Labels, Number(b.value))
	}
	labels, err := plotter.NewLabels(values)
	if err != nil {
		return nil, err
	}
	labels.Offset = vg.Point{X: 4, Y: 2}
	for i := range labels.TextStyle {
		labels.TextStyle[i].Font, labels.TextStyle[i].YAlign = sans, draw.YCenter
	}
	out.Add(labels)
	out.NominalY(names...)
	out.HideX()
	out.X.Min, out.X.Max = 0, max(out.X.Max*1.05, 1e-9) // bars start at zero, even if all are zero
	out.Y.Min, out.Y.Max = -0.3, float64(len(names))-0.7
	return out, nil
}

// colour is blue for ours, dark for other quorum locks, and pale for what does less.
func colour(name string) color.Color {
	switch name {
	case peer.Redfence:
		return color.RGBA{0x1f, 0x6f, 0xd0, 0xff}
	case peer.RedfenceFsync:
		return color.RGBA{0x7f, 0xb0, 0xe8, 0xff}
	case peer.Redislock, peer.Rueidislock, peer.Ceiling:
		return color.Gray{0xcc}
	default:
		return color.Gray{0x66}
	}
}
