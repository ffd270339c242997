package inventory

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/go-logr/logr"
	"k8s.io/utils/clock"

	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud/catalog"
)

func emptyCache() *Cache {
	return New("us-east-1", cloud.Cluster{Name: "demo"}, clock.RealClock{}, logr.Discard())
}

func TestOnlyAnotherSetOfIDsAsksForARead(t *testing.T) {
	c, reads := emptyCache(), 0
	c.OnCommitmentsWanted(func() { reads++ })
	for _, plans := range [][]string{nil, {"a", "b"}, {"b", "a", "a"}, {"a"}} {
		c.WantCommitments(cloud.CommitmentIDs{SavingsPlans: plans})
	}
	if reads != 2 {
		t.Errorf("%d reads were asked for, want 2", reads)
	}
}

func TestAReadDropsTheCommitmentsThatAreNoLongerWantedAndIsSavedAtOnce(t *testing.T) {
	c := emptyCache()
	c.SetCommitments([]cloud.Commitment{{ID: "unwanted"}, {ID: "unread"}, {ID: "changed"}}, nil)
	before := c.State()
	c.SetCommitments([]cloud.Commitment{{ID: "changed", Count: 2}}, []cloud.UnknownCommitment{{ID: "unread", Reason: cloud.CommitmentReadFailed}})
	if got := c.Inventory().Commitments; len(got) != 2 || got[0].Count != 2 || got[1].ID != "unread" || sameFacts(before, c.State()) {
		t.Errorf("got %+v", got)
	}
}

func TestTooManyRatesDoNotKeepTheRestFromBeingSaved(t *testing.T) {
	state := emptyCache().State()
	state.Subnets = []catalog.Subnet{{ID: "subnet-a"}}
	random := rand.New(rand.NewPCG(1, 1))
	for i := range 100 {
		rates := map[string]float64{}
		for j := range 1000 {
			rates[fmt.Sprint("type-", j)] = random.Float64()
		}
		state.Commitments = append(state.Commitments, cloud.Commitment{ID: fmt.Sprint(i), Rates: rates})
	}
	c := emptyCache()
	data, err := c.Encode(state)
	if err != nil {
		t.Fatal(err)
	}
	if err := c.Restore(data); err != nil || len(c.Inventory().Subnets) != 1 || c.Inventory().Commitments != nil {
		t.Errorf("got %d subnets and %d commitments; error: %v", len(c.Inventory().Subnets), len(c.Inventory().Commitments), err)
	}
}
