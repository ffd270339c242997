package provisioning

import (
	"context"
	"strconv"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// launch creates the plan's claims. Package lifecycle buys their instances.
func (p *Controller) launch(ctx context.Context, s *model.Snapshot, launches []model.Launch) error {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	claims, err := p.Cluster.Launch(ctx, s, launches)
	for i, claim := range claims {
		if claim == nil {
			continue
		}
		l := &launches[i]
		p.Metrics.ClaimsCreated.WithLabelValues("provisioned", l.Pool, strconv.FormatBool(l.MinValuesRelaxed)).Inc()
		p.Log.Info("created nodeclaim", "nodeclaim", claim.Name, "nodepool", l.Pool, "pods", len(l.Pods),
			"instanceType", l.Choices[0].Type.Name, "zone", l.Zone, "capacityType", l.CapacityType, "pricePerHour", l.Price())
	}
	return err
}
