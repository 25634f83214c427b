package deploy

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	core "k8s.io/api/core/v1"

	"github.com/redfence/redfence/internal/testkit/testbed/container"
)

// A kubelet runs the manifests' pods as Docker containers, on a network with no
// way out. An image of this machine's programs stands in for Redis's and Alpine's.
type kubelet struct {
	*testing.T
	*manifests
	name        string // of the network, and the start of each container's
	base, image string
}

func newKubelet(t *testing.T) *kubelet {
	engine, err := container.Open(t.Context(), container.Image{Local: true, Programs: []string{"sh", "cp", "sleep"}})
	if errors.Is(err, container.ErrNoEngine) {
		t.Skip(err)
	}
	must(t, err)
	t.Cleanup(func() { must(t, engine.Close()) })
	name, _, _ := strings.Cut(engine.Image(), ":")
	k := &kubelet{t, build(t), name + "-pods", engine.Image(), name + ":redfence"}
	k.docker("build", "-q", "-f", "Containerfile", "--build-arg", "BASE="+k.base, "-t", k.image, filepath.Dir(binary))
	t.Cleanup(func() { k.docker("rmi", k.image) })
	k.docker("network", "create", "--internal", "--label", container.Label, k.name)
	t.Cleanup(func() { k.docker("network", "rm", k.name) })
	return k
}

func (k *kubelet) docker(args ...string) string {
	k.Helper()
	return run(k.T, "docker", args...)
}

func (k *kubelet) id(pod string) string { return k.name + "-" + pod }

// emptyDir returns a folder that any user of a container can write.
func (k *kubelet) emptyDir() string {
	dir := k.TempDir()
	must(k.T, os.Chmod(dir, 0o777))
	return dir
}

// start runs a pod's init containers to their end, and starts its one container.
func (k *kubelet) start(name string, pod core.PodSpec, flags ...string) {
	k.Helper()
	volumes := map[string]string{}
	for _, v := range pod.Volumes {
		volumes[v.Name] = k.emptyDir()
	}
	for _, c := range pod.InitContainers {
		k.docker(slices.Concat([]string{"run", "--rm", "--network", "none"}, k.describe(pod, c, volumes))...)
	}
	k.Cleanup(func() { _, _ = try("docker", "rm", "-f", k.id(name)) }) // it may be gone
	k.docker(slices.Concat([]string{
		"run", "-d", "--name", k.id(name), "--hostname", name, "--network", k.name, "--dns", "127.0.0.1",
		"--network-alias", name + "." + k.service.Name,
	}, flags, k.describe(pod, pod.Containers[0], volumes))...)
}

func (k *kubelet) describe(pod core.PodSpec, c core.Container, volumes map[string]string) []string {
	env := k.environment(k.T, c)
	args := []string{
		"--label", container.Label, "--pull", "never", "-e", "GORACE=atexit_sleep_ms=0",
		"--user", fmt.Sprint(*pod.SecurityContext.RunAsUser, ":", *pod.SecurityContext.RunAsGroup),
		fmt.Sprint("--read-only=", *c.SecurityContext.ReadOnlyRootFilesystem), "--cap-drop", string(c.SecurityContext.Capabilities.Drop[0]),
	}
	for name, value := range env {
		args = append(args, "-e", name+"="+value)
	}
	for _, mount := range c.VolumeMounts {
		args = append(args, "--mount", fmt.Sprintf("type=bind,src=%s,dst=%s,readonly=%t", volumes[mount.Name], mount.MountPath, mount.ReadOnly))
	}
	words := c.Args
	if len(c.Command) > 0 {
		args, words = append(args, "--entrypoint", c.Command[0]), slices.Concat(c.Command[1:], c.Args)
	}
	if strings.HasPrefix(c.Image, "redfence:") {
		args = append(args, k.image)
	} else {
		args = append(args, k.base)
	}
	for _, word := range words {
		args = append(args, expand(word, env))
	}
	return args
}

func (k *kubelet) exec(pod string, command ...string) (string, error) {
	return try("docker", slices.Concat([]string{"exec", k.id(pod)}, command)...)
}

func (k *kubelet) awaitReady(master string) {
	k.Helper()
	eventually(k.T, func() error {
		_, err := k.exec(master, k.masters.Spec.Template.Spec.Containers[0].ReadinessProbe.Exec.Command...)
		return err
	})
}

// finish waits for a pod to end with status 0, removes it, and returns its log.
func (k *kubelet) finish(pod string) string {
	k.Helper()
	status := k.docker("wait", k.id(pod))
	log := k.docker("logs", k.id(pod))
	if status != "0" {
		k.Fatalf("%s ended with %s:\n%s", pod, status, log)
	}
	k.docker("rm", k.id(pod))
	return log
}

// remove sends TERM, as the deletion of a pod does.
func (k *kubelet) remove(pod string) {
	k.Helper()
	k.docker("kill", "-s", "TERM", k.id(pod))
	k.finish(pod)
}
