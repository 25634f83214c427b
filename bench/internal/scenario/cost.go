package scenario

import (
	"context"
	"os"
	"runtime"

	"github.com/shirou/gopsutil/v4/process"

	"github.com/redfence/redfence/bench/internal/result"
	"github.com/redfence/redfence/bench/internal/rig"
)

// A meter is a reading of all that a peer has used so far.
type meter struct {
	cpu, allocated float64
	servers        rig.Usage
	serversErr     error // the user's masters may deny INFO
}

func (t *trial) meter(ctx context.Context) (m meter, err error) {
	m.servers, m.serversErr = t.rig.Usage(ctx, t.peer.Sends)
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	m.allocated = float64(stats.TotalAlloc)
	m.cpu, err = cpuSeconds()
	return m, err
}

// perGrant adds to f what each grant cost since an earlier reading.
func (m meter) perGrant(f result.Figures, from meter, grants float64) {
	if grants == 0 {
		return
	}
	f[result.ClientCPU] = (m.cpu - from.cpu) * 1e6 / grants
	f[result.Allocated] = (m.allocated - from.allocated) / grants
	if m.serversErr != nil || from.serversErr != nil {
		return
	}
	f[result.Calls] = (m.servers.Calls - from.servers.Calls) / grants
	f[result.ServerCPU] = (m.servers.CPU - from.servers.CPU) * 1e6 / grants
	if m.servers.Commands > 0 {
		f[result.Commands] = (m.servers.Commands - from.servers.Commands) / grants
	}
}

func cpuSeconds() (float64, error) {
	times, err := (&process.Process{Pid: int32(os.Getpid())}).Times()
	if err != nil {
		return 0, err
	}
	return times.User + times.System, nil
}

// liveBytes returns the heap and the stacks that survive a collection.
func liveBytes() float64 {
	runtime.GC()
	runtime.GC() // a sync.Pool lets go at the second
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc + stats.StackInuse)
}
