package sim

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sim/kube"
)

// List implements [scenario.World].
func (w *world) List(_ context.Context, kind string) ([]metav1.Object, error) {
	var objects []metav1.Object
	for _, object := range kube.List[kube.Object](w.cluster, kind) {
		objects = append(objects, object)
	}
	return objects, nil
}
