package aws

import (
	"cmp"
	"math"
	"slices"
	"strings"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/catalog"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/forecast"
	"github.com/dovetail-autoscaler/dovetail/internal/model"
)

const (
	// trialName stands for the claim, and for want of one the pool, in a dry run's tags.
	trialName = "validation"
	// maxTrials keeps a class that is denied within the small rate limit of RunInstances.
	maxTrials = 4
)

// trials returns the launches by which a class is validated, one for each of its
// pools. Each asks for a type that the class's nodes have, or else a common or cheap one.
func trials(inventory *cloud.Inventory, class *awsv1.EC2NodeClass, pools []karpv1.NodePool) []cloud.Order {
	usable := forecast.Class(cmp.Or(inventory.Catalog, catalog.Builtin()), class, forecast.DefaultOptions()).Types
	if len(usable) == 0 || len(class.Status.Subnets) == 0 {
		return nil
	}
	liked := map[string]int{"m5.large": 1, "m6g.large": 1}
	for _, instance := range inventory.Instances {
		if instance.Tags[awsv1.TagNodeClass] == class.Name {
			liked[instance.Type] = 2
		}
	}
	slices.SortStableFunc(usable, func(a, b *model.InstanceType) int {
		return cmp.Or(liked[b.Name]-liked[a.Name], cmp.Compare(listPrice(a), listPrice(b)))
	})
	var orders []cloud.Order
	for i := range pools {
		if pool := &pools[i]; pool.Spec.Template.Spec.NodeClassRef.Name == class.Name && len(orders) < maxTrials {
			if order, ok := poolTrial(class, pool, usable); ok {
				orders = append(orders, order)
			}
		}
	}
	if len(orders) == 0 {
		return []cloud.Order{trial(class, trialName, usable[0], class.Status.Subnets[0])}
	}
	return orders
}

// listPrice puts a type that is not on sale last.
func listPrice(t *model.InstanceType) float64 {
	if len(t.Offerings) == 0 {
		return math.Inf(1)
	}
	return t.Offerings[0].Price
}

// poolTrial asks for the first of the types that the pool allows in one of the class's zones.
func poolTrial(class *awsv1.EC2NodeClass, pool *karpv1.NodePool, types []*model.InstanceType) (cloud.Order, bool) {
	var requirements []model.Requirement
	dedicated := false
	for _, written := range pool.Spec.Template.Spec.Requirements {
		switch r := (model.Requirement{Key: model.StableKey(written.Key), Operator: written.Operator, Values: written.Values}); {
		case r.Key == awsv1.LabelInstanceTenancy:
			dedicated = dedicated || !r.Allows(awsv1.TenancyDefault, true)
		case r.Key != karpv1.LabelCapacityType:
			requirements = append(requirements, r)
		}
	}
	for _, t := range types {
		for _, o := range t.Offerings {
			// A key that neither has, such as the pool's own, has no bearing on the call.
			barred := slices.ContainsFunc(requirements, func(r model.Requirement) bool {
				value := cmp.Or(o.Labels[r.Key], t.Labels[r.Key])
				return (value != "" || strings.HasPrefix(r.Key, awsv1.Group+"/instance-")) && !r.Allows(value, value != "")
			})
			if !barred {
				subnet := slices.IndexFunc(class.Status.Subnets, func(s awsv1.Subnet) bool { return s.Zone == o.Zone })
				order := trial(class, pool.Name, t, class.Status.Subnets[subnet])
				order.Dedicated = dedicated
				return order, true
			}
		}
	}
	return cloud.Order{}, false
}

func trial(class *awsv1.EC2NodeClass, pool string, t *model.InstanceType, subnet awsv1.Subnet) cloud.Order {
	order := cloud.Order{
		Claim: &karpv1.NodeClaim{}, Class: class, Subnets: map[string]string{subnet.Zone: subnet.ID},
		Choices: []model.Choice{{Type: t, Offering: model.Offering{Zone: subnet.Zone, CapacityType: model.OnDemand}}},
	}
	order.Claim.Name = trialName
	order.Claim.Labels = map[string]string{karpv1.LabelNodePool: pool, awsv1.LabelNodeClass: class.Name}
	return order
}
