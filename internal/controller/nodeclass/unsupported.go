package nodeclass

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// refuse marks a class that is not wholly understood as not ready. Its hash and its selectors'
// answers stay as they are: made from part of the spec, they would have its nodes drift.
func (r *Reconciler) refuse(ctx context.Context, class *awsv1.EC2NodeClass, problem string) error {
	if err := r.Cluster.Edit(ctx, class, func() {
		if class.DeletionTimestamp.IsZero() {
			controllerutil.AddFinalizer(class, awsv1.TerminationFinalizer)
		}
	}); err != nil {
		return err
	}
	return r.Cluster.EditStatus(ctx, class, func() {
		class.SetCondition(awsv1.ConditionValidationSucceeded, metav1.ConditionFalse, string(model.UnsupportedField), problem, r.Clock.Now())
	})
}
