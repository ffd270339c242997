package health_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"testing"

	corev1 "k8s.io/api/core/v1"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/health"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/plantest"
)

func mixed(t *testing.T) *loop {
	return newLoop(t, plantest.Pool("default").Types("m5.large", "m5.xlarge", "m5.4xlarge", "m5.24xlarge", "c5n.9xlarge", "c5n.18xlarge", "g5.xlarge", "g5.2xlarge"))
}

// has adds a full node that offers so much less of a resource than was forecast.
func (l *loop) has(instanceType string, resource corev1.ResourceName, less int64) *model.Node {
	n := plantest.Node(l.Snapshot, fmt.Sprint("node-", len(l.Nodes)), instanceType, plantest.ZoneA)
	n.Taints = []corev1.Taint{{Key: "full", Effect: corev1.TaintEffectNoSchedule}}
	n.Allocatable = maps.Clone(n.Allocatable)
	delete(n.Allocatable, awsv1.ResourceEFA)
	n.Allocatable[resource] -= less
	l.Nodes = append(l.Nodes, n)
	return n
}

// lowered returns the types that have less of a resource in the most cautious plans.
func (l *loop) lowered(resource corev1.ResourceName) (names []string) {
	review := health.Examine(l.Snapshot)
	for i, t := range review.WithoutSuspects(review.Corrected()).Pools[0].Class.Types {
		if t.Allocatable[resource] < l.Pools[0].Class.Types[i].Allocatable[resource] {
			names = append(names, t.Name)
		}
	}
	return names
}

func TestAnOddNodeLowersOnlyItsLike(t *testing.T) {
	const memory = corev1.ResourceMemory
	for name, c := range map[string]struct {
		nodes    func(*loop)
		resource corev1.ResourceName
		want     string
	}{
		"with EFA":   {func(l *loop) { l.has("c5n.9xlarge", memory, 10*gibi).Allocatable[awsv1.ResourceEFA] = 1 }, memory, "[]"},
		"with a GPU": {func(l *loop) { l.has("g5.xlarge", memory, 4*gibi) }, memory, "[g5.2xlarge g5.xlarge]"},
		"beside another type": {func(l *loop) {
			l.has("m5.4xlarge", memory, 10*gibi)
			l.has("m5.xlarge", memory, 0)
		}, memory, "[m5.4xlarge]"},
		"beside its own type": {func(l *loop) {
			l.has("m5.4xlarge", memory, 10*gibi)
			l.has("m5.4xlarge", memory, 0)
		}, memory, "[m5.4xlarge]"},
		"in CPU": {func(l *loop) {
			l.has("m5.4xlarge", corev1.ResourceCPU, 4000)
			l.has("m5.large", corev1.ResourceCPU, 0)
		}, corev1.ResourceCPU, "[m5.4xlarge]"},
		"in pod slots": {func(l *loop) {
			n := l.has("m5.4xlarge", corev1.ResourcePods, 230)
			n.Capacity = n.Allocatable
			l.has("m5.large", corev1.ResourcePods, 0)
		}, corev1.ResourcePods, "[m5.4xlarge]"},
	} {
		l := mixed(t)
		c.nodes(l)
		if got := fmt.Sprint(l.lowered(c.resource)); got != c.want {
			t.Errorf("%s: lowered %s, want %s", name, got, c.want)
		}
		l.Memory.Observations, l.Nodes = learned(l), nil
		if got := fmt.Sprint(l.lowered(c.resource)); got != c.want {
			t.Errorf("%s, once the nodes are gone: lowered %s, want %s", name, got, c.want)
		}
	}
}

func TestOneRoomyNodeDoesNotUndoWhatSeveralTypesShow(t *testing.T) {
	l := mixed(t)
	l.has("m5.4xlarge", corev1.ResourceMemory, gibi)
	l.has("m5.xlarge", corev1.ResourceMemory, gibi)
	l.has("g5.xlarge", corev1.ResourceMemory, 0)
	if got, want := len(l.lowered(corev1.ResourceMemory)), len(l.Pools[0].Class.Types)-1; got != want {
		t.Errorf("lowered %d types, want %d", got, want)
	}
}

// The large node may reserve a share of its memory, and the small types no more than that share.
func TestAGuessFromAnotherTypeLeavesNoPodPending(t *testing.T) {
	l := mixed(t)
	l.has("m5.24xlarge", corev1.ResourceMemory, 20*gibi)
	l.Pending = plantest.Workload("app").Memory("4Gi").Select(corev1.LabelInstanceTypeStable, "m5.large").Pods(1)
	l.buyOne()
}

func TestNoOtherTypeOfTheSameSizeIsTriedInVain(t *testing.T) {
	l := newLoop(t, plantest.Pool("default").Types("m5.large", "m5a.large", "m6i.large"))
	l.has("m5.large", corev1.ResourceMemory, 3*gibi)
	l.Pending = plantest.Workload("app").Memory("5Gi").Pods(1)
	if bought := l.settle(); len(bought) > 0 {
		t.Errorf("bought a %s", bought[0].InstanceType())
	}
}

func TestAPodWithEFAGetsANodeThatHoldsItBesideTheHugePages(t *testing.T) {
	wants := func(memory string) []*model.Pod {
		return plantest.Workload("mpi").Memory(memory).Request(awsv1.ResourceEFA, "1").Pods(1)
	}
	l := mixed(t)
	l.Pending = wants("83Gi")
	if got := l.buyOne().InstanceType(); got != "c5n.18xlarge" {
		t.Errorf("bought a %s, whose huge pages leave less than 83Gi", got)
	}

	l = mixed(t)
	l.has("c5n.9xlarge", corev1.ResourceMemory, 20*gibi).Allocatable[awsv1.ResourceEFA] = 1
	l.Pending = wants("75Gi")
	if got := l.buyOne().InstanceType(); got != "c5n.18xlarge" {
		t.Errorf("bought a %s after one was seen to have more huge pages", got)
	}

	l = mixed(t)
	l.has("c5n.9xlarge", corev1.ResourceMemory, 20*gibi).Allocatable[awsv1.ResourceEFA] = 1
	l.Pending = plantest.Workload("plain").Memory("83Gi").Pods(1)
	if got := l.buyOne().InstanceType(); got != "c5n.9xlarge" {
		t.Errorf("bought a %s for a pod without EFA", got)
	}
}

func TestMeasurementsStoredWithoutTheirCircumstancesHarmNoOtherType(t *testing.T) {
	l := newLoop(t, plantest.Pool("default").Types("m5.large", "r3.xlarge", "c5n.9xlarge"))
	class := l.Pools[0].Class
	text := fmt.Sprintf(`{"measurements": [
		{"class": %[1]q, "classHash": %[2]q, "resource": "ephemeral-storage", "instanceType": "r3.xlarge", "capacity": 21474836480, "allocatable": 18253611008},
		{"class": %[1]q, "classHash": %[2]q, "resource": "memory", "instanceType": "c5n.9xlarge", "capacity": 99000000000, "allocatable": 85000000000}]}`,
		class.Name, class.DriftFields.Hash)
	if err := json.Unmarshal([]byte(text), &l.Memory.Observations); err != nil {
		t.Fatal(err)
	}
	l.Pending = plantest.Workload("app").Memory("4Gi").Request(corev1.ResourceEphemeralStorage, "10Gi").Pods(1)
	if got := l.buyOne().InstanceType(); got != "m5.large" {
		t.Errorf("bought a %s", got)
	}
}
