package snapshot

import (
	"cmp"
	"maps"
	"slices"
)

// isTaken reports whether a pending pod must wait for a ReadWriteOncePod claim:
// another pod that is staying has it, or an equivalent pod has waited longer. A different
// pending pod does not count: it may be one that could not run, and that this one replaces.
func (s *Store) isTaken(claim key, asker *podRecord) bool {
	if !asker.pending {
		return false
	}
	for k := range s.readBy[ref{kindPVC, claim}] {
		other := s.pods[k]
		ahead := other.pending && other.base == asker.base && cmp.Or(other.pod.Created.Compare(asker.pod.Created), k.compare(asker.key())) < 0
		if k != asker.key() && other.pod.Deleted.IsZero() && (other.node != "" || ahead) {
			return true
		}
	}
	return false
}

// usersChanged marks the claims of a pod that has come, gone or changed, where
// that affects their other pods: ReadWriteOncePod ones, and those not yet bound.
func (s *Store) usersChanged(record *podRecord) {
	for _, r := range record.reads {
		if pvc := s.pvcs[r.key]; r.kind == kindPVC && pvc != nil && (pvc.exclusive || pvc.volume == "") {
			s.stale.exclusive.add(r.key)
		}
	}
}

func (s *Store) refreshExclusive() {
	for _, claim := range slices.Collect(maps.Keys(s.stale.exclusive)) {
		s.resolveReadersAgain(ref{kindPVC, claim})
	}
	clear(s.stale.exclusive)
}
