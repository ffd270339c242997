package shadow

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
)

const surveyInterval = time.Minute

// A Surveyor keeps what AWS alone can tell about a class in the inventory.
type Surveyor interface {
	SurveyClass(context.Context, *awsv1.EC2NodeClass)
	Forget(class string)
}

// FollowClasses keeps each class's reservations and placement group current.
// The rest of a class is in its status, which the other autoscaler writes.
func FollowClasses(mgr manager.Manager, surveyor Surveyor) error {
	survey := func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
		var class awsv1.EC2NodeClass
		if err := mgr.GetClient().Get(ctx, request.NamespacedName, &class); apierrors.IsNotFound(err) {
			surveyor.Forget(request.Name)
			return reconcile.Result{}, nil
		} else if err != nil {
			return reconcile.Result{}, err
		}
		surveyor.SurveyClass(ctx, &class)
		return reconcile.Result{RequeueAfter: surveyInterval}, nil
	}
	return builder.ControllerManagedBy(mgr).Named("shadow.nodeclass").
		For(&awsv1.EC2NodeClass{}, builder.WithPredicates(predicate.GenerationChangedPredicate{})).Complete(reconcile.Func(survey))
}
