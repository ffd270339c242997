package shadow

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
)

const classRefresh = time.Minute

// A ClassReader keeps what AWS alone can tell about a class in the inventory.
type ClassReader interface {
	SurveyClass(context.Context, *awsv1.EC2NodeClass)
	Forget(class string)
}

// readClass keeps a class's reservations and placement group current.
// The rest of a class is in its status, which the other autoscaler writes.
func (w *Controller) readClass(ctx context.Context, name string) (time.Time, error) {
	var class awsv1.EC2NodeClass
	if err := w.cluster.Cached.Get(ctx, client.ObjectKey{Name: name}, &class); apierrors.IsNotFound(err) {
		w.aws.Forget(name)
		return time.Time{}, nil
	} else if err != nil {
		return time.Time{}, err
	}
	w.aws.SurveyClass(ctx, &class)
	return w.clock.Now().Add(classRefresh), nil
}
