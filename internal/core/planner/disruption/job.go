package disruption

import (
	"fmt"
	"slices"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/cost"
)

// Kubernetes counts an evicted pod as a failure of its Job. A Job is failed only for a node that
// is drifted, as it is by Karpenter, or deleted.

// failsJob returns a cause if evicting all of the pods would fail a Job.
func (p *pass) failsJob(pods []*model.Pod) model.Cause {
	if p.Options.NoProtection {
		return model.Cause{}
	}
	var evictions map[*workload]int
	for _, pod := range pods {
		if pod.Spec.Owner != model.OwnerJob || !pod.Deleted.IsZero() {
			continue
		}
		if evictions == nil {
			evictions = map[*workload]int{}
		}
		w := p.specOf(pod).workload
		evictions[w]++
		if why := p.whyFatal(pod, evictions[w]); why != "" {
			return model.Cause{Reason: model.FailsJob, Subject: nameOf(pod), Key: pod.Spec.Workload, Detail: why}
		}
	}
	return model.Cause{}
}

// whyFatal says why a Job would not survive a pod's eviction, which is the last of that many.
func (p *pass) whyFatal(pod *model.Pod, evictions int) string {
	job := p.job(pod.Spec.Workload)
	if job == nil {
		return "the Job cannot be read, and may have no retry left"
	}
	retries := job.Retries
	if job.CountsWhenStopped {
		retries -= p.specOf(pod).workload.ending
	}
	// The successor has to redo the work, and the pod is taken to be half done.
	late := !job.Deadline.IsZero() && !pod.Started.IsZero() && job.Deadline.Sub(p.Now) < 2*p.Now.Sub(pod.Started)
	switch {
	case job.OnEviction == model.FailureFatal:
		return "its podFailurePolicy says so"
	case late:
		return "its activeDeadlineSeconds leave too little time to start again"
	case job.OnEviction == model.FailureIgnored:
		return ""
	case job.IndexRetries != nil && pod.IndexFailures >= *job.IndexRetries:
		return "its backoffLimitPerIndex leaves no retry"
	case retries <= 0:
		return "its backoffLimit leaves no retry"
	case evictions > retries:
		return fmt.Sprintf("more of its pods would be evicted than the %d that its backoffLimit still allows", retries)
	default:
		return ""
	}
}

func (p *pass) job(name string) *model.Job {
	if p.lazyJobs == nil {
		p.lazyJobs = make(map[string]*model.Job, len(p.Jobs))
		for _, job := range p.Jobs {
			p.lazyJobs[job.Namespace+"/"+job.Name] = job
		}
	}
	return p.lazyJobs[name]
}

// jobBlocker returns the Job that keeps a node. For consolidation, pods that may end soon only
// delay the node, so that it is steered meanwhile.
func (p *pass) jobBlocker(n *node, reason model.Reason) model.Cause {
	cause := p.failsJob(n.movable)
	switch {
	case reason == model.NodeDrifted, cause.Reason == "":
		return model.Cause{}
	case reason == model.NodeUnderutilized:
		return p.failsJob(slices.DeleteFunc(slices.Clone(n.movable), func(pod *model.Pod) bool { return cost.MayEndSoon(pod, p.Now) }))
	default:
		return cause
	}
}

// withinRetries leaves out the nodes that would fail a Job together with those before them.
func (p *pass) withinRetries(nodes []*node) []*node {
	var evicted []*model.Pod
	return filter(nodes, func(n *node) bool {
		own := slices.DeleteFunc(slices.Clone(n.movable), func(pod *model.Pod) bool { return pod.Spec.Owner != model.OwnerJob })
		if len(own) > 0 && p.failsJob(slices.Concat(evicted, own)).Reason != "" {
			return false
		}
		evicted = append(evicted, own...)
		return true
	})
}
