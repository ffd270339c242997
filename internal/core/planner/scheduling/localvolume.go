package scheduling

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// Local volumes are counted like any resource. How many PersistentVolumes a node will
// publish is unknown until it has done so, so a new node is assumed to have enough.

// LocalVolumeWait is how long a Ready node has to publish its local volumes.
const LocalVolumeWait = 5 * time.Minute

// countLocalVolumes sets each existing node's free local volumes, for the
// PersistentVolumeClaims of the pods to place.
func (sch *Scheduler) countLocalVolumes() {
	claims, claimants := map[int]model.VolumeClaim{}, map[string][]string{}
	for _, spec := range sch.specsToPlace {
		for _, claim := range spec.LocalClaims {
			claims[slices.Index(sch.dims, claim.Resource())] = claim
			claimants[claim.Class] = append(claimants[claim.Class], spec.Key)
		}
	}
	for d, claim := range claims {
		for _, ni := range sch.existing {
			published := false
			ni.free[d] = 0
			for _, v := range sch.snapshot.LocalVolumes[ni.Labels[corev1.LabelHostname]] {
				published = published || v.Class == claim.Class
				ni.free[d] += int64(oneIf(claim.Suits(v)))
			}
			if !published && sch.mayYetPublish(ni, claimants[claim.Class]) {
				ni.free[d] = model.Unlimited
			}
		}
	}
}

// mayYetPublish reports whether a node is new, and was bought for one of the pod specs. A
// node that was bought for other pods may well have no disks.
func (sch *Scheduler) mayYetPublish(ni *nodeInfo, specKeys []string) bool {
	isNew := ni.Phase != model.Initialized || sch.snapshot.Now.Before(ni.ReadySince.Add(LocalVolumeWait))
	return isNew && slices.ContainsFunc(specKeys, func(key string) bool { return ni.Planned[key] > 0 })
}
