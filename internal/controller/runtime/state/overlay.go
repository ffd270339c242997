package state

import "github.com/dovetail-autoscaler/dovetail/internal/core/model"

// OverlayFault returns why a NodeOverlay is not applied, or nil if it is. known
// is false while that cannot be told yet.
func (c *Cluster) OverlayFault(name string) (fault *model.Cause, known bool) {
	return c.store.OverlayFault(name)
}
