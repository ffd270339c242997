package snapshot

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

func inlineEBSVolume(pod *corev1.Pod) string {
	if at := slices.IndexFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.AWSElasticBlockStore != nil }); at >= 0 {
		return pod.Spec.Volumes[at].Name
	}
	return ""
}

// singleNodeVolume returns [model.Pod.SingleNodeVolume]. An ephemeral volume is none, since each
// pod has its own.
func (s *Store) singleNodeVolume(record *podRecord) string {
	for _, use := range record.claims {
		var modes []corev1.PersistentVolumeAccessMode
		if pvc := s.pvcs[key{record.pod.Namespace, use.name}]; pvc != nil {
			modes = pvc.wants.Modes
		}
		shared := slices.Contains(modes, corev1.ReadWriteMany) || len(modes) == 1 && modes[0] == corev1.ReadOnlyMany
		if use.template == nil && !shared {
			return use.name
		}
	}
	return record.inlineEBS
}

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
