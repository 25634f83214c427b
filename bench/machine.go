package main

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"runtime/debug"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/shirou/gopsutil/v4/cpu"
	"github.com/shirou/gopsutil/v4/mem"

	"github.com/redfence/redfence/bench/internal/report"
	"github.com/redfence/redfence/bench/internal/result"
	"github.com/redfence/redfence/internal/testkit/testbed"
)

// describeMachine leaves out what the system does not tell.
func describeMachine() string {
	parts := []string{runtime.GOOS + "/" + runtime.GOARCH, fmt.Sprint(runtime.NumCPU(), " cores")}
	if info, err := cpu.Info(); err == nil && len(info) > 0 {
		parts = append(parts, info[0].ModelName)
	}
	if memory, err := mem.VirtualMemory(); err == nil {
		parts = append(parts, humanize.IBytes(memory.Total))
	}
	if ms, err := timeFsync(); err == nil {
		parts = append(parts, report.Number(ms)+" ms for an fsync")
	}
	return strings.Join(parts, ", ")
}

// timeFsync measures the disk that etcd and the synced masters write to.
func timeFsync() (ms float64, _ error) {
	f, err := os.CreateTemp("", "redfence-fsync-")
	if err != nil {
		return 0, err
	}
	defer func() { _, _ = f.Close(), os.Remove(f.Name()) }()
	var times []float64
	for range 21 {
		if _, err := f.WriteString("x"); err != nil {
			return 0, err
		}
		began := time.Now()
		if err := f.Sync(); err != nil {
			return 0, err
		}
		times = append(times, time.Since(began).Seconds()*1000)
	}
	return result.Median(times), nil
}

func describeSoftware(ownServers bool) string {
	parts := []string{runtime.Version()}
	if ownServers {
		server, _ := testbed.FindBinary()
		for _, program := range []string{server, "etcd"} {
			output, _ := exec.Command(program, "--version").Output()
			if m := regexp.MustCompile(`^(\w+).*?(\d+\.\d+\.\d+)`).FindSubmatch(output); m != nil {
				parts = append(parts, fmt.Sprintf("%s %s", m[1], m[2]))
			}
		}
	}
	libraries := map[string]string{
		"github.com/redis/go-redis/v9": "go-redis", "github.com/go-redsync/redsync/v4": "redsync",
		"github.com/bsm/redislock": "redislock", "github.com/redis/rueidis": "rueidis", "go.etcd.io/etcd/client/v3": "etcd client",
	}
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, module := range build.Deps {
			if name, ok := libraries[module.Path]; ok {
				parts = append(parts, name+" "+module.Version)
			}
		}
	}
	return strings.Join(parts, ", ")
}
