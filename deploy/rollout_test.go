package deploy

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// The load: one lease that outlives every master, and two loops that contend
// for another. Each ends when /shared/stop appears, and fails if a lease is lost.
const (
	holder = `exec redfence run --ttl 15s long -- sh -c 'echo >/shared/held; until [ -e /shared/stop ]; do sleep 0.2; done'`
	worker = `until [ -e /shared/stop ]; do redfence run -w 60 short -- sh -c 'echo $REDFENCE_TOKEN >>/shared/tokens' || exit; sleep 0.2; done`
)

// The update here is faster than a cluster's: it leaves out minReadySeconds, and probes without a pause.
func TestARollingUpdateUnderLoadLosesNoLease(t *testing.T) {
	t.Parallel()
	k := newKubelet(t)
	master, job := k.masters.Spec.Template.Spec, k.job.Spec.JobTemplate.Spec.Template.Spec
	for _, pod := range k.podNames() {
		k.start(pod, master)
	}
	k.awaitReady(k.podNames()[0])
	k.start("monitor", k.monitor.Spec.Template.Spec)
	eventually(t, func() error { // the manual's way past a new group's wait
		_, err := k.exec("monitor", "sh", "-c", "redfence admit --force && redfence ready")
		return err
	})

	shared := k.emptyDir()
	load := map[string]string{"holder": holder, "worker-1": worker, "worker-2": worker}
	for name, script := range load {
		pod := job.DeepCopy()
		pod.Containers[0].Command, pod.Containers[0].Args = []string{"sh", "-c", script}, nil
		k.start(name, *pod, "-v", shared+":/shared")
	}
	tokens := func() []string {
		text, _ := os.ReadFile(filepath.Join(shared, "tokens"))
		return strings.Fields(string(text))
	}
	eventually(t, func() error {
		_, err := os.Stat(filepath.Join(shared, "held"))
		return err
	})

	for _, pod := range slices.Backward(k.podNames()) {
		before := len(tokens())
		k.remove(pod)
		k.start(pod, master)
		k.awaitReady(pod)
		const standing = `return {redis.call('HGET', KEYS[1], 'size'), redis.call('HEXISTS', KEYS[1], 'since')}`
		got, err := k.exec(pod, "redis-cli", "--no-auth-warning", "-a", password, "eval", standing, "1", "redfence:state")
		if err != nil || got != "5\n0" {
			t.Fatalf("%s is ready, and its size and sit-out are %q: %v", pod, got, err)
		}
		eventually(t, func() error {
			if len(tokens()) == before {
				return fmt.Errorf("no grant since %s was deleted", pod)
			}
			return nil
		})
	}

	if got, err := k.exec("monitor", "redfence", "status", "long"); err != nil || !strings.Contains(got, "is held by") {
		t.Errorf("the long lease is gone: %v\n%s", err, got)
	}
	must(t, os.WriteFile(filepath.Join(shared, "stop"), nil, 0o644))
	for name := range load {
		k.finish(name)
	}
	if all := tokens(); !slices.IsSorted(all) || len(slices.Compact(slices.Clone(all))) != len(all) {
		t.Errorf("the tokens do not rise: %v", all)
	}
	t.Logf("%d grants", len(tokens()))

	k.start("job", job)
	if log := k.finish("job"); !strings.HasPrefix(log, "token 1") {
		t.Errorf("the CronJob said %q", log)
	}
	address := k.docker("inspect", "-f", "{{range .NetworkSettings.Networks}}{{.IPAddress}}{{end}}", k.id("monitor"))
	eventually(t, func() error {
		_, err := get(fmt.Sprintf("http://%s:%d/ready", address, k.monitorService.Spec.Ports[0].Port))
		return err
	})
	k.remove("monitor")
}
