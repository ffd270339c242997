package awsemu

import (
	"slices"
	"strings"

	"github.com/dovetail-autoscaler/dovetail/internal/cloud/catalog"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
)

// A planRate is what a plan charges for one kind of usage.
type planRate struct {
	productType, service, usageType, operation, unit string
	region, instanceType, platform, tenancy          string
	dollars                                          float64
}

var planRateFilters = map[string]func(planRate) string{
	"region":             func(r planRate) string { return r.region },
	"instanceType":       func(r planRate) string { return r.instanceType },
	"productDescription": func(r planRate) string { return r.platform },
	"tenancy":            func(r planRate) string { return r.tenancy },
	"productType":        func(r planRate) string { return r.productType },
	"serviceCode":        func(r planRate) string { return r.service },
	"usageType":          func(r planRate) string { return r.usageType },
	"operation":          func(r planRate) string { return r.operation },
}

// These make the rates that the cluster does not pay differ from those that it does, so that a
// caller that forgets to filter gets wrong numbers, as it would on AWS.
const (
	otherRegionFactor = 1.12
	dedicatedFactor   = 1.06
)

// planRates lists a plan's rates. A Compute plan has them for a second region too.
func (s *Server) planRates(p ec2.SavingsPlan) []planRate {
	switch p.Type {
	case ec2.InstancePlan:
		return s.instanceRates(p, p.Region)
	case ec2.ComputePlan:
		here, there := s.account.Region(), s.account.OtherRegion()
		return slices.Concat(s.instanceRates(p, here), s.instanceRates(p, there), serverlessRates(here), serverlessRates(there))
	}
	return nil
}

func (s *Server) instanceRates(p ec2.SavingsPlan, region string) []planRate {
	var rates []planRate
	c := s.account.Catalog()
	for i := range c.Types {
		t := &c.Types[i]
		discount, covered := p.DiscountOn(t.Name)
		if !covered || c.OnDemand[t.Name] == 0 {
			continue
		}
		dollars, prefix := c.OnDemand[t.Name]*(1-discount), usagePrefix(region)
		if region != c.Region {
			dollars *= otherRegionFactor
		}
		if region == "us-east-1" {
			prefix = "" // EC2's first region has none.
		}
		add := func(usage, operation, platform, tenancy string, dollars float64) {
			rates = append(rates, planRate{
				productType: "EC2", service: "AmazonEC2", usageType: prefix + usage + ":" + t.Name, operation: operation, unit: "Hrs",
				region: region, instanceType: t.Name, platform: platform, tenancy: tenancy, dollars: dollars,
			})
		}
		add("BoxUsage", "RunInstances", ec2.LinuxPlatform, "shared", dollars)
		add("UnusedBox", "RunInstances", ec2.LinuxPlatform, "shared", dollars) // an idle capacity reservation
		add("DedicatedUsage", "RunInstances", ec2.LinuxPlatform, "dedicated", dollars*dedicatedFactor)
		if t.Arch == "amd64" {
			add("BoxUsage", "RunInstances:0002", "Windows", "shared", withLicence(dollars, t, "Windows"))
		}
	}
	return rates
}

func serverlessRates(region string) []planRate {
	prefix := usagePrefix(region)
	return []planRate{
		{productType: "Fargate", service: "AmazonECS", usageType: prefix + "Fargate-vCPU-Hours:perCPU", unit: "Hrs", region: region, dollars: 0.0324},
		{productType: "Fargate", service: "AmazonECS", usageType: prefix + "Fargate-GB-Hours", unit: "Hrs", region: region, dollars: 0.0036},
		{productType: "Lambda", service: "AWSLambda", usageType: prefix + "Lambda-GB-Second", operation: "Invoke", unit: "Lambda-GB-Second", region: region, dollars: 0.0000147},
	}
}

// usagePrefix returns a region's billing code, such as "USW2-". A few of AWS's own are less regular.
func usagePrefix(region string) string {
	return strings.ToUpper(strings.TrimSuffix(catalog.ZoneIDPrefix(region), "az"))
}

func (s *Server) describeSavingsPlanRates(req *request) (string, error) {
	input, err := decode[struct {
		plansQuery
		SavingsPlanID string
	}](req)
	if err != nil {
		return "", err
	}
	plans := s.account.SavingsPlans()
	i := slices.IndexFunc(plans, func(p ec2.SavingsPlan) bool { return p.ID == input.SavingsPlanID })
	if i < 0 {
		return "", ec2.Errorf("ResourceNotFoundException", "There is no Savings Plan with the ID %s.", input.SavingsPlanID)
	}
	key := func(r planRate) string { return r.usageType + " " + r.operation }
	found, next, err := queryPlans(s, req, input.plansQuery, s.planRates(plans[i]), key, planRateFilters)
	if err != nil {
		return "", err
	}
	results := make([]object, len(found))
	for i, r := range found {
		results[i] = s.renderPlanRate(r)
	}
	return marshal(struct {
		ID        string   `json:"savingsPlanId"`
		Results   []object `json:"searchResults"`
		NextToken string   `json:"nextToken,omitempty"`
	}{input.SavingsPlanID, results, next})
}

func (s *Server) renderPlanRate(r planRate) object {
	var properties []object
	for _, p := range [][2]string{
		{"instanceFamily", ec2.Family(r.instanceType)}, {"productDescription", r.platform},
		{"instanceType", r.instanceType}, {"tenancy", r.tenancy}, {"region", r.region},
	} {
		if p[1] != "" {
			properties = append(properties, object{"name": p[0], "value": p[1]})
		}
	}
	return object{
		"rate": amount(r.dollars), "currency": catalog.Currency(s.account.Region()), "unit": r.unit, "productType": r.productType,
		"serviceCode": r.service, "usageType": r.usageType, "operation": r.operation, "properties": properties,
	}
}
