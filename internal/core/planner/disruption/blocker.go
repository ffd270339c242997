package disruption

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/api/dovetail"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/drain"
)

const (
	// newNodeGrace is how long a new node has to get pods.
	newNodeGrace = 10 * time.Second
	// inheritedWait is how long after a take-over inherited nodes keep their pods.
	inheritedWait = 24 * time.Hour
)

// blocker returns why a node may not be disrupted voluntarily for a reason, or the zero Cause.
func (p *pass) blocker(n *node, reason model.Reason) model.Cause {
	if causes := p.busy(n, reason); len(causes) > 0 {
		return causes[0]
	}
	if cause := p.protection(n, reason); cause.Reason != "" || outlastsProtection(n, reason) {
		return cause
	}
	if n.mayHoldBack || p.cache.pdbs.MayRefuse(n.movable, &n.pdbs) {
		for _, pod := range n.movable {
			if cause := p.refusal(n, pod, reason); cause.Reason != "" {
				return cause
			}
		}
	}
	return cmp.Or(p.jobBlocker(n, reason), p.drawsPodsBack(n, reason))
}

// refusal returns why a pod can be neither evicted nor released now, if so.
func (p *pass) refusal(n *node, pod *model.Pod, reason model.Reason) model.Cause {
	if cause := p.failedSurge(n, pod, reason); cause.Reason != "" {
		return cause
	}
	if cause := p.sharedClaimBlocker(n, pod); cause.Reason != "" {
		return cause
	}
	cause := p.pdbBlocker(pod)
	if cause.Reason == "" {
		return cause
	}
	d := p.surges.Decide(pod, n.Node, mustGo(reason))
	if cause.Detail = d.Excluded; d.Surge != nil {
		return model.Cause{}
	}
	return cause
}

// busy lists what is under way on a node, and must end before it is disrupted for a reason.
func (p *pass) busy(n *node, reason model.Reason) (causes []model.Cause) {
	if !n.IsOpen() {
		causes = append(causes, model.Cause{Reason: model.NotInitialized})
	}
	if n.Operation != "" && p.operation(n.Operation) != nil {
		causes = append(causes, waitingFor(n.Operation))
	}
	for _, pod := range n.released {
		causes = append(causes, surging(pod))
	}
	if n.assigned > 0 {
		causes = append(causes, model.Cause{Reason: model.Awaited, Have: int64(n.assigned)})
	}
	if !n.empty() && beingDrained(n.Node, p.Now) {
		causes = append(causes, model.Cause{Reason: model.BeingDrained, Until: n.QuietSince.Add(drainPause)})
	}
	if reason == model.NodeUnhealthy {
		return slices.DeleteFunc(causes, func(busy model.Cause) bool { return !holdsUpRepair(busy) })
	}
	return causes
}

func surging(released *model.Pod) model.Cause {
	return model.Cause{Reason: model.Surging, Subject: released.NamespacedName(), Until: released.Released.Deadline}
}

// outlastsProtection reports whether the node's pods can only delay its removal:
// a drifted node with a terminationGracePeriod goes when that has run out, and an unhealthy one
// when its fault's grace has.
func outlastsProtection(n *node, reason model.Reason) bool {
	return reason == model.NodeUnhealthy || reason == model.NodeDrifted && n.TerminationGrace != nil
}

// protection returns the blockers that also cancel an operation under way: do-not-disrupt, a pod
// without a controller and a local volume.
func (p *pass) protection(n *node, reason model.Reason) model.Cause {
	if cause := p.annotation(n, reason); cause.Reason != "" || reason == model.NodeExpiring || outlastsProtection(n, reason) {
		return cause
	}
	for _, pod := range n.mayBlock {
		if cause := unmovable(pod, reason); cause.Reason != "" {
			return cause
		}
	}
	return model.Cause{}
}

// unmovable returns why a pod would have no working successor. As in Karpenter, drift evicts a
// pod that nothing will recreate. It does not evict a pod with a local volume: the data would be
// lost, and the pod would stay pending until its PersistentVolumeClaim is deleted.
func unmovable(pod *model.Pod, reason model.Reason) model.Cause {
	switch {
	case pod.Spec.Owner == model.OwnerNone && reason != model.NodeDrifted:
		return model.Cause{Reason: model.NoController, Subject: pod.NamespacedName()}
	case pod.Spec.LocalVolume != "":
		return model.Cause{Reason: model.HasLocalVolume, Subject: pod.NamespacedName(), Key: pod.Spec.LocalVolume}
	default:
		return model.Cause{}
	}
}

// annotation returns the do-not-disrupt or do-not-repair annotation that keeps a node, if any. A
// field that is not understood counts as one, since it might ask for the same.
func (p *pass) annotation(n *node, reason model.Reason) model.Cause {
	if n.Unsupported != nil {
		return *n.Unsupported
	}
	switch repair := reason == model.NodeUnhealthy; {
	case repair && n.DoNotRepair:
		return model.Cause{Reason: model.DoNotRepair}
	case !repair && n.DoNotDisrupt:
		return model.Cause{Reason: model.DoNotDisrupt}
	}
	var first *model.Pod
	for _, pod := range n.annotated {
		if pod.Protected(p.Now) && (first == nil || pod.NamespacedName() < first.NamespacedName()) {
			first = pod
		}
	}
	if first == nil || outlastsProtection(n, reason) {
		return model.Cause{}
	}
	return p.podAnnotation(first)
}

func (p *pass) podAnnotation(pod *model.Pod) model.Cause {
	if !pod.Protected(p.Now) || !pod.Deleted.IsZero() {
		return model.Cause{}
	}
	cause := model.Cause{Reason: model.DoNotDisrupt, Subject: pod.NamespacedName()}
	if pod.DoNotDisrupt.For > 0 && !pod.Started.IsZero() {
		cause.Until = pod.Started.Add(pod.DoNotDisrupt.For)
	}
	return cause
}

// pdbBlocker returns why the Eviction API would refuse a pod now, if it would.
func (p *pass) pdbBlocker(pod *model.Pod) model.Cause {
	pdbs := p.surges.PDBsOf(pod)
	if len(pdbs) == 0 || !p.evictable(pod) || len(pdbs) == 1 && (pdbs[0].Allowed > 0 || pdbs[0].EvictsUnhealthy && !pod.Ready) {
		return model.Cause{}
	}
	return model.Cause{Reason: model.PDBBlocks, Key: pdbs[0].Namespace + "/" + pdbs[0].Name, Subject: pod.NamespacedName(), Have: int64(len(pdbs))}
}

// evictable reports whether the pod has yet to be evicted, and is one that a drain would evict.
func (p *pass) evictable(pod *model.Pod) bool {
	return pod.Deleted.IsZero() && drain.Drainable(pod, p.Now)
}

// forbidden returns the setting of the node's pool that rules out consolidating it, if any.
func forbidden(n *node) model.Cause { return firstOf(forbiddingSettings(n)) }

func forbiddingSettings(n *node) (causes []model.Cause) {
	if n.pool.Replicas != nil {
		return []model.Cause{{Reason: model.PolicyForbids, Key: "replicas", Subject: "set"}}
	}
	if n.pool.Disruption.ConsolidateAfter == model.Never {
		causes = append(causes, model.Cause{Reason: model.PolicyForbids, Key: "consolidateAfter", Subject: "Never"})
	}
	if n.pool.Disruption.Policy == model.WhenEmpty && !n.empty() {
		causes = append(causes, model.Cause{Reason: model.PolicyForbids, Key: "consolidationPolicy", Subject: model.WhenEmpty})
	}
	return causes
}

// emptyBlocker returns why an empty node may not be removed, apart from consolidateAfter and
// budgets.
func (p *pass) emptyBlocker(n *node) model.Cause {
	return cmp.Or(forbidden(n), p.blocker(n, model.NodeEmpty))
}

// consolidationBlocker returns why a node's pods may not be moved to save money or to balance
// zones, apart from consolidateAfter and budgets.
func (p *pass) consolidationBlocker(n *node) model.Cause {
	if cause := cmp.Or(forbidden(n), p.blocker(n, model.NodeUnderutilized), p.tooManyTolerate(n)); cause.Reason != "" {
		return cause
	}
	return firstOf(p.consolidationWaits(n))
}

// consolidationWaits lists the waits that hold back consolidation alone.
func (p *pass) consolidationWaits(n *node) (causes []model.Cause) {
	if !n.pool.HasFreshData() || n.Price == 0 {
		causes = append(causes, model.Cause{Reason: model.StaleData})
	}
	until := p.history.TakenOver.Add(inheritedWait)
	if n.Origin.Inherited && !n.pool.Disruption.ConsolidateInherited && until.After(p.Now) {
		causes = append(causes, model.Cause{Reason: model.Inherited, Key: dovetail.AnnotationConsolidateInherited, Until: until})
	}
	if !p.movedForLoad {
		return causes
	}
	if i := slices.IndexFunc(n.movable, p.movedForThisLoad); i >= 0 {
		causes = append(causes, model.Cause{Reason: model.RecentlyMoved, Subject: n.movable[i].NamespacedName()})
	}
	return causes
}

// quiet reports whether the node's consolidateAfter has passed.
func (p *pass) quiet(n *node) bool {
	after := n.pool.Disruption.ConsolidateAfter
	return after != model.Never && n.Phase == model.Initialized && p.reachedOrRequeue(n.QuietSince.Add(after))
}

// consolidateAfterBlocker returns [model.NotQuiet] for a node whose pods changed too recently for it to be
// removed.
func (p *pass) consolidateAfterBlocker(n *node) model.Cause {
	due := n.QuietSince.Add(n.pool.Disruption.ConsolidateAfter)
	if n.empty() {
		due = model.Latest(due, n.ReadySince.Add(newNodeGrace))
	}
	if p.reachedOrRequeue(due) {
		return model.Cause{}
	}
	return model.Cause{Reason: model.NotQuiet, Until: due}
}

// poolBlocker returns why a pool can start no evicting operation for a reason: another
// operation, or a backoff.
func (p *pass) poolBlocker(pl *pool, reason model.Reason) model.Cause {
	if id := cmp.Or(pl.operationByReason[reason], pl.busy); id != "" {
		return waitingFor(id)
	}
	return p.backoffBlocker(pl, reason)
}

func (p *pass) backoffBlocker(pl *pool, reason model.Reason) model.Cause {
	if s := p.backoff(pl, reason); s != nil && !p.reachedOrRequeue(s.Until) {
		return stalled(s)
	}
	return model.Cause{}
}

func takesPods(n *model.Node) bool {
	return n.IsOpenAndReady() && !n.HasTaint(corev1.TaintNodeUnschedulable)
}

// skipping returns a test for the nodes that take no pods in a what-if: those given, and the
// unavailable ones.
func (p *pass) skipping(also map[*node]bool) func(*model.Node) bool {
	return func(n *model.Node) bool { return also[p.nodeOf[n]] || p.unavailable(n) }
}

// unavailable reports whether no operation may count on a node to take pods.
func (p *pass) unavailable(of *model.Node) bool {
	if !takesPods(of) {
		return true
	}
	n := p.nodeOf[of]
	return n != nil && (!n.staying() || n.assigned > 0 || n.Operation != "" && p.operation(n.Operation) != nil)
}
