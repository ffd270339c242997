package scheduling_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/scheduling"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/plantest"
)

const (
	zone, hostname      = plantest.Zone, plantest.Hostname
	zoneA, zoneB, zoneC = plantest.ZoneA, plantest.ZoneB, plantest.ZoneC
	instanceType        = corev1.LabelInstanceTypeStable
	family              = "karpenter.k8s.aws/instance-family"
)

// pool returns a pool of the given types, or of m5.large alone. To keep the
// arithmetic of the cases plain, all of a node's CPU is allocatable (2 for a large
// type, 4 for an xlarge), and it has 10 pod slots and 4 EBS attachments.
func pool(name string, types ...string) *plantest.PoolBuilder {
	if len(types) == 0 {
		types = []string{"m5.large"}
	}
	return plantest.Pool(name).Types(types...).With(func(p *model.Pool) {
		for i, shared := range p.Class.Types {
			t := *shared
			t.Allocatable = maps.Clone(t.Allocatable)
			t.Allocatable[corev1.ResourceCPU] = t.Capacity[corev1.ResourceCPU]
			t.Allocatable[corev1.ResourcePods], t.Allocatable[model.EBSAttachments] = 10, 4
			p.Class.Types[i] = &t
		}
	})
}

func pools(list ...*plantest.PoolBuilder) []*plantest.PoolBuilder { return list }

// small starts a workload whose pods never fill a node's CPU.
func small(name string) *plantest.WorkloadBuilder { return plantest.Workload(name).CPU("100m") }

// large starts a workload with room for one pod on an m5.large.
func large(name string) *plantest.WorkloadBuilder { return plantest.Workload(name).CPU("1500m") }

// A node is a running m5.large of the first pool.
type node struct {
	name, zone string
	pods       []*model.Pod
	change     func(*model.Node)
}

func tainted(n *model.Node) {
	n.Taints = []corev1.Taint{{Key: "dedicated", Effect: corev1.TaintEffectNoSchedule}}
}

// terminating marks all of a node's pods as being deleted.
func terminating(n *model.Node) {
	for _, p := range n.Pods {
		p.Deleted = plantest.Now
	}
}

// A testCase places some pending pods in a cluster.
type testCase struct {
	name string
	// pools defaults to one pool of m5.large.
	pools   []*plantest.PoolBuilder
	nodes   []node
	daemons []*model.Daemon
	pods    []*model.Pod
	change  func(*model.Snapshot)
	// show lists the labels whose values want gives for each new node.
	show []string
	// want has a line for each node that gets pods, and for each workload with pods
	// left [pending], in any order: "a: web=2" for the existing node a, and
	// "new m5.large: db=1 web=2" for a new node.
	want []string
}

// pending returns the line for pods that are not placed.
func pending(pods string, reason model.Reason, key string) string {
	return fmt.Sprintf("pending: %s (%s %s)", pods, reason, key)
}

func (tc testCase) snapshot() *model.Snapshot {
	if tc.pools == nil {
		tc.pools = pools(pool("default"))
	}
	s := plantest.Cluster(tc.pools...)
	s.Daemons, s.Pending = tc.daemons, tc.pods
	for _, n := range tc.nodes {
		built := plantest.Node(s, n.name, "m5.large", n.zone, n.pods...)
		if n.change != nil {
			n.change(built)
		}
		s.Nodes = append(s.Nodes, built)
	}
	if tc.change != nil {
		tc.change(s)
	}
	return s
}

func place(s *model.Snapshot) scheduling.Placement {
	return scheduling.NewScheduler(s, s.Pending).Place(scheduling.Request{Pods: s.Pending})
}

// run compares each case's placement with what it wants, and has [plantest.Check]
// confirm that kube-scheduler would accept it.
func run(t *testing.T, cases []testCase) {
	t.Helper()
	for _, tc := range cases {
		t.Run(tc.name, func(t *testing.T) {
			s := tc.snapshot()
			p := place(s)
			wantPlacement(t, p, tc.show, tc.want)
			plan := model.ProvisionPlan{Launches: p.Launches(), Assignments: p.Assignments(), Unschedulable: p.Unschedulable()}
			if err := plantest.Check(s, plan, p.Order()); err != nil {
				t.Error(err)
			}
		})
	}
}

// newAndExisting returns two cases for one pod of the workload web: with an empty
// node of the pool, and with no node. The pod fits both, or stays pending in both
// if reason is set.
func newAndExisting(name string, p *plantest.PoolBuilder, web *plantest.WorkloadBuilder, reason model.Reason, key string) []testCase {
	cases := []testCase{
		{name: name + "/new node", pools: pools(p), pods: web.Pods(1), want: []string{"new: web=1"}},
		{name: name + "/existing node", pools: pools(p), nodes: []node{{name: "a", zone: zoneA}}, pods: web.Pods(1), want: []string{"a: web=1"}},
	}
	if reason != "" {
		for i := range cases {
			cases[i].want = []string{pending("web=1", reason, key)}
		}
	}
	return cases
}

func wantPlacement(t *testing.T, p scheduling.Placement, show, want []string) {
	t.Helper()
	var got []string
	for _, a := range p.Assignments() {
		got = append(got, a.Node.Claim+": "+countPods(a.Pods))
	}
	for _, l := range p.Launches() {
		labels := map[string]string{model.LabelPool: l.Pool}
		for _, more := range []map[string]string{l.Choices[0].Type.Labels, l.Choices[0].Offering.Labels, l.Labels} {
			maps.Copy(labels, more)
		}
		words := []string{"new"}
		for _, key := range show {
			words = append(words, labels[key])
		}
		got = append(got, strings.Join(words, " ")+": "+countPods(l.Pods))
	}
	for _, u := range p.Unschedulable() {
		got = append(got, pending(countPods(u.Pods), u.Cause.Reason, u.Cause.Key))
	}
	slices.Sort(got)
	if diff := cmp.Diff(slices.Sorted(slices.Values(want)), got); diff != "" {
		t.Errorf("placement (-want +got):\n%s", diff)
	}
}

func countPods(pods []*model.Pod) string {
	counts := map[string]int{}
	for _, p := range pods {
		counts[p.Spec.Key]++
	}
	var words []string
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		words = append(words, fmt.Sprintf("%s=%d", name, counts[name]))
	}
	return strings.Join(words, " ")
}
