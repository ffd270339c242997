package crds_test

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dovetail-autoscaler/dovetail/internal/cluster/snapshot"
)

// Karpenter names no field manager, so the API server takes one from its user agent.
func TestTheAPIServerTellsKarpentersDeletionCostFromAUsers(t *testing.T) {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", GenerateName: "costly-"},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "app"}}},
	}
	if err := connect(t).Create(t.Context(), pod); err != nil {
		t.Fatal(err)
	}
	for i, write := range []struct {
		agent   string
		removed bool
	}{{"kubectl/v1.34.0", false}, {"karpenter/1.15.3", true}, {"kubectl/v1.34.0", false}} {
		config := rest.CopyConfig(server.Get(t).Config())
		config.UserAgent = write.agent
		c, err := client.New(config, client.Options{})
		if err != nil {
			t.Fatal(err)
		}
		patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:"%d"}}}`, corev1.PodDeletionCost, -1-i)
		if err := c.Patch(t.Context(), pod, client.RawPatch(types.MergePatchType, patch)); err != nil {
			t.Fatal(err)
		}
		cached := pod.DeepCopy()
		_, _ = snapshot.TrimPod(cached) // it never fails
		if _, removed := snapshot.DeletionCostChanges(cached, 0)[corev1.PodDeletionCost]; removed != write.removed {
			t.Errorf("write %d, by %s: the cost is removed: %t", i, write.agent, removed)
		}
	}
}
