package scenario

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/dovetail-autoscaler/dovetail/internal/cloud/catalog"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
)

// The ConfigMap that tells the controller of commitments, and the key of its file.
const (
	CommitmentsConfigMap = "dovetail-commitments"
	CommitmentsKey       = "commitments.yaml"
)

// MaxCommitments bounds a scenario's Savings Plans and purchases of Reserved Instances together.
const MaxCommitments = 1000

// Commitments are what the account pays for in every hour, whatever the controller is told.
// They are written as in the ConfigMap.
type Commitments struct {
	SavingsPlans      []SavingsPlan       `json:"savingsPlans"`
	ReservedInstances []ReservedInstances `json:"reservedInstances"`
}

// A Commitment holds the fields that both kinds have.
type Commitment struct {
	// ID is what the ConfigMap's entries may refer to.
	ID string `json:"id"`
	// DollarsPerHour is a plan's commitment, or the price of each Reserved Instance.
	DollarsPerHour *float64 `json:"dollarsPerHour"`
	// By default the term began before the run, and lasts for three years.
	Starts Moment `json:"starts"`
	Ends   Moment `json:"ends"`
}

// A SavingsPlan is a Compute or an EC2 Instance Savings Plan.
type SavingsPlan struct {
	Commitment
	Type     string   `json:"type"`
	Family   string   `json:"family"`
	Discount *Percent `json:"discount"`
	// Discounts replaces Discount for the families and instance types that it names.
	Discounts map[string]Percent `json:"discounts"`
}

// ReservedInstances is one purchase of Reserved Instances.
type ReservedInstances struct {
	Commitment
	InstanceType string `json:"instanceType"`
	Count        int    `json:"count"`
	// Zone is empty if they are regional.
	Zone string `json:"zone"`
}

// ReadCommitments reads the file in the ConfigMap, and does not check its values. It shares no
// code with the controller's reader, so that a run's bill shows a mistake in that one.
func ReadCommitments(text string) (*Commitments, error) {
	type file struct {
		Version int `json:"version"`
		Commitments
	}
	data, err := yaml.YAMLToJSONStrict([]byte(text))
	if err != nil {
		return nil, err
	}
	f, unknown, err := unmarshal(data, func() *file { return new(file) })
	if err != nil {
		return nil, err
	}
	if f.Version != 1 {
		return nil, errors.New("version: want 1")
	}
	// The controller would refuse what only a scenario may say, and the run would look as if it had been told.
	p := &problems{errs: unknown}
	onlyDates := func(list string, i int, c Commitment) {
		p.require(c.Starts == Moment{} && c.Ends.after == 0, stepField(list, i), "a ConfigMap has no starts, and its ends is a date or a time")
	}
	for i := range f.SavingsPlans {
		plan := &f.SavingsPlans[i]
		plan.Family = strings.ToLower(plan.Family) // AWS's pages write M6a.
		onlyDates("savingsPlans", i, plan.Commitment)
		p.require(plan.Discounts == nil, stepField("savingsPlans", i), "a ConfigMap has no discounts")
	}
	for i, r := range f.ReservedInstances {
		onlyDates("reservedInstances", i, r.Commitment)
	}
	return &f.Commitments, errors.Join(p.errs...)
}

// Check returns what is wrong with commitments in a region that sells some instance types.
func (c *Commitments) Check(sold *catalog.Catalog) error {
	p := new(problems)
	c.validate(p, "", sold)
	return errors.Join(p.errs...)
}

// Commit gives a loaded scenario's account the commitments in a file. If told is set, it also adds
// the ConfigMap that holds the file.
func (s *Scenario) Commit(file string, told bool) error {
	c, err := ReadCommitments(file)
	if err != nil {
		return err
	}
	if err := c.Check(s.Catalog()); err != nil {
		return err
	}
	if s.Commitments = c; told {
		s.Manifests = append(s.Manifests, Manifest{objects: []*unstructured.Unstructured{{Object: map[string]any{
			"apiVersion": "v1", "kind": "ConfigMap",
			"metadata": map[string]any{"name": CommitmentsConfigMap, "namespace": "kube-system"},
			"data":     map[string]any{CommitmentsKey: file},
		}}}})
	}
	return nil
}

// completeCommitments gives an account that states no commitments those of the first ConfigMap.
func (s *Scenario) completeCommitments(p *problems) {
	if s.Commitments != nil {
		s.Commitments.validate(p, "commitments.", s.Catalog())
		return
	}
	text, found := s.firstCommitmentsFile()
	if !found {
		return
	}
	var err error
	if s.Commitments, err = ReadCommitments(text); err == nil {
		err = s.Commitments.Check(s.Catalog())
	}
	p.require(err == nil, "commitments", "is required, since the account cannot take them from the ConfigMap %s: %v", CommitmentsConfigMap, err)
}

func (s *Scenario) firstCommitmentsFile() (text string, found bool) {
	for _, step := range s.allSteps() {
		for _, object := range step.appliedObjects() {
			if object.GetKind() == "ConfigMap" && object.GetName() == CommitmentsConfigMap {
				text, _, _ = unstructured.NestedString(object.Object, "data", CommitmentsKey)
				return text, true
			}
		}
	}
	return "", false
}

func (c *Commitments) validate(p *problems, prefix string, sold *catalog.Catalog) {
	if n := len(c.SavingsPlans) + len(c.ReservedInstances); n > MaxCommitments {
		p.require(false, prefix+"savingsPlans and reservedInstances", "%d are more than the limit of %d", n, MaxCommitments)
		return
	}
	fieldOfID := map[string]string{}
	common := func(field string, c Commitment) {
		p.require(c.ID == "" || fieldOfID[c.ID] == "", field+".id", "%q is also the ID of %s", c.ID, fieldOfID[c.ID])
		fieldOfID[c.ID] = cmp.Or(fieldOfID[c.ID], field)
		p.require(c.ID == strings.ToLower(c.ID), field+".id", "want lower case, as in AWS's IDs, not %q", c.ID)
		p.require(c.DollarsPerHour != nil && *c.DollarsPerHour >= 0, field+".dollarsPerHour", "is required, and must not be negative")
		p.require(!c.Ends.notAfter(c.Starts), field+".ends", "must be after starts")
	}
	families := map[string]bool{}
	for i := range sold.Types {
		families[ec2.Family(sold.Types[i].Name)] = true
	}
	for i, plan := range c.SavingsPlans {
		field := fmt.Sprintf("%ssavingsPlans[%d]", prefix, i)
		common(field, plan.Commitment)
		oneOf(p, field+".type", plan.Type, ec2.ComputePlan, ec2.InstancePlan)
		p.require(plan.Type != ec2.InstancePlan || families[plan.Family], field+".family", "want an instance family such as m6a, not %q", plan.Family)
		p.require(plan.Type != ec2.ComputePlan || plan.Family == "", field+".family", "a Compute plan has none")
		p.require(plan.Discount != nil && *plan.Discount < 1, field+".discount", "is required, and must be below 100%%")
		for _, name := range slices.Sorted(maps.Keys(plan.Discounts)) {
			_, isType := sold.Type(name)
			p.require(isType || families[name], field+".discounts", "%q is not a known family or instance type", name)
			p.require(plan.Discounts[name] < 1, field+".discounts."+name, "must be below 100%%")
		}
	}
	for i, r := range c.ReservedInstances {
		field := fmt.Sprintf("%sreservedInstances[%d]", prefix, i)
		common(field, r.Commitment)
		p.require(r.Count > 0, field+".count", "must be above 0")
		if t, known := sold.Type(r.InstanceType); !known {
			p.require(false, field+".instanceType", "%q is not a known instance type", r.InstanceType)
		} else if r.Zone != "" {
			oneOf(p, field+".zone", r.Zone, t.Zones...)
		}
	}
}
