// Package hpa decides replica counts as Kubernetes's HorizontalPodAutoscaler
// controller does: tolerance, stabilization windows, scaling policies and bounds.
//
// It reads no clock and no metrics. The caller gives the time and the load, and
// every replica counts as ready.
package hpa

import (
	"math"
	"slices"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
)

// SyncPeriod is how often the controller looks at each HPA.
const SyncPeriod = 15 * time.Second

// An Autoscaler is one HPA and what the controller remembers of it. Its Spec may change between syncs.
type Autoscaler struct {
	Spec Spec
	// recommendations holds the counts that the load called for, before stabilization.
	recommendations []entry
	// scalings holds the changes in the count, which the policies limit.
	scalings []entry
}

type entry struct {
	at       time.Duration
	replicas int
}

// Clone returns a copy that syncs without changing the original.
func (a *Autoscaler) Clone() Autoscaler {
	return Autoscaler{Spec: a.Spec, recommendations: slices.Clone(a.recommendations), scalings: slices.Clone(a.scalings)}
}

// Bound returns the replicas of a workload that has no metrics: the nearest
// count within the HPA's bounds. An HPA leaves a workload at zero alone.
func (s *Spec) Bound(replicas int) int {
	if replicas == 0 {
		return 0
	}
	return s.clamp(replicas)
}

func (s *Spec) clamp(replicas int) int { return min(max(replicas, s.MinReplicas, 1), s.MaxReplicas) }

// Sync returns the replicas that a workload should have from now on. Usage is
// that of all its pods, in percent of one pod's requests: 10 pods at 60% use 600.
func (a *Autoscaler) Sync(now time.Duration, replicas int, usage float64) int {
	if a.recommendations == nil {
		// The count that the controller first finds keeps it from scaling down at once.
		a.recommendations = []entry{{now, replicas}}
	}
	desired := a.Spec.Bound(replicas)
	if desired == replicas && replicas > 0 {
		desired = a.Spec.clamp(a.limit(now, replicas, a.stabilize(now, replicas, a.Spec.recommend(replicas, usage))))
	}
	if desired != replicas {
		a.scalings = append(after(a.scalings, now-maxPolicySeconds*time.Second), entry{now, desired - replicas})
	}
	return desired
}

// recommend returns the count that would bring utilization to the target.
func (s *Spec) recommend(replicas int, usage float64) int {
	// The controller rounds utilization down to a whole percent. The small addition keeps 79.999... at 80.
	ratio := math.Floor(usage/float64(replicas)+1e-9) / float64(s.Utilization)
	if 1-s.down.tolerance <= ratio && ratio <= 1+s.up.tolerance {
		return replicas
	}
	return int(min(math.Ceil(ratio*float64(replicas)), math.MaxInt32))
}

// stabilize records a recommendation, and returns the count that the recent ones agree on.
func (a *Autoscaler) stabilize(now time.Duration, replicas, recommended int) int {
	up, down := a.Spec.up.window, a.Spec.down.window
	a.recommendations = append(after(a.recommendations, now-max(up, down)), entry{now, recommended})
	lowest, highest := recommended, recommended
	for _, e := range after(a.recommendations, now-up) {
		lowest = min(lowest, e.replicas)
	}
	for _, e := range after(a.recommendations, now-down) {
		highest = max(highest, e.replicas)
	}
	if !a.Spec.hasBehavior {
		return highest
	}
	return min(max(replicas, lowest), highest)
}

// limit returns how far towards desired the policies let the count go.
func (a *Autoscaler) limit(now time.Duration, replicas, desired int) int {
	switch {
	case !a.Spec.hasBehavior:
		return min(desired, max(2*replicas, 4))
	case desired > replicas:
		return min(desired, replicas+a.allowedChange(now, replicas, &a.Spec.up, 1))
	}
	return max(desired, replicas-a.allowedChange(now, replicas, &a.Spec.down, -1))
}

// allowedChange returns how many pods may be added (direction 1) or removed (-1) now.
func (a *Autoscaler) allowedChange(now time.Duration, replicas int, r *rules, direction int) int {
	if r.selectPolicy == autoscalingv2.DisabledPolicySelect {
		return 0
	}
	least, most := math.MaxInt, 0
	for _, policy := range r.policies {
		atStart := replicas
		for _, e := range after(a.scalings, now-time.Duration(policy.PeriodSeconds)*time.Second) {
			atStart -= e.replicas
		}
		change := max(0, direction*(furthest(policy, atStart, direction)-replicas))
		least, most = min(least, change), max(most, change)
	}
	if r.selectPolicy == autoscalingv2.MinChangePolicySelect {
		return least
	}
	return most
}

// furthest returns the count that a policy allows in a period that began with atStart.
// A percentage rounds to the larger change.
func furthest(policy autoscalingv2.HPAScalingPolicy, atStart, direction int) int {
	change := direction * int(policy.Value)
	if policy.Type == autoscalingv2.PodsScalingPolicy {
		return atStart + change
	}
	count := float64(atStart) * (1 + float64(change)/100)
	if direction > 0 {
		return int(math.Ceil(count))
	}
	return int(count)
}

// after returns the entries, which are in order of time, that are later than cutoff.
func after(entries []entry, cutoff time.Duration) []entry {
	for len(entries) > 0 && entries[0].at <= cutoff {
		entries = entries[1:]
	}
	return entries
}
