// Package gc removes instances that have no NodeClaim, and claims whose
// instance is gone.
//
// It acts only on a complete, fresh listing from EC2, and checks each finding
// against a second source first. An instance that has joined the cluster is
// drained like any other.
package gc

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	"github.com/dovetail-autoscaler/dovetail/api/dovetail"
	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/cluster/snapshot"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/nodeclaim/registration"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/loop"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/metrics"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/state"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/health"
)

const (
	// Leaks are likeliest after a crash, so the first passes come quickly.
	earlyPasses, earlyInterval = 20, 10 * time.Second
	interval                   = 2 * time.Minute
)

// A Controller collects garbage.
type Controller struct {
	Cluster *state.Cluster
	EC2     cloud.InstanceProvider
	Metrics *metrics.Metrics
	Clock   clock.PassiveClock
	Log     *slog.Logger
}

// AddTo adds the loop to a runner.
func (c *Controller) AddTo(runner loop.Runner) {
	passes := 0
	runner.AddLoop(loop.Loop{Name: "garbage-collection", Pass: func(ctx context.Context) loop.Next {
		if err := c.collect(ctx); err != nil && !loop.Stopping(ctx) {
			c.Log.Error("collecting garbage", "error", err)
		}
		wait := interval
		if passes++; passes <= earlyPasses {
			wait = earlyInterval
		}
		return loop.Next{At: c.Clock.Now().Add(wait)}
	}})
}

func (c *Controller) collect(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, interval)
	defer cancel()
	instances, err := c.EC2.Instances(ctx)
	if err != nil {
		return err
	}
	instances = slices.DeleteFunc(instances, isEnding)
	var claims karpv1.NodeClaimList
	if err := c.Cluster.Cached.List(ctx, &claims, client.UnsafeDisableDeepCopy); err != nil {
		return err
	}
	return errors.Join(c.collectInstances(ctx, instances, claims.Items), c.collectClaims(ctx, instances, claims.Items))
}

func isEnding(i cloud.Instance) bool {
	return i.State == cloud.StateShuttingDown || i.State == cloud.StateTerminated
}

func (c *Controller) collectInstances(ctx context.Context, instances []cloud.Instance, cached []karpv1.NodeClaim) error {
	suspects := c.unclaimed(instances, cached)
	if len(suspects) == 0 {
		return nil
	}
	var live karpv1.NodeClaimList
	if err := c.Cluster.Live.List(ctx, &live); err != nil {
		return err
	}
	var errs []error
	var unknown []cloud.Instance
	for _, instance := range c.unclaimed(suspects, live.Items) {
		nodes, err := c.Cluster.NodesOf(ctx, instance.ProviderID())
		switch {
		case err != nil:
			// With a count that may be short, no unknown instance is terminated.
			return errors.Join(append(errs, err)...)
		case len(nodes) == 0:
			unknown = append(unknown, instance)
		default:
			errs = append(errs, c.drain(ctx, &nodes[0]))
		}
	}
	return errors.Join(append(errs, c.terminate(ctx, unknown, len(live.Items)))...)
}

// unclaimed returns the instances of ours that no claim has, or may yet adopt.
func (c *Controller) unclaimed(instances []cloud.Instance, claims []karpv1.NodeClaim) []cloud.Instance {
	claimed, launching, hiding := map[string]bool{}, map[string]bool{}, map[string]bool{}
	for i := range claims {
		claim := &claims[i]
		claimed[snapshot.InstanceID(claim.Status.ProviderID)] = true
		launching[claim.Name] = claim.Status.ProviderID == "" && claim.Annotations[dovetail.AnnotationLaunchRequest] != ""
		if snapshot.HidesInstance(claim) {
			// Karpenter tags an instance with its claim only after it has joined, so any of the pool's may be the one.
			hiding[claim.Labels[karpv1.LabelNodePool]] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(instances), func(i cloud.Instance) bool {
		ours := i.Tags[awsv1.TagNodePool] != "" && i.Tags[awsv1.TagNodeClass] != ""
		return !ours || claimed[i.ID] || launching[i.Tags[awsv1.TagNodeClaim]] || hiding[i.Tags[awsv1.TagNodePool]] ||
			!health.MayHaveLeaked(i.LaunchTime, c.Clock.Now())
	})
}

// terminate ends instances that have neither a claim nor a Node.
func (c *Controller) terminate(ctx context.Context, unknown []cloud.Instance, claims int) error {
	if !health.MayTerminateUnknown(len(unknown), claims) {
		return fmt.Errorf("%d instances tagged for this cluster, such as %s, have no claim and no node here, and are left running: "+
			"check --cluster-name and the kubeconfig, and terminate them yourself if they have leaked", len(unknown), unknown[0].ID)
	}
	var errs []error
	for _, instance := range unknown {
		c.Log.Info("terminating a leaked instance", "providerID", instance.ProviderID())
		if err := c.EC2.Terminate(ctx, instance.ID); !errors.Is(err, cloud.ErrNotFound) {
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

// drain ends a leaked instance that has joined, by way of its Node's finalizer.
func (c *Controller) drain(ctx context.Context, node *corev1.Node) error {
	if state.IsDeleting(node) {
		return nil
	}
	c.Log.Info("draining a leaked instance", "providerID", node.Spec.ProviderID, "node", node.Name)
	if err := c.Cluster.Edit(ctx, node, func() { controllerutil.AddFinalizer(node, karpv1.TerminationFinalizer) }); err != nil {
		return err
	}
	return c.Cluster.Delete(ctx, node)
}

func (c *Controller) collectClaims(ctx context.Context, instances []cloud.Instance, claims []karpv1.NodeClaim) error {
	listed := map[string]bool{}
	for i := range instances {
		listed[instances[i].ID] = true
	}
	var errs []error
	for i := range claims {
		if id := snapshot.InstanceID(claims[i].Status.ProviderID); id != "" && !listed[id] && !isFinishing(&claims[i]) && !state.IsForeign(&claims[i]) {
			errs = append(errs, client.IgnoreNotFound(c.collectClaim(ctx, claims[i].DeepCopy())))
		}
	}
	return errors.Join(errs...)
}

// collectClaim deletes a claim that the listing lacks, if its instance is really gone.
func (c *Controller) collectClaim(ctx context.Context, claim *karpv1.NodeClaim) error {
	node, err := c.Cluster.NodeOf(ctx, claim)
	if err != nil {
		return err
	}
	instance, err := c.EC2.Instance(ctx, snapshot.InstanceID(claim.Status.ProviderID))
	switch {
	case errors.Is(err, cloud.ErrNotFound):
		if node != nil && registration.IsReady(node) || c.Clock.Since(state.LaunchTime(claim)) < state.ReadLag {
			return nil
		}
	case err != nil || !isEnding(instance):
		return err
	}
	if node == nil && !claim.IsTrue(karpv1.ConditionRegistered) {
		return c.Cluster.MarkEnded(ctx, claim, c.Clock.Now())
	}
	// EC2's word outweighs a Ready Node, which a new instance with the same address
	// may be keeping alive. An instance that is only shutting down is drained, since
	// that can take it many minutes.
	if instance.State == cloud.StateTerminated {
		if err := c.Cluster.MarkEnded(ctx, claim, c.Clock.Now()); err != nil {
			return err
		}
	}
	if state.IsDeleting(claim) {
		return nil
	}
	c.Log.Info("deleting a nodeclaim whose instance is gone", "nodeclaim", claim.Name, "providerID", claim.Status.ProviderID)
	c.Metrics.ClaimDisrupted(claim, "garbage_collected")
	return c.Cluster.Delete(ctx, claim)
}

// isFinishing reports that a claim only awaits the end of its instance.
func isFinishing(claim *karpv1.NodeClaim) bool {
	return state.IsDeleting(claim) && claim.IsTrue(karpv1.ConditionInstanceTerminating)
}
