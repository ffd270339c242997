package kube

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/dovetail-autoscaler/dovetail/internal/testbed/scenario"
)

// SavedWorkloads holds a saved cluster's workloads, which may lack their pod
// templates. They only lend settings to the made-up ones, and any may be missing.
type SavedWorkloads struct {
	Deployments []*appsv1.Deployment
	Jobs        []*batchv1.Job
}

func byName[T Object](objects []T) map[types.NamespacedName]T {
	index := make(map[types.NamespacedName]T, len(objects))
	for _, object := range objects {
		index[nameOf(object)] = object
	}
	return index
}

// restoreDeployment completes a made-up Deployment from the saved one, which may be nil.
// A released pod counts as a replica only if its successor seems to be missing.
func restoreDeployment(d, saved *appsv1.Deployment, pods []*corev1.Pod) {
	wanted := 1
	if saved != nil {
		wanted = int(ptr.Deref(saved.Spec.Replicas, 1))
		d.Spec.Strategy, d.Spec.Paused = saved.Spec.Strategy, saved.Spec.Paused
		d.Spec.MinReadySeconds, d.Spec.ProgressDeadlineSeconds = saved.Spec.MinReadySeconds, saved.Spec.ProgressDeadlineSeconds
	}
	controlled := len(slices.DeleteFunc(slices.Clone(pods), scenario.IsReleased))
	d.Spec.Replicas = new(int32(max(controlled, min(wanted, len(pods))))) //nolint:gosec // It is a count of pods.
}

// restoreJob completes a made-up Job from the saved one, which may be nil.
func restoreJob(j, saved *batchv1.Job) {
	if saved == nil {
		return
	}
	j.Spec.BackoffLimit, j.Spec.BackoffLimitPerIndex = saved.Spec.BackoffLimit, saved.Spec.BackoffLimitPerIndex
	j.Spec.PodFailurePolicy, j.Spec.PodReplacementPolicy = saved.Spec.PodFailurePolicy, saved.Spec.PodReplacementPolicy
	uncounted := ptr.Deref(saved.Status.UncountedTerminatedPods, batchv1.UncountedTerminatedPods{}).Failed
	j.Status.Failed = saved.Status.Failed + int32(len(uncounted)) //nolint:gosec // It is a count of pods.
}
