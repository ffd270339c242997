package page

import (
	"fmt"
	"io"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/core/english"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/frontend/report"
)

// Plan writes the page of a decision, whose view is p.
func Plan(w io.Writer, d *report.Decision, p *report.Plan) error {
	c := column{Title: "Plan", Lead: p.Headline(), Failed: len(p.Unschedulable) > 0, Figures: planFigures(p), Alerts: append(p.Caveats(), p.Warnings...), Notes: p.Footnotes()}
	c.Fill, c.Zones = plannedFleet(d, p)
	if len(p.Advice) > 0 {
		c.Advice = &adviceList{Title: p.AdviceTitle()}
		for _, a := range p.Advice {
			c.Advice.Items = append(c.Advice.Items, adviceItem{Saving: p.Saving(a), Message: a.Message, Check: a.Check, Commands: a.Commands})
		}
	}
	for _, s := range p.Subnets {
		if !s.Assumed {
			c.Subnets = append(c.Subnets, bar{
				Label: s.ID + " · " + s.Zone, Share: ratio(s.Size-s.Free, s.Size), Extra: ratio(s.Promised+s.Planned, s.Size),
				Detail: fmt.Sprintf("%d of %d left", s.Spare, s.Size),
			})
		}
	}
	var pending, removals, held [][]string
	for _, u := range p.Unschedulable {
		pending = append(pending, []string{u.Workload, strconv.Itoa(u.Pods), u.Message})
	}
	for _, r := range p.Remove {
		removals = append(removals, []string{r.Node, r.InstanceType, hourly(r.PricePerHour), strconv.Itoa(r.Pods.Total()), r.Message})
	}
	for _, h := range p.HeldBack {
		held = append(held, []string{hourly(h.AtStakePerHour), h.NodePool, strconv.Itoa(len(h.Nodes)), h.Message})
	}
	c.addTable("Left pending", pending, "Workload", "Pods", "Why")
	c.addTable("Drifted", p.DriftedRows(), "Pool", "Nodes", "Now", "Later", "Blocked", "Earliest end", "Reason")
	c.addTable("Caps", p.CapRows(), "Cap", "Resource", "Limit", "Used", "After the plan")
	c.addTable("Commitments", p.CommitmentRows(), "Name", "For", "Owed, an hour", "Used", "Unused, an hour", "Why unused")
	c.addTable("Launch", p.LaunchRows(), "Nodes", "Pool", "Type", "Zone", "Capacity", "Each, an hour", "Pods", "CPU", "Memory")
	c.addTable("Scheduled", p.ScheduledRows(), "Workload", "Schedule", "Each run", "Hours a month")
	c.addTable("Remove", removals, "Node", "Type", "Price", "Pods that move", "Why")
	c.addTable("Why the other nodes stay", held, "Unused", "Pool", "Nodes", "Why")
	return document{Title: "Dovetail plan", Columns: []column{c}}.write(w)
}

// An adviceList goes right below a plan's figures.
type adviceList struct {
	Title string
	Items []adviceItem
}

type adviceItem struct {
	Saving, Message, Check string
	Commands               []string
}

func planFigures(p *report.Plan) []figure {
	var figures []figure
	if p.CurrentNodes > 0 {
		figures = append(figures, figure{"Today", hourly(p.CurrentBillPerHour), english.Count(p.CurrentNodes, "node")})
	}
	after := english.Count(p.CurrentNodes+len(p.Launch)-len(p.Remove), "node")
	if p.Incomplete {
		after += ", incomplete"
	}
	figures = append(figures, figure{"After the plan", hourly(p.BillPerHour), after})
	if len(p.Scheduled) > 0 {
		figures = append(figures, figure{"A month", fmt.Sprintf("$%.0f", p.BillPerMonth), "with scheduled pods only while they run"})
	}
	basis := " at list price"
	if len(p.Commitments) > 0 {
		figures, basis = append(figures, figure{"Of that, unused", hourly(p.UnusedCommitmentPerHour), "committed, and paying for no node"}), " off the bill"
	}
	if saving := p.CurrentBillPerHour - p.BillPerHour; saving > 0 {
		figures = append(figures, figure{"Saving", percent(saving / p.CurrentBillPerHour), hourly(saving) + basis})
	}
	if p.ShowsEventually() {
		figures = append(figures, figure{"Eventually", hourly(p.EventualBillPerHour), "once budgets and waits allow"})
	}
	if p.LowerBoundPerHour > 0 {
		gap := 100 * (p.BillPerHour/p.LowerBoundPerHour - 1)
		figures = append(figures, figure{"Lower bound", hourly(p.LowerBoundPerHour), fmt.Sprintf("the plan is at most %.1f%% above the cheapest", gap)})
	}
	return figures
}

// plannedFleet shows every node, and the zones of those that there will be.
func plannedFleet(d *report.Decision, p *report.Plan) (*fill, []bar) {
	var nodes []nodeFill
	vcpus, caption := map[string]float64{}, "New nodes are shown as planned, and others as they are now."
	for i, l := range d.Launches() {
		view := p.Launch[i]
		nodes = append(nodes, nodeFill{zone: l.Zone, Name: "new in " + l.Pool, Type: view.InstanceType, CPU: view.Use.CPU, Memory: view.Use.Memory})
		vcpus[l.Zone] += float64(l.Choices[0].Type.Capacity[corev1.ResourceCPU])
	}
	for _, n := range d.Staying() {
		nodes = append(nodes, fillOf(n, ""))
		vcpus[n.Zone()] += float64(n.Capacity[corev1.ResourceCPU])
	}
	for _, r := range d.Removals() {
		nodes = append(nodes, fillOf(r.Node, "going"))
	}
	if len(p.Remove) > 0 {
		caption += " The faded ones go."
	}
	return newFill(caption, nodes), zoneBars(vcpus)
}

func fillOf(n *model.Node, class string) nodeFill {
	requested := model.Resources{}
	for _, pod := range n.Pods {
		requested.Add(pod.Spec.Requests, 1)
	}
	use := func(name corev1.ResourceName) float64 { return ratio(requested[name], n.Allocatable[name]) }
	return nodeFill{zone: n.Zone(), Name: n.DisplayName(), Type: n.InstanceType(), CPU: use(corev1.ResourceCPU), Memory: use(corev1.ResourceMemory), Class: class}
}
