package scenario

import (
	"cmp"
	"path"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
)

// This file turns Kubernetes objects into the parts of an [Observation], so that
// an object means the same in every world.

// InstanceID returns the instance that a provider ID names.
func InstanceID(providerID string) string {
	_, id := path.Split(providerID)
	return id
}

// NodeOf returns what an observation shows of a node.
func NodeOf(node *corev1.Node) Node {
	seen := Node{Name: node.Name, InstanceID: InstanceID(node.Spec.ProviderID)}
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady {
			seen.Ready = condition.Status == corev1.ConditionTrue
		}
	}
	for _, taint := range node.Spec.Taints {
		seen.Taints = append(seen.Taints, taint.Key)
	}
	return seen
}

// ClaimOf returns what an observation shows of a NodeClaim.
func ClaimOf(claim *karpv1.NodeClaim) Claim {
	seen := Claim{Name: claim.Name, Pool: claim.Labels[karpv1.LabelNodePool], InstanceID: InstanceID(claim.Status.ProviderID)}
	if claim.IsTrue(karpv1.ConditionDisruptionReason) {
		seen.DisruptionReason = claim.Condition(karpv1.ConditionDisruptionReason).Reason
	}
	if claim.DeletionTimestamp != nil {
		seen.RemovalReason = cmp.Or(seen.DisruptionReason, inferRemovalReason(claim))
	}
	return seen
}

// inferRemovalReason says why a NodeClaim with no DisruptionReason was deleted, as far as it shows.
func inferRemovalReason(claim *karpv1.NodeClaim) string {
	life, expires := claim.Spec.ExpireAfter.Value()
	switch {
	case expires && claim.DeletionTimestamp.Sub(claim.CreationTimestamp.Time) >= life:
		return "Expired"
	case !claim.IsTrue(karpv1.ConditionRegistered):
		return "NeverJoined"
	case !claim.IsTrue(karpv1.ConditionInitialized):
		return "NeverInitialized"
	}
	return "Deleted"
}

// PoolOf returns what an observation shows of a NodePool.
func PoolOf(pool *karpv1.NodePool) Pool {
	seen := Pool{Name: pool.Name, Ready: pool.IsTrue(karpv1.ConditionReady)}
	if seen.Ready {
		return seen
	}
	seen.Problem = "the controller has not set its status"
	for _, kind := range []string{karpv1.ConditionValidationSucceeded, karpv1.ConditionNodeClassReady, karpv1.ConditionReady} {
		if c := pool.Condition(kind); c != nil && c.Status != metav1.ConditionTrue {
			seen.Problem = cmp.Or(c.Message, c.Reason)
			break
		}
	}
	return seen
}

// SetPools sets Pools, and PoolsReady from them.
func (o *Observation) SetPools(pools []Pool) {
	o.Pools, o.PoolsReady = pools, len(pools) > 0
	for _, pool := range pools {
		o.PoolsReady = o.PoolsReady && pool.Ready
	}
}

// FollowsNode reports whether a pod is a daemon or a static pod.
func FollowsNode(pod *corev1.Pod) bool {
	owner := metav1.GetControllerOfNoCopy(pod)
	return owner != nil && (owner.Kind == "DaemonSet" || owner.Kind == "Node")
}

// WorkloadOf returns a pod's controller, or the Deployment of a ReplicaSet that has one.
func WorkloadOf(pod *corev1.Pod) Workload {
	owner := ptr.Deref(metav1.GetControllerOfNoCopy(pod), metav1.OwnerReference{})
	if hash := pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey]; owner.Kind == "ReplicaSet" && hash != "" {
		owner.Kind, owner.Name = "Deployment", strings.TrimSuffix(owner.Name, "-"+hash)
	}
	return Workload{Kind: owner.Kind, Name: pod.Namespace + "/" + cmp.Or(owner.Name, pod.Name)}
}
