package scheduling

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// Local volumes are counted like any resource. How many a node will publish is
// unknown until it has, so a new one is taken to have enough.

// LocalVolumeWait is how long a Ready node has to publish its local volumes.
const LocalVolumeWait = 5 * time.Minute

// countLocalVolumes sets each host's free volumes, for the claims of the pods to place.
func (w *Scheduler) countLocalVolumes() {
	claims, claimants := map[int]model.VolumeClaim{}, map[string][]string{}
	for _, shape := range w.wanted {
		for _, claim := range shape.LocalClaims {
			claims[slices.Index(w.dims, claim.Resource())] = claim
			claimants[claim.Class] = append(claimants[claim.Class], shape.Key)
		}
	}
	for d, claim := range claims {
		for _, h := range w.hosts {
			published := false
			h.free[d] = 0
			for _, v := range w.snapshot.LocalVolumes[h.Labels[corev1.LabelHostname]] {
				published = published || v.Class == claim.Class
				h.free[d] += int64(oneIf(claim.Suits(v)))
			}
			if !published && w.mayYetPublish(h, claimants[claim.Class]) {
				h.free[d] = model.Unlimited
			}
		}
	}
}

// mayYetPublish reports whether a host is new, and was bought for one of the shapes.
// One that was bought for other pods may well have no disks.
func (w *Scheduler) mayYetPublish(h *host, shapeKeys []string) bool {
	isNew := h.Phase != model.Initialized || w.snapshot.Now.Before(h.ReadySince.Add(LocalVolumeWait))
	return isNew && slices.ContainsFunc(shapeKeys, func(key string) bool { return h.Planned[key] > 0 })
}
