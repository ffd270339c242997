package events

import (
	"context"
	"iter"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	autoscaling "github.com/dovetail-autoscaler/dovetail/api/autoscaling/v1beta1"
	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
	karpv1alpha1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1alpha1"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// Notices turns notices into events, skipping objects that the cache lacks.
func Notices(ctx context.Context, cache client.Reader, notices []model.Notice) iter.Seq[Event] {
	return func(yield func(Event) bool) {
		for _, n := range notices {
			object, key := subject(n)
			if object == nil || cache.Get(ctx, key, object, client.UnsafeDisableDeepCopy) != nil {
				continue
			}
			e := Event{Object: object, Warning: n.Warning, Reason: string(n.Cause.Reason), Message: n.Cause.Message()}
			switch {
			case n.Cause.Reason == model.SubnetLow:
				e.Topic = n.Cause.Subject // its numbers change with every count
			case n.Cause.Reason == model.NoOfferings && n.Kind == karpv1.KindNodePool:
				e.Reason = "NoCompatibleInstanceTypes" // as Karpenter has it
			}
			if !yield(e) {
				return
			}
		}
	}
}

func subject(n model.Notice) (client.Object, client.ObjectKey) {
	key := client.ObjectKey{Name: n.Name}
	switch n.Kind {
	case karpv1.KindNodePool:
		return &karpv1.NodePool{}, key
	case karpv1.KindNodeClaim:
		return &karpv1.NodeClaim{}, key
	case awsv1.KindEC2NodeClass:
		return &awsv1.EC2NodeClass{}, key
	case karpv1alpha1.KindNodeOverlay:
		return &karpv1alpha1.NodeOverlay{}, key
	case "Node":
		return &corev1.Node{}, key
	case autoscaling.KindCapacityBuffer:
		key.Namespace, key.Name, _ = strings.Cut(n.Name, "/")
		return &autoscaling.CapacityBuffer{}, key
	case "Pod":
		key.Namespace, key.Name, _ = strings.Cut(n.Name, "/")
		return &corev1.Pod{}, key
	default:
		return nil, key
	}
}
