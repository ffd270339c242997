package address

import (
	"cmp"
	"slices"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// Stranded returns the pods on a closed node that are to move: those that never
// started, that a controller will replace and that do not refuse disruption.
// Some may only be pulling an image, so no more move than the node is short of
// addresses, the latest first.
func (av *Availability) Stranded(n *model.Node) []*model.Pod {
	st := av.stateOf[n]
	if st == nil || !st.hasHardTaint() || !n.Deleted.IsZero() {
		return nil
	}
	short := st.podsWithoutAddress()
	var pods []*model.Pod
	for _, p := range st.waiting {
		switch {
		case !p.Deleted.IsZero():
			short--
		// The successor of a pod that tolerates the taint could come straight back.
		case p.Movable() && p.Spec.Owner != model.OwnerNone && !p.Protected(av.snapshot.Now) && !p.Spec.Tolerates(model.HardAddressTaint.Taint()):
			pods = append(pods, p)
		}
	}
	slices.SortFunc(pods, func(a, b *model.Pod) int { return cmp.Or(b.Started.Compare(a.Started), cmp.Compare(a.UID, b.UID)) })
	return pods[:min(len(pods), max(0, short))]
}

// RoomForStranded returns how many stranded pods a node may be given now. Where its
// pool could be failing for the same unseen reason as theirs, that is only as
// many as it already holds addresses for.
func (av *Availability) RoomForStranded(n, from *model.Node) int {
	st, source := av.stateOf[n], av.stateOf[from]
	switch {
	case n.Phase != model.Initialized || !n.OpeningTaintSince.IsZero() || n.ReadySince.IsZero():
		return 0
	case st == nil || !st.profile.pooled():
		return unbounded
	case st.podsWithoutAddress() > 0:
		return 0
	case source != nil && av.exhausted(source):
		return unbounded
	default:
		return max(0, st.served()-st.pods)
	}
}
