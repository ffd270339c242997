package aws_test

import (
	"testing"
	"time"

	"github.com/dovetail-autoscaler/dovetail/internal/cloud/aws"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sandbox/awsemu"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/profile"
)

func TestTheScoringStrategyIsRefreshedAndOutlastsAnOutage(t *testing.T) {
	const packed = "MostAllocated:cpu=3,memory=1"
	r := newFixture(t)
	r.await("the default strategy", time.Second, func() bool { return r.Inventory().Scoring.Type == model.LeastAllocated })

	r.server.SetScoring(&profile.ScoringStrategy{Type: profile.MostAllocated, Resources: []profile.Resource{{Name: "cpu", Weight: 3}, {Name: "memory", Weight: 1}}})
	r.await("the new strategy to be read and saved", time.Minute, func() bool {
		restored := must(aws.New(r.ctx, providerOptions("v1.32.4")))
		return restored.Restore(must(r.store.Load(r.ctx))) == nil && restored.Inventory().Scoring.String() == packed
	})

	r.fail(awsemu.ServerError, "eks:*")
	r.start()
	r.ready()
	want(t, "strategy after a restart", r.Inventory().Scoring.String(), packed)
}

func TestAnUnreadScoringStrategyHoldsNothingUp(t *testing.T) {
	r := newAccount(t, func(s *setup) { s.provider.ClusterEndpoint = endpoint })
	r.server.SetPolicy(awsemu.Policy{Deny: []string{"eks:*"}})
	r.start()
	r.ready()
	r.await("a second try", time.Second, func() bool { return r.server.Counts()["eks:DescribeCluster"] > 1 })
	for _, stale := range r.Inventory().Stale {
		if stale.Call == "eks:DescribeCluster" {
			t.Errorf("stale data would stop disruption: %s", stale)
		}
	}
	want(t, "strategy", r.Inventory().Scoring, model.ScoringStrategy{})
	r.server.SetPolicy(awsemu.Policy{})
	r.await("the right to be used", time.Minute, func() bool { return r.Inventory().Scoring.Type == model.LeastAllocated })
}
