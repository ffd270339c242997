package aws

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud/inventory"
)

// followCommitments reads the wanted commitments now and then, and at once when their IDs change.
func (p *Provider) followCommitments(ctx context.Context) {
	changed := make(chan struct{}, 1)
	p.OnCommitmentsWanted(func() {
		select {
		case changed <- struct{}{}:
		default:
		}
	})
	retry := inventory.Retry{Limit: inventory.LongestCommitmentRetry, Jitter: retryJitter}
	for ctx.Err() == nil {
		err := p.guarded(func() error { return p.readCommitments(ctx) })
		timer := p.clock.NewTimer(retry.After(err, p.NextCommitmentRead()))
		select {
		case <-changed:
		case <-timer.C():
		case <-ctx.Done():
		}
		timer.Stop()
	}
}

// A listedCommitment is one entry of AWS's answer. A plan has no rates yet.
type listedCommitment struct {
	cloud.Commitment
	// state is AWS's word. EC2 and Savings Plans use the same ones.
	state  string
	starts time.Time
	// inapplicable says why it covers none of the cluster's instances, if that is so.
	inapplicable string
}

type commitmentLister func(context.Context) ([]listedCommitment, error)

const stateActive = "active"

// ended reports whether the term is over, perhaps early.
func (l listedCommitment) ended() bool {
	return l.state == "retired" || l.state == "returned" || l.state == "pending-return"
}

// A commitmentRead gathers the answers for the wanted IDs.
type commitmentRead struct {
	found   []cloud.Commitment
	unknown []cloud.UnknownCommitment
	err     error
}

func (r *commitmentRead) fail(id string, err error) {
	r.unknown, r.err = append(r.unknown, cloud.UnknownCommitment{ID: id, Reason: cloud.CommitmentReadFailed, Detail: err.Error()}), err
}

// readCommitments stores an answer for each wanted ID, and returns an error if any call failed.
func (p *Provider) readCommitments(ctx context.Context) error {
	ids := p.WantedCommitments()
	if ids.Empty() {
		return nil
	}
	var read commitmentRead
	p.pickCommitments(ctx, &read, ids.ReservedInstances, p.listReservedInstances)
	p.pickCommitments(ctx, &read, ids.SavingsPlans, p.listSavingsPlans)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	p.SetCommitments(read.found, read.unknown)
	return read.err
}

// pickCommitments looks for IDs in a whole listing. Asking by ID would let one mistyped ID
// fail the call for all.
func (p *Provider) pickCommitments(ctx context.Context, read *commitmentRead, ids []string, listAll commitmentLister) {
	if len(ids) == 0 {
		return
	}
	listed, err := listAll(ctx)
	for _, id := range ids {
		switch at := slices.IndexFunc(listed, func(l listedCommitment) bool { return l.ID == id }); {
		case err != nil:
			read.fail(id, err)
		case at < 0:
			read.unknown = append(read.unknown, cloud.UnknownCommitment{ID: id, Reason: cloud.CommitmentNotFound})
		default:
			p.addCommitment(ctx, read, listed[at])
		}
	}
}

func (p *Provider) addCommitment(ctx context.Context, read *commitmentRead, l listedCommitment) {
	switch {
	case l.inapplicable != "":
		read.unknown = append(read.unknown, cloud.UnknownCommitment{ID: l.ID, Reason: cloud.CommitmentNotApplicable, Detail: l.inapplicable})
		return
	case l.ended():
		if l.Ends.IsZero() || l.Ends.After(p.clock.Now()) {
			// AWS does not say when it ended early. The start is past too, and is the same on every read.
			l.Ends = cmp.Or(l.starts, p.clock.Now())
		}
	case l.state != stateActive:
		read.unknown = append(read.unknown, cloud.UnknownCommitment{ID: l.ID, Reason: cloud.CommitmentNotBegun, Detail: l.state, Starts: l.starts})
		return
	case l.IsPlan():
		var err error
		if l.Rates, err = p.savingsPlanRates(ctx, l.ID); err != nil {
			read.fail(l.ID, err)
			return
		}
	}
	read.found = append(read.found, l.Commitment)
}

// ActiveCommitments lists the account's active commitments that can cover the cluster's instances,
// sorted by ID and without rates. It also returns an error for each service that did not answer.
func (p *Provider) ActiveCommitments(ctx context.Context) (active []cloud.Commitment, failures []error) {
	for _, listAll := range []commitmentLister{p.listSavingsPlans, p.listReservedInstances} {
		listed, err := listAll(ctx)
		if err != nil {
			failures = append(failures, err)
		}
		for _, l := range listed {
			if l.state == stateActive && l.inapplicable == "" {
				active = append(active, l.Commitment)
			}
		}
	}
	slices.SortFunc(active, func(a, b cloud.Commitment) int { return strings.Compare(a.ID, b.ID) })
	return active, failures
}
