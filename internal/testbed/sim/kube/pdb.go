package kube

import (
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/dovetail-autoscaler/dovetail/internal/testbed/scenario"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sim/eventqueue"
)

// A pdb is a PodDisruptionBudget with the pods that it covers.
type pdb struct {
	*policyv1.PodDisruptionBudget
	selector labels.Selector
	pods     map[*pod]bool
	publish  *eventqueue.Timer
}

func (c *Cluster) pdbChanged(object *policyv1.PodDisruptionBudget) {
	isIt := func(b *pdb) bool { return b.PodDisruptionBudget == object }
	c.pdbs = slices.DeleteFunc(c.pdbs, isIt)
	for _, p := range c.pods {
		p.pdbs = slices.DeleteFunc(p.pdbs, isIt)
	}
	selector, err := metav1.LabelSelectorAsSelector(object.Spec.Selector)
	if err != nil || !c.Holds(object) {
		return
	}
	b := &pdb{PodDisruptionBudget: object, selector: selector, pods: map[*pod]bool{}}
	b.publish = c.clock.NewTimer(func() {
		if slices.Contains(c.pdbs, b) && b.updateStatus() {
			c.notify(object, false)
		}
	})
	c.pdbs = append(c.pdbs, b)
	for _, p := range c.pods {
		b.addIfSelected(p)
	}
	b.updateStatus()
}

func (b *pdb) addIfSelected(p *pod) {
	if !p.finished() && p.Namespace == b.Namespace && b.selector.Matches(labels.Set(p.Labels)) {
		b.pods[p], p.pdbs = true, append(p.pdbs, b)
	}
}

// matchPDBs finds the PDBs of a pod whose labels have changed.
func (c *Cluster) matchPDBs(p *pod) {
	for _, b := range p.pdbs {
		delete(b.pods, p)
		b.publish.In(0)
	}
	p.pdbs = nil
	for _, b := range c.pdbs {
		b.addIfSelected(p)
	}
}

// updateStatus updates the status, and reports whether it has changed.
//
//nolint:gosec // Its figures are counts of pods.
func (b *pdb) updateStatus() bool {
	healthy, desired, expected := b.health()
	status := &b.Status
	counts := func() [4]int32 {
		return [4]int32{status.DisruptionsAllowed, status.CurrentHealthy, status.DesiredHealthy, status.ExpectedPods}
	}
	before := counts()
	status.ObservedGeneration, status.CurrentHealthy = b.Generation, int32(healthy)
	status.DisruptionsAllowed, status.DesiredHealthy, status.ExpectedPods = int32(disruptionsAllowed(healthy, desired, expected)), int32(desired), int32(expected)
	return counts() != before
}

// disruptionsAllowed is zero for a PDB that expects no pods.
func disruptionsAllowed(healthy, desired, expected int) int {
	if expected == 0 {
		return 0
	}
	return max(0, healthy-desired)
}

// health counts a pod that has no controller as healthy, but expects it only under an integer minAvailable.
func (b *pdb) health() (healthy, desired, expected int) {
	seen, coversJob := map[*workload]bool{}, false
	for p := range b.pods {
		if p.healthy() {
			healthy++
		}
		if r := p.revision; r != nil && !seen[r.workload] {
			seen[r.workload], expected = true, expected+r.replicas
			coversJob = coversJob || r.job != nil
		}
	}
	switch least := b.Spec.MinAvailable; {
	case least != nil && least.Type == intstr.Int:
		return healthy, least.IntValue(), len(b.pods)
	case coversJob || least == nil && b.Spec.MaxUnavailable == nil:
		// With no rule, or no scale to compute from, no disruption is allowed.
		return healthy, healthy, expected
	case least != nil:
		return healthy, scaled(least, expected, true), expected
	}
	return healthy, max(0, expected-scaled(b.Spec.MaxUnavailable, expected, true)), expected
}

// Evict is the Eviction API: it deletes a pod unless its PDB forbids that. Its
// errors are NotFound, TooManyRequests for a PDB, and InternalError for two.
func (c *Cluster) Evict(object *corev1.Pod, cause scenario.DepartureCause) error {
	p := c.pods[object]
	if p == nil {
		return apierrors.NewNotFound(corev1.Resource("pods"), object.Name)
	}
	if p.live() && p.Status.Phase != corev1.PodPending && len(p.pdbs) > 0 {
		if len(p.pdbs) > 1 {
			return apierrors.NewInternalError(errors.New("the pod has more than one PodDisruptionBudget"))
		}
		if err := p.pdbs[0].checkEviction(p); err != nil {
			return err
		}
	}
	c.disruptPod(p, cause, reasonEviction)
	return nil
}

func (b *pdb) checkEviction(p *pod) error {
	healthy, desired, expected := b.health()
	alwaysUnready := ptr.Deref(b.Spec.UnhealthyPodEvictionPolicy, "") == policyv1.AlwaysAllow
	if disruptionsAllowed(healthy, desired, expected) > 0 || !p.ready && (alwaysUnready || healthy == desired && desired > 0) {
		return nil
	}
	message := fmt.Sprintf("the disruption budget %s needs %d healthy pods and has %d", b.Name, desired, healthy)
	err := apierrors.NewTooManyRequests(message, 0)
	err.ErrStatus.Details.Causes = []metav1.StatusCause{{Type: policyv1.DisruptionBudgetCause, Message: message}}
	return err
}
