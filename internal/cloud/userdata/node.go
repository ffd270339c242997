package userdata

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	"github.com/dovetail-autoscaler/dovetail/api/dovetail"
	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// For describes the node that a launch spec makes if EC2 picks one of its choices.
func For(spec cloud.LaunchSpec, choice model.Choice, cluster cloud.Cluster) Node {
	class := &spec.Class.Spec
	n := Node{
		Family:  spec.Class.Family(),
		Cluster: cluster,
		Labels:  bootLabels(spec.Claim, choice.Offering.CapacityType),
		Taints:  bootTaints(spec.Claim),
		RAID0:   class.InstanceStorePolicy == awsv1.InstanceStorePolicyRAID0,
	}
	if class.UserData != nil {
		n.Custom = *class.UserData
	}
	if class.Kubelet != nil {
		n.Kubelet = *class.Kubelet
	}
	// The limit is always stated, so that the node holds what was forecast.
	pods := choice.Type.Capacity[corev1.ResourcePods]
	if spec.MaxPods > 0 {
		pods = min(pods, int64(spec.MaxPods))
	}
	n.Kubelet.MaxPods = new(int32(pods))
	// A lower limit leaves the reservations as they were forecast, even if they follow max_pods.
	n.Kubelet.KubeReserved = withResults(n.Kubelet.KubeReserved, choice.Type.KubeReserved)
	n.Kubelet.SystemReserved = withResults(n.Kubelet.SystemReserved, choice.Type.SystemReserved)
	for _, image := range spec.Class.Status.AMIs {
		if image.ID == choice.Type.ImageID {
			n.ImageName = image.Name
		}
	}
	return n
}

// withResults returns a class's reservations with the results in the place of its expressions.
func withResults(written, results map[string]string) map[string]string {
	reserved := maps.Clone(written)
	for name := range written {
		reserved[name] = cmp.Or(results[name], written[name])
	}
	return reserved
}

// bootLabels leaves to registration the labels that depend on EC2's pick, so
// that many choices share a template.
func bootLabels(claim *karpv1.NodeClaim, capacityType string) map[string]string {
	labels := map[string]string{}
	maps.Copy(labels, claim.Labels)
	maps.DeleteFunc(labels, func(key, _ string) bool {
		owner := key == karpv1.LabelNodePool || key == awsv1.LabelNodeClass
		return karpv1.IsWellKnownLabel(key) && !owner || !kubeletMaySet(key)
	})
	labels[karpv1.LabelCapacityType] = capacityType
	labels[karpv1.LabelDoNotSyncTaints] = "true"
	return labels
}

// kubeletMaySet reports whether a label may go in user data. A kubelet that
// gives itself a label of Kubernetes's own domains may refuse to start.
func kubeletMaySet(key string) bool {
	domain, _, found := strings.Cut(key, "/")
	domain = "." + domain
	return !found || !strings.HasSuffix(domain, ".kubernetes.io") && !strings.HasSuffix(domain, ".k8s.io")
}

// bootTaints repeats no key and effect, since the API server refuses such a Node.
func bootTaints(claim *karpv1.NodeClaim) []corev1.Taint {
	wanted := slices.Concat(claim.Spec.Taints, claim.Spec.StartupTaints, []corev1.Taint{karpv1.UnregisteredTaint})
	if _, opening := claim.Annotations[dovetail.AnnotationGated]; opening {
		wanted = append(wanted, corev1.Taint{Key: model.TaintOpening, Effect: corev1.TaintEffectNoSchedule})
	}
	var taints []corev1.Taint
	for _, t := range wanted {
		if !slices.ContainsFunc(taints, func(earlier corev1.Taint) bool { return t.MatchTaint(&earlier) }) {
			taints = append(taints, corev1.Taint{Key: t.Key, Value: t.Value, Effect: t.Effect})
		}
	}
	return taints
}
