package state

import (
	"context"

	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// Evict offers that very pod, never a namesake, to the Eviction API once.
func Evict(ctx context.Context, core corev1client.CoreV1Interface, pod *model.Pod) error {
	eviction := &policyv1.Eviction{
		ObjectMeta:    metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name},
		DeleteOptions: metav1.NewPreconditionDeleteOptions(pod.UID),
	}
	// A budget's refusal may carry Retry-After, which client-go would sit out.
	return core.RESTClient().Post().Namespace(pod.Namespace).Resource("pods").Name(pod.Name).
		SubResource("eviction").Body(eviction).MaxRetries(0).Do(ctx).Error()
}
