package scheduling

import (
	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
)

// reserveForEFA takes EFA's huge pages off the offers that could be bought for a
// pod or a daemon that asks for EFA. A room does not depend on the pods that are
// packed into it, so others that are placed with such a pod see less of those
// offers too.
func (w *Scheduler) reserveForEFA(m *market) {
	withEFA := m.none
	for _, shape := range w.wanted {
		if shape.Requests[awsv1.ResourceEFA] > 0 {
			withEFA = m.or(withEFA, w.reachOf(shape).offers())
		}
	}
	for i, d := range w.daemons {
		if d.Spec.Requests[awsv1.ResourceEFA] > 0 {
			withEFA = m.or(withEFA, m.daemons[i])
		}
	}
	for i := range withEFA.EachSet() {
		m.priced[i].Room[dimMemory] -= m.offers[i].kind.EFAMemory
	}
}
