package statemetrics

import (
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/bill"
)

var (
	billTotal        = describe("dovetail_bill_dollars_per_hour", "What AWS charges for the nodes: all commitments, and the instances that they do not cover.")
	commitmentOwed   = describe("dovetail_commitment_dollars_per_hour", "The cluster's share of a Savings Plan or of Reserved Instances.", "commitment", "kind")
	commitmentUnused = describe("dovetail_unused_commitment_dollars_per_hour", "The part of that share that pays for no node.", "commitment", "kind")
)

func collectBill(to sink, s *model.Snapshot) {
	b := bill.Of(s, s.Nodes, nil)
	to.gauge(billTotal, b.Total)
	for _, use := range b.Commitments {
		to.gauge(commitmentOwed, use.PerHour, use.Name, string(use.Kind))
		to.gauge(commitmentUnused, use.Unused, use.Name, string(use.Kind))
	}
}
