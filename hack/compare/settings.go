package main

import "github.com/dovetail-autoscaler/dovetail/internal/testbed/scenario"

// A setting is something that an operator may change to get more out of Karpenter.
type setting struct {
	// text names it in the tables.
	text  string
	apply func(*scenario.Scenario)
}

var (
	// smallNodes keeps a whole workload from landing on one very large node, which is then never replaced.
	smallNodes = setting{"at most 32 vCPUs a node", func(s *scenario.Scenario) { s.Pools.MaxVCPUs = 32 }}
	// noDelay lets it start to tidy its first fleet at once.
	noDelay    = setting{"`consolidateAfter: 0s`", func(s *scenario.Scenario) { s.Pools.ConsolidateAfter = "0s" }}
	spotToSpot = setting{"`SpotToSpotConsolidation`", func(s *scenario.Scenario) {
		s.Controller.SetEnv("FEATURE_GATES", "SpotToSpotConsolidation=true")
	}}
	// balanced passes over moves that save little for their evictions.
	balanced = policy("Balanced")
	// whenEmpty never takes a single replica down.
	whenEmpty = policy("WhenEmpty")
)

func policy(name string) setting {
	return setting{"the policy `" + name + "`", func(s *scenario.Scenario) { s.Pools.ConsolidationPolicy = name }}
}
