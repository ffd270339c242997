package health

import (
	"cmp"
	"slices"
	"time"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// Every wait here is a multiple of the pool's join timeout, so that one setting
// suits them all to slow or fast nodes.
const (
	// failingZoneDivisor shortens the wait for a node in a zone that is failing.
	failingZoneDivisor = 3
	// unusedDivisor gives the time for which the scheduler may pass a node over.
	unusedDivisor = 2
	// siblingDivisor gives the span within which nodes count as bought together.
	siblingDivisor = 15
	// avoidFactor outlasts the tries of several other choices.
	avoidFactor = 4
)

func (r *Review) timeouts(pool string) model.StartTimeouts {
	if p := r.pools[pool]; p != nil {
		return p.StartTimeouts.OrDefault()
	}
	return model.DefaultStartTimeouts
}

// waitUnit is the unit of a pool's waits.
func (r *Review) waitUnit(pool string) time.Duration {
	if join := r.timeouts(pool).Join; join != model.Never {
		return join
	}
	return model.DefaultStartTimeouts.Join
}

func hasWorkload(n *model.Node) bool { return slices.ContainsFunc(n.Pods, (*model.Pod).Movable) }

// timeOut gives up on the nodes that have had their time to join or initialise, or never will.
func (r *Review) timeOut() {
	for _, n := range r.nodes {
		if n.Ended && n.Phase == model.Launching {
			r.Removals = append(r.Removals, model.Removal{Node: n, Cause: r.fail(n, model.Cause{Reason: model.EndedEarly})})
			continue
		}
		cause, timeout := r.startTimeout(n)
		if timeout <= 0 {
			continue
		}
		if deadline := n.Created.Add(timeout); r.s.Now.Before(deadline) {
			r.requeueAt(deadline)
			continue
		}
		cause.Need = int64(timeout / time.Second)
		r.Removals = append(r.Removals, model.Removal{Node: n, Cause: r.fail(n, cause)})
	}
}

// startTimeout says what a node is awaited for and for how long, or returns no patience.
func (r *Review) startTimeout(n *model.Node) (cause model.Cause, timeout time.Duration) {
	t := r.timeouts(n.Pool)
	switch {
	case n.Phase == model.Launching && n.Name == "" && n.InstanceID != "":
		cause, timeout = model.Cause{Reason: model.NeverJoined}, t.Join
		if r.isFailing(n.Zone()) {
			cause.Detail, timeout = "most nodes in that zone are not ready", timeout/failingZoneDivisor
		} else if class := r.classOf(n); class != nil && class.Stale {
			cause.Detail = "AWS calls are failing (see the EC2NodeClass's conditions), and a node needs them to join"
		}
	case n.Phase != model.Registered, n.DoNotDisrupt, n.Origin.Inherited && hasWorkload(n):
		// Karpenter sets no bound, so what it left running is not evicted for this.
	case n.ReadySince.IsZero():
		cause, timeout = model.Cause{Reason: model.NeverInitialized, Detail: "it is not Ready"}, t.Startup
	case n.Starting:
		cause, timeout = model.Cause{Reason: model.NeverInitialized, Detail: "it still has a startup taint"}, t.Startup
	default:
		cause, timeout = model.Cause{Reason: model.NeverInitialized, Detail: "it does not advertise a resource that its pods request; check the device plugin"}, t.Startup
	}
	return cause, timeout
}

// FindUnused looks for new nodes that do not serve the pods that they were bought
// for, and removes those that stand empty. It reports whether it learned
// something, after which the plan is out of date.
func (r *Review) FindUnused(assignments []model.Assignment) (learned bool) {
	assigned := map[string]bool{}
	for _, a := range assignments {
		assigned[a.Node.Claim] = true
	}
	waitingSince := r.waitingSince()
	before := slices.Clone(r.observed.Breakers)
	for _, n := range r.nodes {
		if n.Phase != model.Initialized || n.ReadySince.IsZero() || !n.OpeningTaintSince.IsZero() {
			continue
		}
		switch cause := r.missedVolumes(n); {
		case cause.Reason != "":
			if !hasWorkload(n) && !assigned[n.Claim] && !n.DoNotDisrupt {
				r.Removals = append(r.Removals, model.Removal{Node: n, Cause: cause})
			}
		case hasWaitingPods(n, waitingSince) && !hasWorkload(n):
			r.checkEmpty(n, assigned[n.Claim])
		}
	}
	return !sameItems(before, r.observed.Breakers)
}

// checkEmpty deals with a node that stands empty while its pods wait. If the plan
// seats nothing on it, it has failed at once. It is removed once the scheduler has had time.
func (r *Review) checkEmpty(n *model.Node, assigned bool) {
	deadline := slices.MaxFunc([]time.Time{n.ReadySince, n.QuietSince}, time.Time.Compare).Add(r.waitUnit(n.Pool) / unusedDivisor)
	r.requeueAt(deadline)
	switch {
	case !r.s.Now.Before(deadline) && !n.DoNotDisrupt:
		r.Removals = append(r.Removals, model.Removal{Node: n, Cause: r.fail(n, model.Cause{Reason: model.NeverUsed})})
	case !assigned:
		r.fail(n, model.Cause{Reason: model.NeverUsed})
	}
}

// waitingSince returns, by shape key, when the oldest pod that the scheduler
// cannot place was made. It leaves out shapes with a node still on its way,
// since spread or affinity may hold their pods back until it is there.
func (r *Review) waitingSince() map[string]time.Time {
	oldest := map[string]time.Time{}
	for _, p := range r.s.Pending {
		if since, ok := oldest[p.Spec.Key]; p.Unschedulable && (!ok || p.Created.Before(since)) {
			oldest[p.Spec.Key] = p.Created
		}
	}
	for _, n := range r.nodes {
		if n.Phase != model.Initialized || !n.OpeningTaintSince.IsZero() {
			for key := range n.Planned {
				delete(oldest, key)
			}
		}
	}
	return oldest
}

func hasWaitingPods(n *model.Node, waitingSince map[string]time.Time) bool {
	for key := range n.Planned {
		if since, ok := waitingSince[key]; ok && !since.After(n.Created) {
			return true
		}
	}
	return false
}

// fail records that a node has failed all that it was bought for.
func (r *Review) fail(n *model.Node, cause model.Cause) model.Cause {
	return r.failFor(r.breakerKeys(n), n, cause)
}

// failFor records a node's failure in some breakers, and returns the cause with the node's particulars.
func (r *Review) failFor(keys []string, n *model.Node, cause model.Cause) model.Cause {
	cause.Pool, cause.Subject, cause.Key = n.Pool, n.InstanceType(), n.Zone()
	r.trip(keys, n, cause)
	r.avoid(n, cause.Reason)
	return cause
}

// avoid sends the next launch another way, going by what the evidence singles out.
func (r *Review) avoid(n *model.Node, reason model.Reason) {
	class := r.classOf(n)
	if class == nil {
		return
	}
	byType := model.Cooldown{Class: class.Name, InstanceType: n.InstanceType()}
	byZone := model.Cooldown{Class: class.Name, Zone: n.Zone()}
	var suspects []model.Cooldown
	switch here, elsewhere := r.joinedSince(n); {
	case reason != model.NeverJoined, here && !class.Stale:
		suspects = append(suspects, byType)
	case here:
	case elsewhere, r.zones[n.Zone()].notReady > r.zones[n.Zone()].ready:
		suspects = append(suspects, byZone)
	case !class.Stale: // in an outage no node joins, whatever was bought
		suspects = append(suspects, byZone, byType)
	}
	for i := range suspects {
		// Counting from the launch, a second look at the node changes nothing.
		suspects[i].Code, suspects[i].Until = string(reason), n.Created.Add(max(0, r.timeouts(n.Pool).Startup)+avoidFactor*r.waitUnit(n.Pool))
	}
	suspects = slices.DeleteFunc(suspects, func(c model.Cooldown) bool { return !c.Until.After(r.s.Now) })
	r.observed.Avoided = model.Memory{Cooldowns: r.observed.Avoided}.Cooled(suspects, r.s.Now).Cooldowns
	slices.SortFunc(r.observed.Avoided, func(a, b model.Cooldown) int {
		return cmp.Or(cmp.Compare(a.Class, b.Class), cmp.Compare(a.Zone, b.Zone), cmp.Compare(a.InstanceType, b.InstanceType))
	})
}

// joinedSince reports whether nodes of the same class that were bought with n,
// or after it, have joined in its zone and in others.
func (r *Review) joinedSince(n *model.Node) (here, elsewhere bool) {
	from := n.Created.Add(-r.waitUnit(n.Pool) / siblingDivisor)
	for _, other := range r.nodes {
		if other.Name != "" && !other.Created.Before(from) && r.classOf(other) == r.classOf(n) {
			here, elsewhere = here || other.Zone() == n.Zone(), elsewhere || other.Zone() != n.Zone()
		}
	}
	return here, elsewhere
}
