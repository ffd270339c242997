package termination

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/component-helpers/storage/ephemeral"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/state"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/drain"
)

// attachedVolumes names the volumes that are yet to leave a drained node.
// Those of pods that stay to the end never will, and are left out.
func (r *Reconciler) attachedVolumes(ctx context.Context, node *corev1.Node, d drain.Drain, now time.Time) ([]string, error) {
	var attachments storagev1.VolumeAttachmentList
	if err := r.Cluster.Cached.List(ctx, &attachments, client.MatchingFields{state.ByNode: node.Name}); err != nil || len(attachments.Items) == 0 {
		return nil, err
	}
	var staying []string
	for _, pod := range d.Pods {
		if d.Awaits(pod, now) {
			continue
		}
		volumes, err := r.volumesOf(ctx, pod)
		if err != nil {
			return nil, err
		}
		staying = append(staying, volumes...)
	}
	var awaited []string
	for i := range attachments.Items {
		if name := attachments.Items[i].Spec.Source.PersistentVolumeName; name != nil && !slices.Contains(staying, *name) {
			awaited = append(awaited, *name)
		}
	}
	slices.Sort(awaited)
	return awaited, nil
}

func (r *Reconciler) volumesOf(ctx context.Context, p *model.Pod) ([]string, error) {
	var pod corev1.Pod
	if err := r.Cluster.Cached.Get(ctx, client.ObjectKey{Namespace: p.Namespace, Name: p.Name}, &pod); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	var volumes []string
	for i := range pod.Spec.Volumes {
		key := client.ObjectKey{Namespace: pod.Namespace}
		switch v := &pod.Spec.Volumes[i]; {
		case v.PersistentVolumeClaim != nil:
			key.Name = v.PersistentVolumeClaim.ClaimName
		case v.Ephemeral != nil:
			key.Name = ephemeral.VolumeClaimName(&pod, v)
		default:
			continue
		}
		var claim corev1.PersistentVolumeClaim
		if err := r.Cluster.Cached.Get(ctx, key, &claim); client.IgnoreNotFound(err) != nil {
			return nil, err
		}
		volumes = append(volumes, claim.Spec.VolumeName)
	}
	return volumes, nil
}
