package state

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/cluster/snapshot"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

const (
	byProviderID = "providerID"
	// ByNode is the cache's index of pods and volume attachments. For pods the
	// API server knows it too.
	ByNode = "spec.nodeName"
)

// An Index is a field by which the cache lists the objects of a kind.
type Index struct {
	Kind   client.Object
	Field  string
	Values client.IndexerFunc
}

// Indexes lists those that the reconcilers use.
func Indexes() []Index {
	return []Index{
		index(&corev1.Node{}, byProviderID, func(n *corev1.Node) string { return n.Spec.ProviderID }),
		index(&karpv1.NodeClaim{}, byProviderID, func(c *karpv1.NodeClaim) string { return c.Status.ProviderID }),
		index(&corev1.Pod{}, ByNode, func(p *corev1.Pod) string { return p.Spec.NodeName }),
		index(&storagev1.VolumeAttachment{}, ByNode, func(a *storagev1.VolumeAttachment) string { return a.Spec.NodeName }),
	}
}

func index[T client.Object](kind T, field string, value func(T) string) Index {
	return Index{Kind: kind, Field: field, Values: func(o client.Object) []string {
		if v := value(o.(T)); v != "" {
			return []string{v}
		}
		return nil
	}}
}

// NodesOf returns the cached Nodes of an instance: normally one, or none.
// Names are never compared, since a new instance may take a dead one's.
func (c *Cluster) NodesOf(ctx context.Context, providerID string) ([]corev1.Node, error) {
	var nodes corev1.NodeList
	err := c.Cached.List(ctx, &nodes, client.MatchingFields{byProviderID: providerID})
	return nodes.Items, err
}

// NodeOf returns a claim's Node, or nil. Of several it returns the newest. It
// asks the API server before it says that a registered Node is gone.
func (c *Cluster) NodeOf(ctx context.Context, claim *karpv1.NodeClaim) (*corev1.Node, error) {
	nodes, err := c.NodesOf(ctx, claim.Status.ProviderID)
	var node *corev1.Node
	for i := range nodes {
		if n := &nodes[i]; node == nil || n.CreationTimestamp.After(node.CreationTimestamp.Time) ||
			n.CreationTimestamp.Equal(&node.CreationTimestamp) && n.Name > node.Name {
			node = n
		}
	}
	if err != nil || node != nil || claim.Status.NodeName == "" {
		return node, err
	}
	node = &corev1.Node{}
	if err := c.Live.Get(ctx, client.ObjectKey{Name: claim.Status.NodeName}, node); err != nil || node.Spec.ProviderID != claim.Status.ProviderID {
		return nil, client.IgnoreNotFound(err)
	}
	return node, nil
}

// ClaimOf returns the cached claim of an instance, or nil.
func (c *Cluster) ClaimOf(ctx context.Context, providerID string) (*karpv1.NodeClaim, error) {
	return c.cachedClaim(ctx, providerID)
}

func (c *Cluster) cachedClaim(ctx context.Context, providerID string, opts ...client.ListOption) (*karpv1.NodeClaim, error) {
	var claims karpv1.NodeClaimList
	if err := c.Cached.List(ctx, &claims, append(opts, client.MatchingFields{byProviderID: providerID})...); err != nil || len(claims.Items) == 0 {
		return nil, err
	}
	return &claims.Items[0], nil
}

// PodsOn reads a node's unfinished pods, from Cluster.Cached or Cluster.Live.
func PodsOn(ctx context.Context, from client.Reader, node *corev1.Node) ([]*model.Pod, error) {
	var pods corev1.PodList
	if err := from.List(ctx, &pods, client.MatchingFields{ByNode: node.Name}); err != nil {
		return nil, fmt.Errorf("listing the pods of node %s: %w", node.Name, err)
	}
	store := snapshot.NewStore()
	store.SetNode(node)
	for i := range pods.Items {
		store.SetPod(&pods.Items[i])
	}
	return store.Snapshot(time.Time{}).Nodes[0].Pods, nil
}

// IsDeleting reports whether an object has been deleted and awaits its finalizers.
func IsDeleting(object client.Object) bool { return !object.GetDeletionTimestamp().IsZero() }

// IsForeign reports whether an object is a pool or a claim of another controller.
func IsForeign(object client.Object) bool {
	switch o := object.(type) {
	case *karpv1.NodePool:
		return o.Spec.Template.Spec.NodeClassRef.IsForeign()
	case *karpv1.NodeClaim:
		return o.Spec.NodeClassRef.IsForeign()
	default:
		return false
	}
}

// ReadLag is how long EC2 may take to show a new instance. Until then, not
// finding one proves nothing.
const ReadLag = 5 * time.Minute

// LaunchTime returns when a claim's instance was recorded, or else when the claim was made.
func LaunchTime(claim *karpv1.NodeClaim) time.Time {
	if claim.IsTrue(karpv1.ConditionLaunched) {
		return claim.Condition(karpv1.ConditionLaunched).LastTransitionTime.Time
	}
	return claim.CreationTimestamp.Time
}
