package scenario

import (
	"github.com/dovetail-autoscaler/dovetail/internal/frontend/record"
)

// bill returns the account's bill since the last measure step. It is nil if the account
// has no commitments, or no time has passed.
func (r *recorder) bill() *record.Bill {
	hours := (r.now - r.measuredFrom).Hours()
	if r.last.Bill == nil || hours == 0 {
		return nil
	}
	owed := r.last.Bill(r.start.Add(r.measuredFrom), r.start.Add(r.now))
	bill := &record.Bill{MeanBillPerHour: owed.Total() / hours, CommitmentPerHour: owed.Committed / hours, UnusedCommitmentPerHour: owed.Unused / hours}
	if owed.Committed > 0 {
		bill.AvoidablyUnusedShare = owed.AvoidablyUnused / owed.Committed
	}
	return bill
}

// fillBill adds the bill, if there is one, and sets it against a bound on the bill.
func (r *recorder) fillBill(s *record.Summary) {
	if s.Bill = r.bill(); s.Bill == nil || r.last.LeastBill == nil {
		return
	}
	s.MeanLowerBoundPerHour = r.last.LeastBill(r.start.Add(r.measuredFrom), r.start.Add(r.now)) / (r.now - r.measuredFrom).Hours()
	if s.MeanLowerBoundPerHour > 0 {
		s.CostRatio = s.Bill.MeanBillPerHour / s.MeanLowerBoundPerHour
	}
}

// judgeBill takes the bill of an account without commitments to be its cost.
func (r *recorder) judgeBill(e *Expectation) []record.Verdict {
	if e.MeanBillPerHour == nil && e.UnusedCommitmentPerHour == nil && e.AvoidablyUnusedShare == nil {
		return nil // A bill takes a pass over every instance of the run.
	}
	bill := r.bill()
	unknown := bill == nil && r.last.Bill != nil
	if bill == nil {
		bill = &record.Bill{MeanBillPerHour: r.figures().MeanCostPerHour}
	}
	var verdicts rangeVerdicts
	verdicts.check("meanBillPerHour", e.MeanBillPerHour, bill.MeanBillPerHour)
	verdicts.check("unusedCommitmentPerHour", e.UnusedCommitmentPerHour, bill.UnusedCommitmentPerHour)
	verdicts.check("avoidablyUnusedShare", e.AvoidablyUnusedShare, bill.AvoidablyUnusedShare)
	if unknown {
		for i := range verdicts {
			verdicts[i].Met, verdicts[i].Got = false, "no bill, since no time has passed"
		}
	}
	return verdicts
}
