package scheduling

import (
	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
)

// reserveForEFA takes EFA's huge pages off the offers that could be bought for a
// pod or a daemon that asks for EFA. A room does not depend on the pods that are
// packed into it, so others that are placed with such a pod see less of those
// offers too.
func (sch *Scheduler) reserveForEFA(table *offerTable) {
	withEFA := table.none
	for _, spec := range sch.specsToPlace {
		if spec.Requests[awsv1.ResourceEFA] > 0 {
			withEFA = table.or(withEFA, sch.feasibleSetOf(spec).offers())
		}
	}
	for i, d := range sch.daemons {
		if d.Spec.Requests[awsv1.ResourceEFA] > 0 {
			withEFA = table.or(withEFA, table.daemons[i])
		}
	}
	for i := range withEFA.EachSet() {
		table.priced[i].Room[dimMemory] -= table.offers[i].instanceType.EFAMemory
	}
}
