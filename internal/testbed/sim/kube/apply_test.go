package kube_test

import (
	"maps"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"

	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/scenario"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sim/kube"
)

func nodePool(annotations, more string) string {
	return `{apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {name: default, annotations: {` + annotations + `}},
  spec: {template: {spec: {requirements: [], nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}}}, ` + more + "}}"
}

func TestEditsKeepWhatControllersWroteAndCountGenerations(t *testing.T) {
	r := newRig(t)
	r.apply(nodePool("dropped: a", "weight: 5"))
	pool := kube.List[*karpv1.NodePool](r.Cluster, "NodePool")[0]
	pool.Annotations["hash"], pool.Finalizers, pool.Status.NodeClassObservedGeneration = "h", []string{"f"}, 7
	r.Changed(pool)
	check := func(step string, generation int64) {
		t.Helper()
		if pool.Generation != generation || len(pool.Finalizers) != 1 || pool.Status.NodeClassObservedGeneration != 7 ||
			!maps.Equal(pool.Annotations, map[string]string{"added": "b", "hash": "h"}) {
			t.Errorf("after %s the pool has %+v and %+v, want generation %d", step, pool.ObjectMeta, pool.Status, generation)
		}
	}
	r.apply(nodePool("added: b", "weight: 5"))
	check("an apply of metadata", 1)
	r.patch("NodePool", "{metadata: {labels: {a: b}}, status: null}")
	check("a patch of metadata and status", 1)
	r.patch("NodePool", "spec: {limits: {cpu: 10}}")
	check("a patch of the spec", 2)
	r.apply(nodePool("added: b", ""))
	if check("an apply of the spec", 3); pool.Spec.Weight != nil || len(pool.Spec.Limits) != 1 {
		t.Errorf("the spec is %+v, want the patch's limits and no weight", pool.Spec)
	}
}

func TestAnApplyWithoutReplicasKeepsTheScale(t *testing.T) {
	r := newRig(t, "a1")
	r.apply(workload("Deployment", "old", ""))
	r.patch("Deployment", "spec: {replicas: 3}")
	r.apply(workload("Deployment", "new", ""))
	r.wantImages(map[string]int{"new": 3})
}

func TestADaemonsPodTellsItsTemplatesGeneration(t *testing.T) {
	r := newRig(t, "a1")
	for _, c := range []struct{ image, want string }{{"old", "1"}, {"old", "1"}, {"new", "2"}} {
		r.apply(workload("DaemonSet", c.image, ""))
		set := kube.List[*appsv1.DaemonSet](r.Cluster, "DaemonSet")[0]
		if stated, label := set.Annotations[appsv1.DeprecatedTemplateGeneration], r.pods()[0].Labels["pod-template-generation"]; stated != c.want || label != c.want {
			t.Errorf("the DaemonSet says %q and its pod %q, want %s", stated, label, c.want)
		}
	}
}

func TestALabelMayLookLikeAHugeNumber(t *testing.T) {
	r := newRig(t, "a1")
	r.apply(strings.ReplaceAll(workload("Deployment", "app", ""), "app: web", `commit: "12e45678"`))
	r.want("a1:1")
}

func TestBadEditsAreRefused(t *testing.T) {
	r := newRig(t)
	web := workload("Deployment", "app", "")
	r.apply(web, nodePool("", ""))
	for want, err := range map[string]error{
		`unknown field "spec.replica"`: r.tryApply(workload("Deployment", "app", "replica: 3")),
		"does not match":               r.tryApply(strings.Replace(web, "app: web", "app: other", 1)),
		"asks for -1 pods":             r.tryApply(workload("Deployment", "app", "replicas: -1")),
		"metadata.name: Required":      r.tryApply(strings.Replace(web, "name: web", "", 1)),
		`Unsupported value: "Never"`:   r.tryApply(strings.Replace(web, "containers:", "restartPolicy: Never, containers:", 1)),
		`"db" not found`:               r.Patch(&scenario.Patch{Target: scenario.Target{Kind: "Deployment", Name: "db"}}),
		"cannot change":                r.tryPatch("Deployment", "metadata: {name: db}"),
		"has no node":                  r.Drain(""),

		"consolidateAfter":                 r.tryApply(nodePool("", "disruption: {consolidateAfter: 1d}")),
		"budgets[0].reasons[0]":            r.tryPatch("NodePool", `spec: {disruption: {budgets: [{nodes: "0", reasons: [Underutilised]}]}}`),
		"spec.template.spec.startupTaints": r.tryPatch("NodePool", "spec: {template: {spec: {taints: [{key: a, effect: NoSchedule}], startupTaints: [{key: a, effect: NoSchedule}]}}}"),
		"spec.priceAdjustment":             r.tryApply("{apiVersion: karpenter.sh/v1alpha1, kind: NodeOverlay, metadata: {name: o}, spec: {requirements: [], priceAdjustment: cheap}}"),

		"may not be 0 when maxSurge is 0":             r.tryApply(workload("Deployment", "app", "strategy: {rollingUpdate: {maxSurge: 0%, maxUnavailable: 0}}")),
		"maxSurge: Invalid value: \"-1\"":             r.tryPatch("Deployment", "spec: {strategy: {rollingUpdate: {maxSurge: -1}}}"),
		"maxSurge: Invalid value: \"one\"":            r.tryPatch("Deployment", "spec: {strategy: {rollingUpdate: {maxSurge: one}}}"),
		"must not be above 100%":                      r.tryPatch("Deployment", "spec: {strategy: {rollingUpdate: {maxUnavailable: 101%}}}"),
		"spec.strategy.type":                          r.tryPatch("Deployment", "spec: {strategy: {type: Rolling}}"),
		"rollingUpdate: Forbidden":                    r.tryPatch("Deployment", "spec: {strategy: {type: Recreate, rollingUpdate: {}}}"),
		"updateStrategy.rollingUpdate.maxUnavailable": r.tryApply(workload("DaemonSet", "app", "updateStrategy: {rollingUpdate: {maxUnavailable: 0}}")),
		"updateStrategy.rollingUpdate.maxSurge":       r.tryApply(workload("DaemonSet", "app", "updateStrategy: {rollingUpdate: {maxSurge: 1}}")),

		"spec.completions":       r.tryApply(job("1m", "completions: -1")),
		"spec.schedule":          r.tryApply(cronJob("1m", "schedule: daily")),
		"in spec.timeZone":       r.tryApply(cronJob("1m", "schedule: TZ=UTC")),
		"is not a zone":          r.tryApply(cronJob("1m", `schedule: "@daily", timeZone: Mars/Olympus`)),
		"spec.concurrencyPolicy": r.tryApply(cronJob("1m", `schedule: "@daily", concurrencyPolicy: Never`)),

		`no PriorityClass "high"`: r.tryApply(barePod("priorityClassName: high")),
		`no RuntimeClass "kata"`:  r.tryApply(barePod("runtimeClassName: kata")),
		"spec.preemptionPolicy":   r.tryApply(barePod("preemptionPolicy: Never")),

		"spec.overhead.cpu: 1e-1000000000 is out of range": r.tryApply(barePod(`overhead: {cpu: "1e-1000000000"}`)),
		`spec.overhead.memory: "1GB" is not a quantity`:    r.tryApply(barePod("overhead: {memory: 1GB}")),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
