package interruption

import (
	"cmp"
	"context"
	"time"

	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/events"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/loop"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

const (
	shiftPeriod = 30 * time.Second
	// shiftLease is how long a shift's cool-down lasts unless it is renewed, and
	// so how long launches avoid a zone after its shift is cancelled.
	shiftLease = 3 * shiftPeriod
)

// followShifts keeps launches out of shifted zones. While the shifts cannot be
// read, those last known hold until they expire.
func (w *Controller) followShifts(ctx context.Context) error {
	if !w.Inventory.Inventory().Ready() {
		return nil // zones have no names yet
	}
	shifts, err := w.Source.Shifts(ctx)
	if err == nil {
		w.shifts = shifts
	}
	var pools karpv1.NodePoolList
	err = cmp.Or(err, w.Cluster.Cached.List(ctx, &pools))
	now := w.Clock.Now()
	for _, shift := range w.shifts {
		if loop.Reached(shift.Until, now) {
			continue
		}
		w.Memory.Cool([]model.Cooldown{{Zone: shift.Zone, Code: model.CodeZonalShift, Until: loop.Earliest(shift.Until, now.Add(shiftLease))}})
		for i := range pools.Items {
			w.Events.Send(events.Warning(&pools.Items[i], "ZonalShiftActive", "No node is launched in "+shift.Zone+" while the cluster is shifted away from it"))
		}
	}
	return err
}
