package capture

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/cluster/commitment"
	"github.com/dovetail-autoscaler/dovetail/internal/frontend/manifest"
)

// CommitmentIDs returns the IDs to read from AWS. It includes those of the last good file, since
// only the region's catalogue can tell whether the stated one is good.
func (c *Capture) CommitmentIDs() cloud.CommitmentIDs {
	var all cloud.CommitmentIDs
	for _, configMap := range manifest.All[*corev1.ConfigMap](c.Objects) {
		if configMap.Name != commitment.ConfigMapName {
			continue
		}
		stated, _ := commitment.Text(configMap) // the snapshot reports what is wrong
		for _, text := range []string{stated, c.Memory.Commitments} {
			if file, _ := commitment.Parse(text); file != nil {
				ids := file.IDs()
				all.SavingsPlans = append(all.SavingsPlans, ids.SavingsPlans...)
				all.ReservedInstances = append(all.ReservedInstances, ids.ReservedInstances...)
			}
		}
	}
	return all
}
