package live

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/dovetail-autoscaler/dovetail/internal/cluster/capacityquota"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/frontend/capture"
)

// readCapacityQuotas reads them at the first version that the cluster serves, if any.
func (c *Cluster) readCapacityQuotas(ctx context.Context, captured *capture.Capture) error {
	for _, version := range capacityquota.Versions {
		list := &unstructured.UnstructuredList{}
		list.SetGroupVersionKind(version.WithKind(model.KindCapacityQuota))
		switch err := c.reader.List(ctx, list); {
		case meta.IsNoMatchError(err), apierrors.IsNotFound(err):
			continue
		case apierrors.IsForbidden(err):
			captured.Warnings = append(captured.Warnings, capacityquota.Resource+" may not be listed, so the plan may launch nodes that a CapacityQuota does not allow")
		case err != nil:
			return fmt.Errorf("listing %s: %w", capacityquota.Resource, err)
		}
		for i := range list.Items {
			captured.Add(capacityquota.Decode(&list.Items[i]))
		}
		break
	}
	return nil
}
