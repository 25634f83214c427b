package deploy

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	apps "k8s.io/api/apps/v1"
	batch "k8s.io/api/batch/v1"
	core "k8s.io/api/core/v1"
	policy "k8s.io/api/policy/v1"
	"sigs.k8s.io/json"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"
)

// manifests are what kubectl apply -k would send.
type manifests struct {
	settings                core.ConfigMap
	service, monitorService core.Service
	budget                  policy.PodDisruptionBudget
	masters                 apps.StatefulSet
	monitor                 apps.Deployment
	job                     batch.CronJob
}

// build decodes as the API server does when it is strict: an unknown, repeated or miscased field fails.
func build(t *testing.T) *manifests {
	t.Helper()
	resources, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(filesys.MakeFsOnDisk(), "kubernetes")
	must(t, err)
	m := &manifests{}
	missing := map[string]any{
		"v1 ConfigMap": &m.settings, "v1 Service redfence": &m.service, "v1 Service redfence-monitor": &m.monitorService,
		"policy/v1 PodDisruptionBudget": &m.budget, "apps/v1 StatefulSet": &m.masters, "apps/v1 Deployment": &m.monitor, "batch/v1 CronJob": &m.job,
	}
	for _, r := range resources.Resources() {
		key := r.GetApiVersion() + " " + r.GetKind()
		if r.GetKind() == "Service" {
			key += " " + r.GetName()
		}
		text, err := r.MarshalJSON()
		must(t, err)
		strict, err := json.UnmarshalStrict(text, missing[key])
		if err := errors.Join(append(strict, err)...); err != nil {
			t.Fatalf("%s: %v", key, err)
		}
		delete(missing, key)
	}
	if len(missing) > 0 {
		t.Fatalf("no %v", slices.Collect(maps.Keys(missing)))
	}
	return m
}

const password = "0123456789abcdef"

// environment returns a container's variables as a kubelet would set them.
func (m *manifests) environment(t *testing.T, c core.Container) map[string]string {
	t.Helper()
	env := map[string]string{}
	for _, from := range c.EnvFrom {
		if from.ConfigMapRef.Name != m.settings.Name {
			t.Fatalf("no ConfigMap %s", from.ConfigMapRef.Name)
		}
		maps.Copy(env, m.settings.Data)
	}
	for _, v := range c.Env {
		if v.ValueFrom == nil {
			env[v.Name] = expand(v.Value, env)
		} else if secret := v.ValueFrom.SecretKeyRef; secret.Name == "redfence" && secret.Key == "password" {
			env[v.Name] = password
		} else {
			t.Fatalf("the manual has no secret %+v", secret)
		}
	}
	return env
}

func expand(text string, env map[string]string) string {
	for name, value := range env {
		text = strings.ReplaceAll(text, "$("+name+")", value)
	}
	return text
}

func (m *manifests) podNames() (names []string) {
	for i := range *m.masters.Spec.Replicas {
		names = append(names, fmt.Sprint(m.masters.Name, "-", i))
	}
	return names
}

func TestTheManifestsAgreeWithEachOther(t *testing.T) {
	m := build(t)
	set := m.masters.Spec
	for what, selector := range map[string]map[string]string{
		"the StatefulSet": set.Selector.MatchLabels, "the Service": m.service.Spec.Selector, "the budget": m.budget.Spec.Selector.MatchLabels,
		"the anti-affinity": set.Template.Spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution[0].LabelSelector.MatchLabels,
	} {
		if !maps.Equal(selector, set.Template.Labels) {
			t.Errorf("%s selects %v, and not the masters", what, selector)
		}
	}
	if labels := m.monitor.Spec.Template.Labels; !maps.Equal(m.monitorService.Spec.Selector, labels) || !maps.Equal(m.monitor.Spec.Selector.MatchLabels, labels) {
		t.Error("the monitor is not selected")
	}
	if set.ServiceName != m.service.Name || m.service.Spec.ClusterIP != core.ClusterIPNone || !m.service.Spec.PublishNotReadyAddresses {
		t.Error("a master that is not ready has no name, so nobody could catch it up")
	}
	if spare := (int(*set.Replicas) - 1) / 2; m.budget.Spec.MaxUnavailable.IntValue() >= spare {
		t.Error("a drain leaves no room for a failure")
	}

	var urls []string
	for _, pod := range m.podNames() {
		urls = append(urls, fmt.Sprintf("redis://:%s@%s.%s:6379", password, pod, set.ServiceName))
	}
	want := maps.Clone(m.settings.Data)
	want["PASSWORD"], want["REDFENCE_MASTERS"] = password, strings.Join(urls, " ")
	for _, pod := range []core.PodSpec{set.Template.Spec, m.monitor.Spec.Template.Spec, m.job.Spec.JobTemplate.Spec.Template.Spec} {
		if got := m.environment(t, pod.Containers[0]); !maps.Equal(got, want) {
			t.Errorf("%s has %v, want %v", pod.Containers[0].Name, got, want)
		}
	}
}
