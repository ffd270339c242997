package v1

import "cmp"

const (
	defaultExpireAfter DurationOrNever = "720h"
	defaultBudgetNodes string          = "10%"
)

// Default fills in what the API server would, for a pool read from a file.
func (p *NodePool) Default() {
	template := &p.Spec.Template.Spec
	template.ExpireAfter = cmp.Or(template.ExpireAfter, defaultExpireAfter)

	d := &p.Spec.Disruption
	d.ConsolidateAfter = cmp.Or(d.ConsolidateAfter, "0s")
	d.ConsolidationPolicy = cmp.Or(d.ConsolidationPolicy, ConsolidationPolicyWhenEmptyOrUnderutilized)
	if d.Budgets == nil {
		d.Budgets = []Budget{{}}
	}
	for i := range d.Budgets {
		d.Budgets[i].Nodes = cmp.Or(d.Budgets[i].Nodes, defaultBudgetNodes)
	}
}

// Default fills in what the API server would, for a claim read from a file.
func (c *NodeClaim) Default() {
	c.Spec.ExpireAfter = cmp.Or(c.Spec.ExpireAfter, defaultExpireAfter)
}
