package manifest

import (
	"cmp"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
)

// savedWithoutTemplate reports whether an object is of a workload kind that a saved snapshot
// holds without its pod template.
func savedWithoutTemplate(object Object) bool {
	switch object.(type) {
	case *appsv1.Deployment, *batchv1.Job:
		return true
	default:
		return false
	}
}

// overlay gives a workload's manifest what applying it would leave of the saved object: the
// status, and the replicas if it states none. A dump from a cluster has its own.
func overlay(written, saved Object) {
	if written.GetUID() != "" {
		return
	}
	switch o := written.(type) {
	case *appsv1.Deployment:
		was := saved.(*appsv1.Deployment)
		o.Spec.Replicas, o.Status = cmp.Or(o.Spec.Replicas, was.Spec.Replicas), was.Status
	case *batchv1.Job:
		o.Status = saved.(*batchv1.Job).Status
	}
}
