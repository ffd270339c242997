package snapshot

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// regionalDrivers make volumes that nodes of any zone can mount.
var regionalDrivers = []string{
	"efs.csi.aws.com", "fsx.csi.aws.com", "fsx.openzfs.csi.aws.com", "filecache.csi.aws.com", "s3.csi.aws.com", "nfs.csi.k8s.io", "smb.csi.k8s.io",
}

// isZonalFor reports whether the volume made for a claim will serve one zone only.
// An unknown driver is taken to make disks, unless many nodes are to mount the claim.
func (c *storageClassRecord) isZonalFor(pvc *pvcRecord) bool {
	forMany := slices.Contains(pvc.wants.Modes, corev1.ReadWriteMany) || slices.Contains(pvc.wants.Modes, corev1.ReadOnlyMany)
	return c.driver == EBSDriver || !forMany && !slices.Contains(regionalDrivers, c.driver)
}

// applySharing notes a zonal claim whose zone is not this pod's alone to choose.
// Other claims are left out, so that replicas with one each share a pod spec.
func (s *Store) applySharing(podSpec *model.PodSpec, record *podRecord, k key, pvc *pvcRecord, local bool) {
	if !record.pending || pvc.exclusive && pvc.selectedNode == "" {
		return
	}
	claim, shared := model.SharedClaim{Name: k.name, Node: pvc.selectedNode, Local: local}, false
	for user := range s.readBy[ref{kindPVC, k}] {
		if other := s.pods[user]; user != record.key() && (other.pending || other.node != "") {
			shared = true
			claim.Node = cmp.Or(pvc.selectedNode, max(claim.Node, other.node))
		}
	}
	if shared || claim.Node != "" {
		podSpec.SharedClaims = append(podSpec.SharedClaims, claim)
	}
}
