package result

// A Metric names a figure and its unit.
type Metric string

// The metrics. A cycle is an acquire and its release, without the hold between them.
const (
	Cycles       Metric = "cycles_per_s"
	AcquireP50   Metric = "acquire_p50_ms"
	AcquireP99   Metric = "acquire_p99_ms"
	AcquireWorst Metric = "acquire_worst_ms"
	CycleP50     Metric = "cycle_p50_ms"
	CycleP99     Metric = "cycle_p99_ms"
	CycleWorst   Metric = "cycle_worst_ms"
	HealthyP99   Metric = "healthy_cycle_p99_ms"
	UsualCycles  Metric = "usual_cycles_per_s"
	Failed       Metric = "failed_calls"
	Gap          Metric = "longest_gap_ms"
	TwoHolders   Metric = "two_holders"
	Jain         Metric = "jain_index"

	Calls     Metric = "calls_per_grant"
	Commands  Metric = "commands_per_grant"
	ClientCPU Metric = "client_cpu_us_per_grant"
	ServerCPU Metric = "server_cpu_us_per_grant"
	Allocated Metric = "allocated_bytes_per_grant"
	Memory    Metric = "client_memory_kib"

	RoundTrip    Metric = "bare_round_trip_ms"
	RoundTrips   Metric = "round_trips_per_acquire"
	HandOverP50  Metric = "hand_over_p50_ms"
	HandOverP99  Metric = "hand_over_p99_ms"
	OneRound     Metric = "one_round_percent"
	CatchUp      Metric = "catch_up_ms"
	CommandRate  Metric = "commands_per_s_on_each_master"
	Replacement  Metric = "next_holder_ms"
	FirstLock    Metric = "first_lock_ms"
	LastLock     Metric = "last_lock_ms"
	Leases       Metric = "leases"
	HeldFor      Metric = "held_s"
	Lost         Metric = "lost_leases"
	LeaseBytes   Metric = "bytes_per_lease"
	Goroutines   Metric = "goroutines_p50"
	GoroutineMax Metric = "goroutines_peak"
	HoldingCPU   Metric = "client_cpu_percent"
	ServingCPU   Metric = "server_cpu_percent"
)

var titles = map[Metric]string{
	Cycles: "Cycles/s", AcquireP50: "Acquire p50, ms", AcquireP99: "Acquire p99, ms", AcquireWorst: "Worst acquire, ms",
	CycleP50: "p50, ms", CycleP99: "p99, ms", CycleWorst: "Worst, ms", HealthyP99: "Healthy p99, ms",
	UsualCycles: "Usual cycles/s", Failed: "Failed calls", Gap: "Longest gap, ms", TwoHolders: "Two holders", Jain: "Jain index",
	Calls: "Calls a grant", Commands: "Commands a grant", ClientCPU: "Client µs a grant", ServerCPU: "Server µs a grant",
	Allocated: "Bytes allocated a grant", Memory: "Memory, KiB",
	RoundTrip: "Bare round trip, ms", RoundTrips: "Round trips an acquire",
	HandOverP50: "Hand-over p50, ms", HandOverP99: "Hand-over p99, ms", OneRound: "One round, %",
	CatchUp: "Votes again after, ms", CommandRate: "Commands/s on each master",
	Replacement: "Next holder after, ms", FirstLock: "First lock, ms", LastLock: "Last lock, ms",
	Leases: "Leases", HeldFor: "Held for, s", Lost: "Lost", LeaseBytes: "Bytes a lease",
	Goroutines: "Goroutines, median", GoroutineMax: "Goroutines, peak",
	HoldingCPU: "Client CPU, % of a core", ServingCPU: "Server CPU, % of a core",
}

// Title returns the metric's heading in a table.
func (m Metric) Title() string { return titles[m] }

// HigherIsBetter tells the metric's direction.
func (m Metric) HigherIsBetter() bool {
	return m == Cycles || m == UsualCycles || m == Jain || m == OneRound
}
