package fleet

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"maps"
	"math"
	"slices"
	"strings"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud/catalog"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

const (
	// dryRunName stands for the NodeClaim, and for want of one the pool, in a dry run's tags.
	dryRunName = "validation"
	// maxDryRuns bounds what one validation takes from the small rate limit of RunInstances.
	maxDryRuns = 30
)

// A TypesFunc returns a new list of the instance types that a class can launch from a
// catalogue. The caller supplies it, since forecasts belong to the layer above.
type TypesFunc func(*catalog.Catalog, *awsv1.EC2NodeClass) []*model.InstanceType

// A candidate is a launch to try as a dry run. It stands for all that share its pool, image and subnet.
type candidate struct {
	pool          string
	dedicated     bool
	instanceType  *model.InstanceType
	subnet        awsv1.Subnet
	capacityTypes []string
}

// Validate passes a class if dryRun passes one launch that its pools allow, since
// an error or a policy may concern only some types, images, subnets or tenancies.
// dryRun returns a [*cloud.Unusable] if EC2 refuses; any other error ends the search.
// If every candidate is refused, an unknown error is returned before a known one.
func Validate(inventory *cloud.Inventory, class *awsv1.EC2NodeClass, pools []karpv1.NodePool, types TypesFunc, dryRun func(cloud.LaunchSpec) error) error {
	for _, key := range slices.Sorted(maps.Keys(class.Spec.Tags)) {
		if awsv1.IsRestrictedTag(key) {
			return &cloud.Unusable{Reason: "TagValidationFailed", Message: fmt.Sprintf("spec.tags may not set %q, which the controller owns", key)}
		}
	}
	var first, unknown error
	var refused refusals
	dryRuns := 0
	for t := range candidates(inventory, class, pools, types) {
		if refused.ruleOut(t) {
			continue
		}
		err := dryRun(t.launchSpec(class))
		unusable, definite := errors.AsType[*cloud.Unusable](err)
		if !definite {
			return err
		}
		if first = cmp.Or(first, err); isUnknown(unusable) {
			unknown = cmp.Or(unknown, err)
		}
		switch f := (Failure{Code: unusable.Code, Message: unusable.Message}); {
		case f.scope() == scopeClass, f.ProfileMissing():
			return err
		case f.scope() == scopeImage:
			refused.images = append(refused.images, t.instanceType.ImageID)
		case f.scope() == scopeSubnet:
			refused.inSubnet = append(refused.inSubnet, t)
		case f.scope() == scopeUnknown, f.denied(), f.Code == "":
			refused.unexplained = append(refused.unexplained, t)
		default:
			return nil // a shortage, or a complaint about the type
		}
		if dryRuns++; dryRuns == maxDryRuns {
			break
		}
	}
	if dryRuns == 0 {
		return &cloud.Unusable{Reason: "NoInstanceTypes", Message: "no instance type suits the class's images, network interfaces, CPU options, enclave options and kubelet reservations"}
	}
	return cmp.Or(unknown, first)
}

// refusals holds the dry runs that EC2 refused, by what it blamed.
type refusals struct {
	images                []string
	inSubnet, unexplained []candidate
}

// ruleOut reports whether a candidate could tell nothing new. After an unexplained refusal, it must
// bring a new type or a new subnet.
func (r refusals) ruleOut(t candidate) bool {
	return slices.Contains(r.images, t.instanceType.ImageID) || slices.ContainsFunc(r.inSubnet, t.sameSubnet) ||
		slices.ContainsFunc(r.unexplained, t.sameHardware) && slices.ContainsFunc(r.unexplained, t.sameSubnet)
}

// DryRunError reads EC2's definite objection to a dry run of CreateFleet or RunInstances.
// It returns a [*cloud.Unusable] if the class is at fault, and else the answer itself.
func (r Request) DryRunError(answer *cloud.CallError) error {
	unusable := &cloud.Unusable{Reason: ReasonLaunchRefused, Code: answer.Code, Message: answer.Error()}
	switch failure := (Failure{Code: answer.Code, Message: answer.Message}); {
	case failure.CredentialsRefused():
		return answer
	case answer.Denied:
		unusable.Reason = strings.TrimPrefix(answer.Action, "ec2:") + "AuthCheckFailed"
	case failure.ProfileMissing() && r.NamedProfile:
		unusable.Reason = "InstanceProfileNotFound"
	case failure.ProfileMissing(), failure.TemplateMissing():
		// What was just made takes some seconds to be known everywhere.
		return answer
	}
	return unusable
}

func (c candidate) sameSubnet(other candidate) bool { return c.subnet.ID == other.subnet.ID }

func (c candidate) sameHardware(other candidate) bool {
	return c.instanceType == other.instanceType && c.dedicated == other.dedicated
}

func (c candidate) choice(capacityType string) model.Choice {
	return model.Choice{Type: c.instanceType, Offering: model.Offering{Zone: c.subnet.Zone, CapacityType: capacityType}}
}

func (c candidate) launchSpec(class *awsv1.EC2NodeClass) cloud.LaunchSpec {
	spec := cloud.LaunchSpec{
		Claim: &karpv1.NodeClaim{}, Class: class, Dedicated: c.dedicated,
		Subnets: map[string]string{c.subnet.Zone: c.subnet.ID}, Choices: []model.Choice{c.choice(model.OnDemand)},
	}
	spec.Claim.Name = dryRunName
	spec.Claim.Labels = map[string]string{karpv1.LabelNodePool: c.pool, awsv1.LabelNodeClass: class.Name}
	return spec
}

// candidates returns those of the pools that name the class, or else those of a pool
// that allows anything. They prefer types that the class's nodes have, and then
// common or cheap ones. The first nearly always passes, so a pool's are listed only when reached.
func candidates(inventory *cloud.Inventory, class *awsv1.EC2NodeClass, pools []karpv1.NodePool, types TypesFunc) iter.Seq[candidate] {
	usable := types(catalogFor(inventory, class), class)
	liked := map[string]int{"m5.large": 1, "m6g.large": 1}
	for _, instance := range inventory.Instances {
		if instance.Tags[awsv1.TagNodeClass] == class.Name {
			liked[instance.Type] = 2
		}
	}
	slices.SortStableFunc(usable, func(a, b *model.InstanceType) int {
		return cmp.Or(liked[b.Name]-liked[a.Name], cmp.Compare(listPrice(a), listPrice(b)))
	})
	return func(yield func(candidate) bool) {
		listed := false
		for i := range pools {
			if pools[i].Spec.Template.Spec.NodeClassRef.Name != class.Name {
				continue
			}
			for _, t := range poolCandidates(class, &pools[i], usable) {
				if listed = true; !yield(t) {
					return
				}
			}
		}
		if !listed {
			anything := &karpv1.NodePool{}
			anything.Name = dryRunName
			slices.Values(poolCandidates(class, anything, usable))(yield)
		}
	}
}

// catalogFor returns the account's catalogue. Until that has been read, it takes
// the built-in types to be on sale in the class's zones, whatever their region.
func catalogFor(inventory *cloud.Inventory, class *awsv1.EC2NodeClass) *catalog.Catalog {
	if inventory.Catalog != nil {
		return inventory.Catalog
	}
	var zones []string
	for _, subnet := range class.Status.Subnets {
		zones = append(zones, subnet.Zone)
	}
	return catalog.BuiltinIn(zones)
}

// listPrice puts a type that is not on sale last.
func listPrice(t *model.InstanceType) float64 {
	if len(t.Offerings) == 0 {
		return math.Inf(1)
	}
	return t.Offerings[0].Price
}

// poolCandidates pairs each image with each subnet, by the first type that the pool
// allows there. One type of another family follows, which tells a complaint about
// a type from one about the class.
func poolCandidates(class *awsv1.EC2NodeClass, pool *karpv1.NodePool, types []*model.InstanceType) []candidate {
	base, requirements := poolTerms(pool)
	var list, other []candidate
	paired := map[[2]string]bool{}
	for _, instanceType := range types {
		for _, subnet := range class.Status.Subnets {
			pair := [2]string{instanceType.ImageID, subnet.ID}
			if paired[pair] && (other != nil || family(instanceType.Name) == family(list[0].instanceType.Name)) || !allowedIn(subnet.Zone, instanceType, requirements) {
				continue
			}
			t := base
			t.instanceType, t.subnet = instanceType, subnet
			if paired[pair] {
				other = []candidate{t}
			} else {
				paired[pair], list = true, append(list, t)
			}
		}
	}
	return append(list, other...)
}

// poolTerms returns what all of a pool's candidates share, and its requirements of their types and zones.
func poolTerms(pool *karpv1.NodePool) (base candidate, requirements []model.Requirement) {
	base = candidate{pool: pool.Name, capacityTypes: []string{model.OnDemand, model.Spot}}
	for _, written := range pool.Spec.Template.Spec.Requirements {
		switch r := (model.Requirement{Key: model.StableKey(written.Key), Operator: written.Operator, Values: written.Values}); r.Key {
		case awsv1.LabelInstanceTenancy:
			base.dedicated = base.dedicated || !r.Allows(awsv1.TenancyDefault, true)
		case karpv1.LabelCapacityType:
			base.capacityTypes = slices.DeleteFunc(base.capacityTypes, func(name string) bool { return !r.Allows(name, true) })
		default:
			requirements = append(requirements, r)
		}
	}
	if len(base.capacityTypes) == 0 {
		base.capacityTypes = []string{model.Reserved}
	}
	return base, requirements
}

func allowedIn(zone string, t *model.InstanceType, requirements []model.Requirement) bool {
	return slices.ContainsFunc(t.Offerings, func(o model.Offering) bool {
		// A key that neither has, such as the pool's own, has no bearing on the call.
		return o.Zone == zone && !slices.ContainsFunc(requirements, func(r model.Requirement) bool {
			value := cmp.Or(o.Labels[r.Key], t.Labels[r.Key])
			return (value != "" || strings.HasPrefix(r.Key, awsv1.Group+"/instance-")) && !r.Allows(value, value != "")
		})
	})
}
