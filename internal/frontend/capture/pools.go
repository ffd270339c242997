package capture

import (
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	"github.com/dovetail-autoscaler/dovetail/api/dovetail"
	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud/catalog"
	"github.com/dovetail-autoscaler/dovetail/internal/cluster/forecast"
	"github.com/dovetail-autoscaler/dovetail/internal/frontend/manifest"
)

const defaultName = "default"

// assumePool adds a pool to input that has none.
func (c *completion) assumePool() {
	if len(manifest.All[*karpv1.NodePool](c.Objects)) > 0 {
		return
	}
	class := defaultName
	if classes := manifest.All[*awsv1.EC2NodeClass](c.Objects); len(classes) == 1 {
		class = classes[0].Name
	}
	in := func(key string, values ...string) karpv1.Requirement {
		return karpv1.Requirement{Key: key, Operator: corev1.NodeSelectorOpIn, Values: values}
	}
	pool := &karpv1.NodePool{ObjectMeta: metav1.ObjectMeta{Name: defaultName}}
	pool.Spec.Template.Spec = karpv1.NodeClaimTemplateSpec{
		NodeClassRef: karpv1.NodeClassReference{Group: awsv1.Group, Kind: awsv1.KindEC2NodeClass, Name: class},
		Requirements: []karpv1.Requirement{
			in(corev1.LabelArchStable, "amd64"),
			in(karpv1.LabelCapacityType, karpv1.CapacityTypeOnDemand),
			in(awsv1.LabelInstanceCategory, "c", "m", "r"),
			{Key: awsv1.LabelInstanceGeneration, Operator: corev1.NodeSelectorOpGt, Values: []string{"2"}},
		},
	}
	pool.Default()
	// Nodes of a pool that was left out must not be judged by this one.
	c.Objects = slices.DeleteFunc(c.Objects, func(object manifest.Object) bool { _, ok := object.(*karpv1.NodeClaim); return ok })
	c.assumedPool = pool
	c.Add(pool)
	c.Note("there is no NodePool, so a default one is assumed: amd64, on-demand, categories c, m and r from generation 3")
}

// completeClasses gives each pool a class, and resolves those that have no status.
func (c *completion) completeClasses() {
	classes := byName[*awsv1.EC2NodeClass](c.Capture)
	for _, pool := range written[*karpv1.NodePool](c) {
		ref := name{name: pool.Spec.Template.Spec.NodeClassRef.Name}
		if classes[ref] == nil {
			classes[ref] = &awsv1.EC2NodeClass{ObjectMeta: metav1.ObjectMeta{Name: ref.name}}
			classes[ref].Spec.AMISelectorTerms = []awsv1.AMISelectorTerm{{Alias: "al2023@latest"}}
			c.Add(classes[ref])
			c.Note("there is no EC2NodeClass %s, so AL2023 with default settings is assumed", ref.name)
		}
		c.moveKubelet(pool, classes[ref])
	}
	for _, class := range written[*awsv1.EC2NodeClass](c) {
		if len(class.Status.Subnets) == 0 || len(class.Status.AMIs) == 0 {
			c.resolve(class)
		}
	}
}

// moveKubelet gives a converted pool's kubelet settings to its class, or to a
// copy if other pools share the class.
func (c *completion) moveKubelet(pool *karpv1.NodePool, class *awsv1.EC2NodeClass) {
	var kubelet awsv1.KubeletConfiguration
	if json.Unmarshal([]byte(pool.Annotations[manifest.AnnotationKubelet]), &kubelet) != nil {
		return // the pool has none
	}
	shares := func(other *karpv1.NodePool) bool {
		return other != pool && other.Spec.Template.Spec.NodeClassRef.Name == class.Name
	}
	if slices.ContainsFunc(manifest.All[*karpv1.NodePool](c.Objects), shares) {
		class = class.DeepCopy()
		class.Name += "-" + pool.Name
		pool.Spec.Template.Spec.NodeClassRef.Name = class.Name
		c.Add(class)
	}
	class.Spec.Kubelet = &kubelet
	c.Note("the kubelet settings of NodePool %s are applied through EC2NodeClass %s, where v1 has them", pool.Name, class.Name)
}

// resolve makes up a class's status. It clears the image and subnet of the class's
// NodeClaims, which would not match that status and so seem to have drifted.
func (c *completion) resolve(class *awsv1.EC2NodeClass) {
	resolved := forecast.Offline(class).Status
	if len(class.Status.Subnets) == 0 {
		resolved.Subnets = nil
		for _, subnet := range c.Inventory.Subnets {
			if c.selects(class, subnet) {
				resolved.Subnets = append(resolved.Subnets, awsv1.Subnet{ID: subnet.ID, Zone: subnet.Zone, ZoneID: subnet.ZoneID})
			}
		}
	}
	class.Status, class.Status.Conditions = resolved, nil
	if len(resolved.Subnets) == 0 {
		class.SetCondition(awsv1.ConditionSubnetsReady, metav1.ConditionFalse, "SubnetsNotFound", "its subnetSelectorTerms match none of the given subnets", c.Time)
	}
	if len(class.Spec.CapacityReservationSelectorTerms) > 0 {
		c.Note("the capacity reservations of EC2NodeClass %s cannot be read from files, so none is used", class.Name)
	}
	for _, claim := range manifest.All[*karpv1.NodeClaim](c.Objects) {
		if claim.Spec.NodeClassRef.Name == class.Name {
			claim.Status.ImageID = ""
			delete(claim.Annotations, dovetail.AnnotationSubnet)
		}
	}
}

// selects applies a class's selector, if the subnet has tags to be judged by.
func (c *completion) selects(class *awsv1.EC2NodeClass, subnet catalog.Subnet) bool {
	return subnet.Tags == nil || len(class.Spec.SubnetSelectorTerms) == 0 || forecast.SelectsSubnet(class, subnet)
}
