package scenario

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/dovetail-autoscaler/dovetail/internal/frontend/record"
)

// fromKubeScheduler matches the messages of kube-scheduler's own FailedScheduling events.
var fromKubeScheduler = regexp.MustCompile(`^(0/\d+ nodes are|no nodes) available`)

// noteScheduling keeps what the controller last said of a pod that has no node.
func (r *recorder) noteScheduling(event Event) {
	var failure string
	switch {
	case event.Reason == "FailedScheduling" && !fromKubeScheduler.MatchString(event.Message):
		failure, r.schedulingFailure = event.Message, event.Message
	case event.Reason != "Nominated":
		return
	}
	if pod := r.pods.pods[event.UID]; pod != nil {
		pod.failure, pod.failedAt = failure, r.now
	}
}

// pendingWorkloads lists the pending pods by workload. Each gets the controller's
// latest reason for any of its pods, or else what the cluster shows.
func (r *recorder) pendingWorkloads() []record.PendingWorkload {
	pending := map[Workload][]*trackedPod{}
	for pod := range r.pods.waiting {
		if pod.Phase == Pending {
			pending[pod.workload.shownAs] = append(pending[pod.workload.shownAs], pod)
		}
	}
	var entries []record.PendingWorkload
	joinProblem := r.joinProblem()
	for workload, pods := range pending {
		slices.SortFunc(pods, func(a, b *trackedPod) int {
			return cmp.Or(cmp.Compare(a.failedAt, b.failedAt), cmp.Compare(a.UID, b.UID))
		})
		var failure, own string
		for _, pod := range pods {
			failure, own = cmp.Or(pod.failure, failure), cmp.Or(pod.PendingReason, own)
		}
		if failure != "" && joinProblem != "" {
			failure += "; " + joinProblem // The controller sees only that instances do not join.
		}
		entries = append(entries, record.PendingWorkload{
			Kind: workload.Kind, Name: workload.Name, Pods: len(pods), Reason: cmp.Or(failure, own, joinProblem, r.inferPendingReason()),
		})
	}
	slices.SortFunc(entries, func(a, b record.PendingWorkload) int {
		return cmp.Or(cmp.Compare(b.Pods, a.Pods), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind))
	})
	return entries
}

// joinProblem says why the last instance that could not join did not. It returns ""
// if there is none, or once that instance is gone and a later one has joined.
func (r *recorder) joinProblem() string {
	failure, laterJoined := r.last.JoinFailure, false
	for _, life := range slices.Backward(r.fleet.lifetimes) {
		if life.ID == failure.InstanceID && (life.Removed == nil || !laterJoined) {
			return "an instance cannot join: " + failure.Cause
		}
		laterJoined = laterJoined || life.Ready != nil
	}
	return ""
}

// noTimePassed is why pods are pending at the end of a run that ended as it began.
const noTimePassed = "no time passed: " + howToPassTime

// explainNoNodes says in a result why its pending pods never had a node to run on, if they had none.
func (r *recorder) explainNoNodes(result *record.Result) {
	const noNode = "no node ever joined, and pods are pending: "
	switch {
	case len(result.PendingWorkloads) == 0:
	case r.endedAtOnce && !r.nodeJoined:
		result.NoNodeJoined = noNode + noTimePassed
	case !r.poolWasReady:
		result.NoPoolReady = "no NodePool ever became ready, so nothing could be launched for the pending pods: " + poolProblems(r.last.Pools)
	case !r.nodeJoined:
		result.NoNodeJoined = noNode + cmp.Or(r.joinProblem(), result.PendingWorkloads[0].Reason)
	}
}

func (r *recorder) inferPendingReason() string {
	if r.endedAtOnce {
		return noTimePassed
	}
	o := r.last
	if !hasReadyPool(o) {
		return "no NodePool is ready: " + poolProblems(o.Pools)
	}
	ready := 0
	for _, node := range o.Nodes {
		if node.Ready {
			ready++
		}
	}
	if max(len(o.Claims), len(o.Instances)) > ready {
		return "the controller gave no reason, and some nodes are not ready yet"
	}
	return "the controller gave no reason"
}

func hasReadyPool(o *Observation) bool {
	return slices.ContainsFunc(o.Pools, func(p Pool) bool { return p.Ready })
}

func poolProblems(pools []Pool) string {
	problems := make([]string, len(pools))
	for i, pool := range pools {
		problems[i] = pool.Name + " (" + pool.Problem + ")"
	}
	return cmp.Or(strings.Join(problems, "; "), "there is none")
}

// A daemonTracker holds how long each pending daemon pod has waited, by UID.
type daemonTracker map[string]time.Duration

// update lets time pass for the pods that were pending, and takes in those that are now.
func (t daemonTracker) update(pending []string, elapsed time.Duration, totals *record.Totals) {
	if len(t)+len(pending) == 0 {
		return
	}
	before := maps.Clone(t)
	clear(t)
	for uid := range before {
		before[uid] += elapsed
		totals.LongestPendingDaemonSeconds = max(totals.LongestPendingDaemonSeconds, seconds(before[uid]))
	}
	for _, uid := range pending {
		t[uid] = before[uid]
	}
	totals.PeakPendingDaemons = max(totals.PeakPendingDaemons, len(pending))
}
