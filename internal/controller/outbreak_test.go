package controller_test

import (
	"slices"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/cluster/snapshot"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
)

func TestNodesThatFailedChecksTogetherKeepTheirPDBsAsTheOutbreakShrinks(t *testing.T) {
	r := newRig(t, "two-pods.yaml")
	r.forbidEvictions()
	replica := r.start(r.account(), taps{}, "--disable-leader-election")
	// Status checks are read at each start, and then only once a minute.
	reread := func() {
		replica.stop()
		replica = r.start(r.account(), taps{}, "--disable-leader-election")
	}
	setHealth := func(claim karpv1.NodeClaim, health ec2.Health) {
		must(t, r.Account.SetHealth(snapshot.InstanceID(claim.Status.ProviderID), health))
	}
	r.await("both pods run", func() bool { return r.running() == 2 })
	failed := r.claims()
	for _, claim := range failed {
		setHealth(claim, ec2.Health{SystemImpaired: time.Now().Add(-time.Hour)})
	}
	reread()

	var replacement karpv1.NodeClaim
	r.await("both nodes drain, and a replacement has started", func() bool {
		staying := slices.DeleteFunc(r.claims(), func(c karpv1.NodeClaim) bool { return c.DeletionTimestamp != nil })
		if len(staying) == 0 || slices.ContainsFunc(staying, func(c karpv1.NodeClaim) bool { return c.Name == failed[0].Name || c.Name == failed[1].Name }) {
			return false
		}
		replacement = staying[0]
		return replacement.IsTrue(karpv1.ConditionInitialized)
	})
	setHealth(failed[1], ec2.Health{})
	// Its removal shows that the checks have been read again.
	setHealth(replacement, ec2.Health{EventCode: "instance-retirement", EventTime: time.Now().Add(time.Hour)})
	reread()
	r.await("the replacement is gone", func() bool {
		return !slices.ContainsFunc(r.claims(), func(c karpv1.NodeClaim) bool { return c.Name == replacement.Name })
	})
	if !slices.ContainsFunc(r.claims(), func(c karpv1.NodeClaim) bool {
		return c.Name == failed[0].Name && !metav1.HasAnnotation(c.ObjectMeta, karpv1.AnnotationTerminationTimestamp)
	}) {
		t.Error("the drain of the node that still fails was forced")
	}
}
