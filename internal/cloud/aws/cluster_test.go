package aws_test

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/cluster/snapshot"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
)

// A cluster takes pools and pods to instances by the controller's own steps, with
// a store in place of the API server.
type cluster struct {
	*fixture
	objects *snapshot.Store
	pools   map[string]*karpv1.NodePool
	classes map[string]*awsv1.EC2NodeClass
}

func (r *fixture) cluster(classes []*awsv1.EC2NodeClass, pools []*karpv1.NodePool) *cluster {
	r.t.Helper()
	c := &cluster{fixture: r, objects: snapshot.NewStore(), pools: map[string]*karpv1.NodePool{}, classes: map[string]*awsv1.EC2NodeClass{}}
	c.objects.SetOptions(model.Options{StaticCapacity: true, NoNomination: true})
	for _, class := range classes {
		if err := r.resolve(class); err != nil {
			r.t.Fatal(err)
		}
		c.classes[class.Name] = class
		c.objects.SetNodeClass(class)
	}
	for _, pool := range pools {
		c.pools[pool.Name] = pool
		c.objects.SetNodePool(pool)
	}
	c.objects.SetInventory(r.Inventory())
	return c
}

// decide plans for the cluster as it stands, some time from now.
func (c *cluster) snapshotAfter(d time.Duration) *model.Snapshot {
	return c.objects.Snapshot(c.clock.Now().Add(d))
}

// buy launches a planned node, and returns its NodeClaim as launched.
func (c *cluster) buy(launch model.Launch) (*karpv1.NodeClaim, ec2.Instance) {
	c.t.Helper()
	c.claims++
	claim := snapshot.NewNodeClaim(c.pools[launch.Pool], launch)
	claim.Name, claim.UID = fmt.Sprint(claim.GenerateName, c.claims), types.UID(fmt.Sprint("uid-", c.claims))
	claim.CreationTimestamp = metav1.NewTime(c.clock.Now())
	spec, _ := c.objects.LaunchSpec(claim, c.clock.Now())
	spec.Class = c.classes[claim.Spec.NodeClassRef.Name]
	launched, err := c.try(spec)
	if err != nil {
		c.t.Fatal(err)
	}
	outcome := c.objects.Forecast(claim, launched.Instance)
	claim.Labels, claim.Status.ProviderID = outcome.Labels, launched.Instance.ProviderID()
	claim.Status.Capacity, claim.Status.Allocatable = outcome.Capacity, outcome.Allocatable
	return claim, must(c.account.Instance(launched.Instance.ID))
}

// newPod returns a pod that tolerates taints, and is pending unless a node is named.
func newPod(name, cpu, node string) *corev1.Pod {
	pod := &corev1.Pod{}
	pod.Namespace, pod.Name, pod.UID = "default", name, types.UID(name)
	pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: name, UID: pod.UID + "-owner", Controller: new(true)}}
	pod.Spec.NodeName = node
	pod.Spec.Tolerations = []corev1.Toleration{{Key: "team", Operator: corev1.TolerationOpExists}}
	pod.Spec.Containers = []corev1.Container{{Name: "main"}}
	pod.Spec.Containers[0].Resources.Requests = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu)}
	pod.Status = corev1.PodStatus{Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}}
	if node == "" {
		pod.Status = corev1.PodStatus{Phase: corev1.PodPending, Conditions: []corev1.PodCondition{
			{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable},
		}}
	}
	return pod
}
