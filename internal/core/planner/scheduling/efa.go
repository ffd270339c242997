package scheduling

import (
	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
)

// reserveForEFA subtracts EFA's huge pages from the memory of the offers that could be
// bought for a pod or a daemon that requests EFA. An offer's room cannot depend on which
// pods are packed into it, so the other pods of the request see the smaller room too.
func (sch *Scheduler) reserveForEFA(table *offerTable) {
	withEFA := table.none
	for _, spec := range sch.specsToPlace {
		if spec.Requests[awsv1.ResourceEFA] > 0 || sch.claims.requestsEFA(spec) {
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
