package scheduler_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"

	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sim/scheduler"
)

type rig struct {
	*scheduler.Scheduler
	t       *testing.T
	victims []*corev1.Pod
}

// newRig has a node of 4 CPUs and 16Gi for each name, in the zone of its first letter.
func newRig(t *testing.T, nodes ...string) *rig {
	r := &rig{t: t, Scheduler: scheduler.New(1, func(string) labels.Set { return nil })}
	for _, name := range nodes {
		r.node(name)
	}
	return r
}

func (r *rig) node(name string, taints ...corev1.Taint) {
	r.SetNode(&corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{corev1.LabelHostname: name, corev1.LabelTopologyZone: name[:1]}},
		Spec:       corev1.NodeSpec{Taints: taints},
		Status: corev1.NodeStatus{Allocatable: corev1.ResourceList{
			corev1.ResourceCPU: resource.MustParse("4"), corev1.ResourceMemory: resource.MustParse("16Gi"), corev1.ResourcePods: resource.MustParse("10"),
		}},
	}, 2)
}

// add queues n pods labelled app=web that ask for some CPU, with further fields of their spec.
func (r *rig) add(n int, cpu, spec string) []*corev1.Pod {
	r.t.Helper()
	template := corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Labels: map[string]string{"app": "web"}}}
	template.Spec.Containers = []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu)}}}}
	if err := yaml.UnmarshalStrict([]byte(spec), &template.Spec); err != nil {
		r.t.Fatal(err)
	}
	info := r.NewPodInfo(&template, nil, scheduler.Volumes{Attachments: len(template.Spec.Volumes)})
	pods := make([]*corev1.Pod, n)
	for i := range pods {
		pods[i] = new(template)
		r.AddPod(pods[i], info)
	}
	return pods
}

// want runs the scheduler until it has nothing to try, and checks where pods were bound.
func (r *rig) want(want string) {
	r.t.Helper()
	var bound []string
	for again := true; again; {
		var attempts []scheduler.Attempt
		attempts, again = r.Cycle()
		for _, a := range attempts {
			if r.victims = append(r.victims, a.Victims...); a.Node != "" {
				bound = append(bound, a.Node)
			}
		}
	}
	slices.Sort(bound)
	if got := strings.Join(bound, " "); got != want {
		r.t.Errorf("pods were bound to %q, want %q", got, want)
	}
}

const web = "labelSelector: {matchLabels: {app: web}}"

func spread(key, rest string) string {
	return fmt.Sprintf("topologySpreadConstraints: [{maxSkew: 1, topologyKey: %s, %s, %s}]", key, web, rest)
}

func affinity(kind, key string) string {
	return fmt.Sprintf("affinity: {%s: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: %s, %s}]}}", kind, key, web)
}

func TestRulesDecideWherePodsGo(t *testing.T) {
	const zone, hard = corev1.LabelTopologyZone, "whenUnsatisfiable: DoNotSchedule"
	for name, c := range map[string]struct {
		pods            int
		cpu, spec, want string
	}{
		"the emptiest node wins":   {3, "1", "", "a1 a2 b1"},
		"resources run out":        {5, "3", "", "a1 a2 b1"},
		"node selector":            {3, "2", "nodeSelector: {" + zone + ": b}", "b1 b1"},
		"host ports":               {4, "1", "containers: [{ports: [{hostPort: 80}]}]", "a1 a2 b1"},
		"volume attachments":       {4, "1", "volumes: [{name: x}, {name: y}]", "a1 a2 b1"},
		"anti-affinity":            {9, "1", affinity("podAntiAffinity", corev1.LabelHostname), "a1 a2 b1"},
		"a full zone stops spread": {9, "4", spread(zone, hard), "a1 a2 b1"},
		"skew is bounded":          {9, "2", spread(zone, hard) + "\nnodeSelector: {" + zone + ": b}", "b1 b1"},
		"ignored affinity counts":  {9, "2", spread(zone, hard+", nodeAffinityPolicy: Ignore") + "\nnodeSelector: {" + zone + ": b}", "b1"},
		"too few domains":          {9, "1", spread(corev1.LabelHostname, hard+", minDomains: 4"), "a1 a2 b1"},
		"soft spread outweighs":    {4, "100m", spread(zone, "whenUnsatisfiable: ScheduleAnyway"), "a1 a2 b1 b1"},
		"preferred node": {
			2, "1", "affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, preference: {matchExpressions: [{key: " +
				zone + ", operator: In, values: [b]}]}}]}}", "b1 b1",
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, "a1", "a2", "b1")
			r.add(c.pods, c.cpu, c.spec)
			r.want(c.want)
		})
	}
}

func TestAffinityFollowsTheFirstPod(t *testing.T) {
	r := newRig(t, "a1")
	together := affinity("podAffinity", corev1.LabelTopologyZone)
	r.add(3, "4", together)
	r.want("a1")
	r.node("b1")
	r.node("a2")
	r.want("a2")
}

func TestBoundPodsAntiAffinityRepelsNewcomers(t *testing.T) {
	r := newRig(t, "a1", "b1")
	r.add(1, "0", affinity("podAntiAffinity", corev1.LabelTopologyZone)+"\nnodeName: a1")
	r.add(3, "2", "")
	r.want("b1 b1")
}

func TestSoftTaintIsAvoidedUntilOtherNodesAreFull(t *testing.T) {
	r := newRig(t, "a1")
	r.node("a2", corev1.Taint{Key: "soft", Effect: corev1.TaintEffectPreferNoSchedule})
	r.node("a3", corev1.Taint{Key: "hard", Effect: corev1.TaintEffectNoSchedule})
	r.add(5, "1", "")
	r.want("a1 a1 a1 a1 a2")
}

func TestNominationHoldsRoomUntilAnAttemptFails(t *testing.T) {
	r := newRig(t, "a1")
	r.add(1, "1", "")
	r.Nominate(r.add(1, "4", "")[0], "a1")
	if attempts, _ := r.Cycle(); attempts[0].Node != "" || attempts[1].Node != "a1" {
		t.Errorf("got %+v, want only the nominated pod bound", attempts)
	}

	r.node("b1", corev1.Taint{Key: "closed", Effect: corev1.TaintEffectNoSchedule})
	r.Nominate(r.add(1, "4", "")[0], "b1")
	r.want("")
	r.node("b1")
	if attempts, _ := r.Cycle(); attempts[0].Node != "b1" || attempts[0].Pod.Spec.Containers[0].Resources.Requests.Cpu().Value() != 1 {
		t.Errorf("got %+v, want the older, smaller pod to take the node", attempts)
	}
}

func TestHigherPriorityPreemptsAsFewAsItCan(t *testing.T) {
	r := newRig(t, "a1")
	r.add(4, "1", "")
	r.want("a1 a1 a1 a1")
	r.add(1, "2", "priority: 10")
	r.add(1, "2", "priority: 10\npreemptionPolicy: Never")
	r.want("")
	if len(r.victims) != 2 {
		t.Fatalf("%d pods were preempted, want 2", len(r.victims))
	}
	r.add(1, "1", "")
	for _, victim := range r.victims {
		r.RemovePod(victim)
	}
	r.want("a1")
}
