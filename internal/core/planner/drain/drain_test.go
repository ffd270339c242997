package drain_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/drain"
)

var start = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

type trait func(*model.Pod)

func pod(name string, traits ...trait) *model.Pod {
	p := &model.Pod{Name: name, Spec: &model.PodSpec{Owner: model.OwnerDeployment}, Created: start.Add(-time.Hour), Started: start, Grace: 30 * time.Second}
	for _, apply := range traits {
		apply(p)
	}
	return p
}

func daemon(p *model.Pod)   { p.Spec.Owner = model.OwnerDaemonSet }
func static(p *model.Pod)   { p.Spec.Owner = model.OwnerNode }
func critical(p *model.Pod) { p.Spec.Critical = true }
func ready(p *model.Pod)    { p.Ready = true }
func guarded(p *model.Pod)  { p.Namespace = "guarded" }

var tolerant = tolerating(corev1.Toleration{Operator: corev1.TolerationOpExists})

func createdAt(d time.Duration) trait { return func(p *model.Pod) { p.Created = start.Add(d) } }

func protected(d time.Duration) trait {
	return func(p *model.Pod) { p.DoNotDisrupt = model.Protection{Set: true, For: d} }
}
func grace(d time.Duration) trait     { return func(p *model.Pod) { p.Grace = d } }
func deletedAt(d time.Duration) trait { return func(p *model.Pod) { p.Deleted = start.Add(d) } }
func tolerating(t corev1.Toleration) trait {
	return func(p *model.Pod) { p.Spec.Tolerations = []corev1.Toleration{t} }
}

func transcript(s drain.Step) []string {
	var lines []string
	for _, p := range s.Evict {
		lines = append(lines, "evict "+p.Name)
	}
	for _, d := range s.Delete {
		lines = append(lines, fmt.Sprint("delete ", d.Pod.Name, " ", d.Grace))
	}
	for _, w := range s.Awaited {
		lines = append(lines, fmt.Sprint("await ", w.Pod.Name, " ", w.Why))
	}
	if s.Done {
		lines = append(lines, "done")
	}
	if s.RemoveNode {
		lines = append(lines, "remove the Node")
	}
	if !s.RequeueAt.IsZero() {
		lines = append(lines, fmt.Sprint("requeue ", s.RequeueAt.Sub(start)))
	}
	return lines
}

func TestNext(t *testing.T) {
	const hour, minute, second = time.Hour, time.Minute, time.Second
	type pods = []*model.Pod
	tests := []struct {
		name          string
		pods          pods
		now, deadline time.Duration
		want          []string
	}{
		{"an empty node waits out the minimum", nil, second, 0, []string{"requeue 5s"}},
		{"and is then done", nil, 5 * second, 0, []string{"done"}},
		{"ordinary pods go first", pods{pod("b"), pod("a"), pod("d", daemon), pod("c", critical)}, 0, 0,
			[]string{"evict a", "evict b", "await d LaterTier", "await c LaterTier"}},
		{"daemons go before critical pods", pods{pod("d", daemon), pod("c", critical)}, 0, 0,
			[]string{"evict d", "await c LaterTier"}},
		{"critical daemons go last", pods{pod("cd", daemon, critical), pod("c", critical)}, 0, 0,
			[]string{"evict c", "await cd LaterTier"}},
		{"a tier awaits its terminating pods", pods{pod("a", deletedAt(30*second)), pod("d", daemon)}, 0, 0,
			[]string{"await a Terminating", "await d LaterTier", "requeue 1m30s"}},
		{"but not stuck ones", pods{pod("a", deletedAt(30*second)), pod("d", daemon)}, 90 * second, 0, []string{"evict d"}},
		{"static pods and tolerating daemons stay", pods{
			pod("s", static),
			pod("all", daemon, tolerant),
			pod("key", daemon, tolerating(corev1.Toleration{Key: model.TaintDisrupted})),
		}, minute, 0, []string{"done"}},
		{"other tolerating pods lead their tier", pods{pod("a"), pod("t", tolerant)}, 0, 0, []string{"evict t", "evict a"}},
		{"and go before daemons", pods{pod("d", daemon), pod("t", tolerant)}, 0, 0, []string{"evict t", "await d LaterTier"}},
		{"unless they are protected", pods{pod("t", tolerant, protected(0))}, hour, 0, []string{"await t Protected"}},
		{"a successor that returns waits for the Node to go", pods{pod("t", tolerant, createdAt(0), ready)}, minute, 0, []string{"done", "remove the Node"}},
		{"so does one that its PDB does not count yet", pods{pod("t", tolerant, createdAt(0), guarded)}, minute, 0, []string{"done", "remove the Node"}},
		{"but not a protected one", pods{pod("t", tolerant, createdAt(0), protected(0))}, minute, 0, []string{"await t Protected"}},
		{"those that a PDB counts run a while", pods{
			pod("a", tolerant, createdAt(0), guarded, ready), pod("b", tolerant, createdAt(minute), guarded, ready),
		}, 90 * second, 0, []string{"await a Returned", "await b Returned", "requeue 2m0s"}},
		{"and are then evicted together", pods{
			pod("a", tolerant, createdAt(0), guarded, ready), pod("b", tolerant, createdAt(minute), guarded, ready),
		}, 2 * minute, 0, []string{"evict a", "evict b"}},
		{"but only after the rest of their tier", pods{pod("a", tolerant, createdAt(0), guarded, ready), pod("p", protected(0))}, hour, 0,
			[]string{"await a LaterTier", "await p Protected"}},
		{"the node ends before their successors are ready", pods{pod("a", tolerant, createdAt(0), guarded, ready, deletedAt(hour))}, minute, 0, []string{"done", "remove the Node"}},
		{"other tolerations do not count", pods{
			pod("effect", tolerating(corev1.Toleration{Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute})),
			pod("value", tolerating(corev1.Toleration{Key: model.TaintDisrupted, Value: "x"})),
		}, 0, 0, []string{"evict effect", "evict value"}},
		{"protection has no end without a deadline", pods{pod("p", protected(0))}, 900 * hour, 0, []string{"await p Protected"}},
		{"timed protection holds", pods{pod("p", protected(hour))}, minute, 0, []string{"await p Protected", "requeue 1h0m0s"}},
		{"and lapses", pods{pod("p", protected(hour))}, hour, 0, []string{"evict p"}},
		{"only eviction before the pod's own grace", pods{pod("a", grace(10*minute))}, 3 * hour, 4 * hour,
			[]string{"evict a", "requeue 3h50m0s"}},
		{"deletion from then on", pods{pod("a", grace(10*minute))}, 230 * minute, 4 * hour,
			[]string{"delete a 10m0s", "requeue 4h0m0s"}},
		{"done at the deadline", pods{pod("a", deletedAt(4*hour))}, 4 * hour, 4 * hour,
			[]string{"await a Terminating", "done"}},
		{"a deadline overrides protection and tiers", pods{pod("p", protected(0)), pod("d", daemon)}, 50 * second, minute,
			[]string{"delete p 10s", "delete d 10s", "requeue 1m0s"}},
		{"a grace that outlasts the node is cut", pods{pod("a", deletedAt(hour))}, 0, minute,
			[]string{"delete a 1m0s", "requeue 1m0s"}},
		{"grace is never zero", pods{pod("a")}, hour, minute, []string{"delete a 1s", "done"}},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			d := drain.Drain{Pods: tt.pods, Since: start, PDBs: []*model.PDB{{Namespace: "guarded", Selector: labels.Everything()}}}
			if tt.deadline != 0 {
				d.Deadline = start.Add(tt.deadline)
			}
			if diff := cmp.Diff(tt.want, transcript(drain.Next(d, start.Add(tt.now)))); diff != "" {
				t.Errorf("step (-want +got):\n%s", diff)
			}
		})
	}
}

func TestLast(t *testing.T) {
	left := []*model.Pod{pod("b", tolerant, deletedAt(30*time.Second)), pod("a", tolerant), pod("d", tolerant, daemon)}
	tests := []struct {
		name  string
		drain drain.Drain
		want  []string
	}{
		{"pods that came back are evicted and awaited", drain.Drain{Pods: left, Since: start}, []string{"evict a", "await b Terminating"}},
		{"daemons are not", drain.Drain{Pods: left[2:], Since: start}, []string{"done"}},
		{"the wait ends after a minute", drain.Drain{Pods: left, Since: start.Add(-time.Minute)}, []string{"done"}},
		{"or at the deadline", drain.Drain{Pods: left, Since: start, Deadline: start}, []string{"done"}},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			if diff := cmp.Diff(tt.want, transcript(drain.Last(tt.drain, start))); diff != "" {
				t.Errorf("step (-want +got):\n%s", diff)
			}
		})
	}
}

func TestASurgeHoldsUpOnlyDaemons(t *testing.T) {
	released := func(p *model.Pod) { p.Released = &model.Surge{} }
	held := pod("held")
	held.UID = "1"
	step := drain.Next(drain.Drain{
		Pods: []*model.Pod{pod("released", released), held, pod("logs", daemon), pod("dns", critical)}, Held: map[string]bool{held.UID: true}, Since: start,
	}, start.Add(time.Minute))
	if len(step.Evict) != 1 || step.Evict[0].Name != "dns" || len(step.Awaited) != 3 || step.Done {
		t.Errorf("got %q", transcript(step))
	}
}
