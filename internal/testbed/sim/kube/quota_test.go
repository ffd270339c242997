package kube_test

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sim/kube"
)

func quota(spec string) string {
	return "{apiVersion: v1, kind: ResourceQuota, metadata: {name: team}, spec: {" + spec + "}}"
}

func TestAQuotaCapsAWorkloadsPods(t *testing.T) {
	const sized = "app, resources: {requests: {cpu: 500m}, limits: {cpu: 1, memory: 1Gi}}"
	for _, c := range []struct {
		image, spec string
		pods        int
	}{
		{sized, "hard: {pods: 2}", 2},
		{sized, "hard: {count/pods: 3}", 3},
		{sized, "hard: {cpu: 1200m}", 2},
		{sized, "hard: {requests.cpu: 2}", 4},
		{sized, "hard: {limits.cpu: 2}", 2},
		{sized, "hard: {memory: 3Gi, limits.memory: 4Gi}", 3},
		{sized, "hard: {services: 0, requests.nvidia.com/gpu: 0}", 5},
		{"app", "hard: {limits.cpu: 100}", 0},
		{"app", "hard: {pods: 1}, scopes: [BestEffort, NotTerminating]", 1},
		{sized, "hard: {pods: 1}, scopes: [BestEffort]", 5},
		{sized, "hard: {pods: 1}, scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: In, values: [high]}]}", 5},
		{sized, "hard: {pods: 1}, scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: NotIn, values: [high]}]}", 1},
	} {
		r := newRig(t)
		if r.apply(quota(c.spec), workload("Deployment", c.image, "replicas: 5")); len(r.pods()) != c.pods || len(r.warnings) > 0 {
			t.Errorf("%s: %d pods exist, want %d; warnings: %v", c.spec, len(r.pods()), c.pods, r.warnings)
		}
	}
}

func TestControllersTryAgainWhenAQuotaChanges(t *testing.T) {
	for _, object := range []string{
		workload("Deployment", "app", "replicas: 3"), workload("StatefulSet", "app", "replicas: 3"), workload("DaemonSet", "app", ""), job("1h", "parallelism: 3"),
	} {
		r := newRig(t, "a1", "a2", "a3")
		r.apply(quota("hard: {pods: 1}"), object)
		q, capped := kube.List[*corev1.ResourceQuota](r.Cluster, "ResourceQuota")[0], len(r.pods())
		r.apply(quota("hard: {pods: 2}"))
		used, hard := q.Status.Used.Pods().Value(), q.Status.Hard.Pods().Value()
		r.Delete(q)
		if r.wait(time.Minute); capped != 1 || used != 2 || hard != 2 || len(r.pods()) != 3 {
			t.Errorf("%d pods, then %d of %d, then %d; want 1, 2 of 2, and 3 for %s", capped, used, hard, len(r.pods()), object)
		}
	}
}

func TestATerminatingPodCountsAgainstAQuota(t *testing.T) {
	r := newRig(t, "a1")
	r.apply(quota("hard: {pods: 1}"), workload("Deployment", "app", ""))
	old := r.pods()[0]
	r.Delete(old)
	if r.wait(500 * time.Millisecond); len(r.pods()) != 1 {
		t.Errorf("%d pods exist while one terminates", len(r.pods()))
	}
	if r.wait(time.Minute); len(r.pods()) != 1 || r.Holds(old) {
		t.Errorf("%d pods exist, want a replacement", len(r.pods()))
	}
	if err := r.tryApply(barePod("")); err == nil || !strings.Contains(err.Error(), "requested: pods=1, used: pods=1, limited: pods=1") {
		t.Errorf("a bare pod gave %v", err)
	}
}

func TestAFinishedPodCountsOnlyAsAnObject(t *testing.T) {
	for name, want := range map[string]int{"pods": 3, "count/pods": 1} {
		r := newRig(t, "a1")
		if r.apply(quota("hard: {"+name+": 1}"), job("5s", "completions: 3")); len(r.pods()) != want {
			t.Errorf("%s: %d pods exist, want %d", name, len(r.pods()), want)
		}
	}
}

func TestAQuotaWithAnotherScopeGivesAWarning(t *testing.T) {
	r := newRig(t, "a1")
	r.apply(quota("hard: {pods: 0}, scopes: [CrossNamespacePodAffinity]"), workload("Deployment", "app", ""))
	if r.want("a1:1"); len(r.warnings) != 1 {
		t.Errorf("warnings are %v", r.warnings)
	}
}
