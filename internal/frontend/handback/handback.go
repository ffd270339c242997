// Package handback readies a cluster for Karpenter to take over from Dovetail.
//
// It clears what only Dovetail would have cleared: its taints, the marks of a
// disruption that was under way, nominations, deletion costs and its memory. It gives
// released pods back to their ReplicaSets, and cancels the launches whose nodes would join with its taint. It evicts nothing and deletes
// no node that has joined, and running it twice is harmless.
package handback

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dovetail-autoscaler/dovetail/api/dovetail"
	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/cluster/snapshot"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/nodeclaim/openingtaint"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/nodeclaim/registration"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/leader"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/memory"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/state"
)

// A HandBack is one run.
type HandBack struct {
	// Client needs Karpenter's kinds in its scheme. A dry-run client changes nothing.
	Client client.Client
	// Namespace is the controller's, and Lease names its lease.
	Namespace string
	Lease     client.ObjectKey
	Now       time.Time
	// Report is told of each object that is changed or needs attention.
	Report func(object, what string)
}

// Run clears the cluster. It refuses while Dovetail holds the lease.
func (h HandBack) Run(ctx context.Context) error {
	holder, err := h.holder(ctx)
	if err != nil {
		return err
	}
	if leader.IsDovetail(holder) {
		return fmt.Errorf("the lease %s is still held by Dovetail (%s); scale its Deployment to 0, wait 15 seconds and try again", h.Lease, holder)
	}
	var claims karpv1.NodeClaimList
	if err := h.Client.List(ctx, &claims); apimeta.IsNoMatchError(err) {
		return errors.New("the cluster has no NodeClaims, so there is nothing to hand back; is this the right context?")
	} else if err != nil {
		return err
	}
	var nodes corev1.NodeList
	if err := h.Client.List(ctx, &nodes); err != nil {
		return err
	}
	nodeOf := map[string]*corev1.Node{}
	for i := range nodes.Items {
		if node := &nodes.Items[i]; node.Spec.ProviderID != "" {
			nodeOf[node.Spec.ProviderID] = node
		}
	}
	// Once Karpenter leads, the taint and the condition that both use may be its own.
	shared := holder == ""
	openedByDovetail, stays := map[string]bool{}, map[string]bool{}
	for i := range claims.Items {
		claim := &claims.Items[i]
		if state.IsForeign(claim) {
			continue
		}
		if node := nodeOf[claim.Status.ProviderID]; node != nil {
			openedByDovetail[node.Name], stays[node.Name] = usesOpeningTaint(claim), shared && !state.IsDeleting(claim)
			err = h.clearClaim(ctx, claim, shared)
		} else {
			err = h.cancelLaunch(ctx, claim)
		}
		if err != nil {
			return err
		}
	}
	for i := range nodes.Items {
		if err := h.clearNode(ctx, &nodes.Items[i], stays[nodes.Items[i].Name]); err != nil {
			return err
		}
	}
	if err := h.clearNominations(ctx, openedByDovetail); err != nil {
		return err
	}
	if err := h.clearPods(ctx); err != nil {
		return err
	}
	return errors.Join(h.deleteMemory(ctx), h.warnOfClasses(ctx))
}

// holder returns who holds the lease now, or "".
func (h HandBack) holder(ctx context.Context) (string, error) {
	var lease coordinationv1.Lease
	if err := h.Client.Get(ctx, h.Lease, &lease); apierrors.IsNotFound(err) {
		return "", h.missingLease(ctx)
	} else if err != nil {
		return "", err
	}
	term := time.Duration(ptr.Deref(lease.Spec.LeaseDurationSeconds, 0)) * time.Second
	if lease.Spec.RenewTime == nil || h.Now.After(lease.Spec.RenewTime.Add(term)) {
		return "", nil
	}
	return ptr.Deref(lease.Spec.HolderIdentity, ""), nil
}

// missingLease tells a wrong namespace from a controller that ran with no lease.
func (h HandBack) missingLease(ctx context.Context) error {
	var leases coordinationv1.LeaseList
	if err := h.Client.List(ctx, &leases, client.MatchingFields{metav1.ObjectNameField: h.Lease.Name}); err != nil && !apierrors.IsForbidden(err) {
		return err
	}
	if len(leases.Items) > 0 {
		return fmt.Errorf("the lease %s is in the namespace %s, not %s; name the controller's with --namespace",
			h.Lease.Name, leases.Items[0].Namespace, h.Lease.Namespace)
	}
	h.Report("lease/"+h.Lease.Name, "not found, so make sure yourself that Dovetail has stopped")
	return nil
}

func usesOpeningTaint(claim *karpv1.NodeClaim) bool {
	return claim.Annotations[dovetail.AnnotationGated] != ""
}

// cancelLaunch deletes a NodeClaim with no node if Karpenter could not finish its launch.
// Either the instance's user data has the opening taint, which nothing would remove, or the
// instance is not on record, and Karpenter would buy a second.
func (h HandBack) cancelLaunch(ctx context.Context, claim *karpv1.NodeClaim) error {
	if snapshot.HidesInstance(claim) {
		h.Report("nodeclaim/"+claim.Name, "left as it is, since its status.providerID cannot be read")
		return nil
	}
	unrecorded := claim.Status.ProviderID == "" && claim.Annotations[dovetail.AnnotationLaunchRequest] != ""
	booting := claim.Status.ProviderID != "" && !claim.IsTrue(karpv1.ConditionRegistered)
	if cannotFinish := unrecorded || booting && usesOpeningTaint(claim); !cannotFinish || state.IsDeleting(claim) {
		return nil
	}
	if err := h.Client.Delete(ctx, claim); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("nodeclaim/%s: %w", claim.Name, err)
	}
	h.Report("nodeclaim/"+claim.Name, "launch cancelled; Karpenter will terminate its instance")
	return nil
}

func (h HandBack) clearClaim(ctx context.Context, claim *karpv1.NodeClaim, shared bool) error {
	return h.edit(ctx, claim, true, "nodeclaim/"+claim.Name, "disruption cancelled", func() {
		if shared && !state.IsDeleting(claim) {
			claim.RemoveCondition(karpv1.ConditionDisruptionReason)
		}
	})
}

func (h HandBack) clearNode(ctx context.Context, node *corev1.Node, stays bool) error {
	return h.edit(ctx, node, false, "node/"+node.Name, "taints lifted", func() {
		openingtaint.Open(node)
		node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(t corev1.Taint) bool {
			return strings.HasPrefix(t.Key, dovetail.Domain+"/") || registration.IsStandIn(t) || t.Key == karpv1.TaintKeyDisrupted && stays && !state.IsDeleting(node)
		})
	})
}

// clearNominations frees the pods that point at nodes which Dovetail opened,
// since Karpenter buys nothing for a nominated pod.
func (h HandBack) clearNominations(ctx context.Context, openedByDovetail map[string]bool) error {
	var pods corev1.PodList
	if err := h.Client.List(ctx, &pods, client.MatchingFields{state.ByNode: ""}); err != nil {
		return err
	}
	for i := range pods.Items {
		pod := &pods.Items[i]
		err := h.edit(ctx, pod, true, "pod/"+pod.Namespace+"/"+pod.Name, "nomination cleared", func() {
			if pod.Spec.NodeName == "" && openedByDovetail[pod.Status.NominatedNodeName] {
				pod.Status.NominatedNodeName = ""
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// clearPods gives released pods back to their ReplicaSets. It also removes the costs that steering
// has set, which Karpenter would take for the owners'.
func (h HandBack) clearPods(ctx context.Context) error {
	const pageSize = 500
	for next := ""; ; {
		var pods corev1.PodList
		if err := h.Client.List(ctx, &pods, client.Limit(pageSize), client.Continue(next)); err != nil {
			return err
		}
		for i := range pods.Items {
			pod := &pods.Items[i]
			object := "pod/" + pod.Namespace + "/" + pod.Name
			err := errors.Join(
				h.edit(ctx, pod, false, object, "deletion cost removed", func() {
					for name := range snapshot.DeletionCostChanges(pod, 0) {
						delete(pod.Annotations, name)
					}
				}),
				h.edit(ctx, pod, false, object, "given back to its ReplicaSet", func() { snapshot.GiveBack(pod, nil) }),
			)
			if err != nil {
				return err
			}
		}
		if next = pods.Continue; next == "" {
			return nil
		}
	}
}

// deleteMemory makes a later take-over start afresh, its 24-hour wait included.
func (h HandBack) deleteMemory(ctx context.Context) error {
	for _, name := range []string{memory.MemoryName, memory.InventoryName} {
		var stored corev1.ConfigMap
		stored.Namespace, stored.Name = h.Namespace, name
		if err := h.Client.Delete(ctx, &stored); err == nil {
			h.Report("configmap/"+name, "deleted")
		} else if !apierrors.IsNotFound(err) {
			return err
		}
	}
	return nil
}

func (h HandBack) edit(ctx context.Context, object client.Object, status bool, name, what string, change func()) error {
	stale := false
	err := retry.RetryOnConflict(retry.DefaultRetry, func() (err error) {
		if stale {
			if err := h.Client.Get(ctx, client.ObjectKeyFromObject(object), object); err != nil {
				return err
			}
		}
		stale = true
		before := object.DeepCopyObject().(client.Object)
		if change(); equality.Semantic.DeepEqual(before, object) {
			return nil
		}
		patch, err := state.ChangesSince(ctx, h.Client, before, object)
		if err != nil {
			return err
		}
		if status {
			err = h.Client.Status().Patch(ctx, object, patch)
		} else {
			err = h.Client.Patch(ctx, object, patch)
		}
		if err == nil {
			h.Report(name, what)
		}
		return err
	})
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}
