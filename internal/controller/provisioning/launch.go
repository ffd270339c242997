package provisioning

import (
	"context"
	"strconv"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/cost"
)

// launch creates the plan's claims. Package lifecycle buys their instances.
func (p *Controller) launch(ctx context.Context, s *model.Snapshot, launches []model.Launch) error {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	claims, err := p.Cluster.Launch(ctx, s, launches)
	var made []model.Launch
	for i, claim := range claims {
		if claim == nil {
			continue
		}
		l := &launches[i]
		made = append(made, *l)
		p.Metrics.ClaimsCreated.WithLabelValues("provisioned", l.Pool, strconv.FormatBool(l.MinValuesRelaxed)).Inc()
		p.Log.Info("created nodeclaim", "nodeclaim", claim.Name, "nodepool", l.Pool, "pods", len(l.Pods),
			"instanceType", l.Choices[0].Type.Name, "zone", l.Zone, "capacityType", l.CapacityType, "pricePerHour", l.Price())
	}
	if len(made) > 0 {
		p.Memory.Update(func(m *model.Memory) { m.Arrivals = cost.RecordArrivals(m.Arrivals, made, s.Now) })
	}
	return err
}
