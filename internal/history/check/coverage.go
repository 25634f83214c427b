package check

import (
	"fmt"
	"slices"

	"github.com/redfence/redfence/internal/history"
)

// The least traffic that makes a run count.
const (
	minGrantsPerWorkload = 3
	minGrantsAmidFaults  = 10
)

// Coverage checks that the run was a test at all: it ran to its end, every fault
// fired, every workload got grants, and data was written. It finds no
// violations, only doubt.
func Coverage(h *history.History) Result {
	failed := failedFaults(h)
	r := Result{Name: "coverage", Summary: fmt.Sprintf("%d of %d faults fired", len(h.Faults)-failed, len(h.Faults))}
	if h.Run.Error != "" {
		r.doubt("the run broke off: %q", h.Run.Error)
	}
	firstFault := never
	for _, f := range h.Faults {
		if f.Error != "" {
			r.doubt("%v", f)
		} else if !f.Kind.Lasting() {
			firstFault = min(firstFault, f.Start)
		}
	}

	granted := h.Granted()
	if amid := firstAfter(granted, h.Run.Healed) - firstAfter(granted, firstFault); firstFault != never {
		r.Summary += fmt.Sprintf(", %d grants among them", max(amid, 0))
		if amid < minGrantsAmidFaults {
			r.doubt("too little traffic: at least %d are needed", minGrantsAmidFaults)
		}
	}
	if len(granted) == 0 {
		r.doubt("nothing was granted")
	}
	if !slices.ContainsFunc(h.Accesses, func(a history.Access) bool { return a.Write && a.Outcome == history.OK }) {
		r.doubt("nothing was written")
	}
	if readersNeverMet(h) {
		r.doubt("no two readers ever held a name together")
	}
	for _, workload := range starved(h) {
		r.doubt("too little traffic: %q had fewer than %d grants", workload, minGrantsPerWorkload)
	}
	return r
}

// Busy reports whether the workloads have done enough to be judged, so that a
// run on a slow machine can go on until they have.
func Busy(h *history.History) bool {
	return len(starved(h)) == 0 && !readersNeverMet(h) && (!hasSemaphore(h) || Semaphore(h).Verdict != Inconclusive)
}

// readersNeverMet reports whether there were shared leases, and each was alone.
func readersNeverMet(h *history.History) bool {
	readers := history.History{Acquires: slices.DeleteFunc(slices.Clone(h.Acquires), func(a history.Acquire) bool { return !a.Shared })}
	_, grants := readers.Grants()
	met := false
	for _, leases := range grants {
		sweep(leases, func(_ history.Acquire, valid []history.Acquire) { met = met || len(valid) > 0 })
	}
	return len(readers.Acquires) > 0 && !met
}

// starved returns the workloads with too few grants.
func starved(h *history.History) []string {
	grants := make(map[string]int)
	for _, a := range h.Acquires {
		if a.Outcome == history.OK {
			grants[a.Workload]++
		}
	}
	var few []string
	for _, workload := range h.Run.Workloads {
		if grants[workload] < minGrantsPerWorkload {
			few = append(few, workload)
		}
	}
	return few
}

func failedFaults(h *history.History) int {
	failed := 0
	for _, f := range h.Faults {
		if f.Error != "" {
			failed++
		}
	}
	return failed
}
