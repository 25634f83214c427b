package report

import (
	_ "embed"
	"html/template"
	"io"
	"slices"

	"github.com/redfence/redfence/internal/history"
	"github.com/redfence/redfence/internal/history/check"
)

//go:embed report.html
var source string

var page = template.Must(template.New("report").Funcs(template.FuncMap{"few": few}).Parse(source))

const maxLines = 10_000 // of a list

// HTML writes a page that needs no other file and runs no script.
func HTML(w io.Writer, h *history.History, results []check.Result) error {
	stale := slices.DeleteFunc(slices.Clone(h.Accesses), func(a history.Access) bool { return !a.Write || a.Outcome != history.Refused })
	return page.Execute(w, struct {
		*history.History
		Totals  totals
		Results []check.Result
		Charts  []*chart
		Stale   []history.Access
		Faults  []history.Fault
	}{h, total(h, results), results, []*chart{timeline(h, results, stale), grants(h), latency(h)}, sample(stale, maxLines), sample(h.Faults, maxLines)})
}
