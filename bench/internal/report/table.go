// Package report turns a run into Markdown, JSON and charts, and judges it by the targets.
package report

import (
	"fmt"
	"io"
	"math"
	"strings"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
)

// writeTable writes a Markdown table whose columns line up in a terminal too.
// The first row is the heading. Columns from numeric on are aligned right.
func writeTable(w io.Writer, rows [][]string, numeric int) {
	const longest = 60 // a longer cell is prose, and does not widen its column
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(3, widths[i], min(longest, utf8.RuneCountInString(cell)))
		}
	}
	rule := make([]string, len(widths))
	for i, width := range widths {
		rule[i] = strings.Repeat("-", width)
		if i >= numeric {
			rule[i] = rule[i][1:] + ":"
		} else {
			widths[i] = -width
		}
	}
	for _, row := range append([][]string{rows[0], rule}, rows[1:]...) {
		for i, cell := range row {
			fmt.Fprintf(w, "| %*s ", widths[i], cell)
		}
		fmt.Fprintln(w, "|")
	}
	fmt.Fprintln(w)
}

// Number formats a figure with three digits, or all of those before the point.
func Number(v float64) string {
	if math.Abs(v) >= 100 {
		return humanize.Comma(int64(math.Round(v)))
	}
	return fmt.Sprintf("%.3g", v)
}

func cell(v float64, measured bool) string {
	if !measured {
		return "–"
	}
	return Number(v)
}
