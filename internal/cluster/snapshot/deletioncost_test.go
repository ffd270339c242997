package snapshot_test

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/cluster/snapshot"
)

func TestWhoseCostCounts(t *testing.T) {
	type costs struct {
		eviction        int32
		owners, steered bool
		badSetting      bool
	}
	for _, c := range []struct {
		manager, deletion, disruption string
		want                          costs
	}{
		{"kube-controller-manager", "-5", "", costs{eviction: -5, owners: true}},
		{"karpenter", "-5", "", costs{steered: true}},
		{"karpenter", "-2147483648", "70", costs{eviction: 70, steered: true}},
		{"kubectl", "9", "70", costs{eviction: 70, owners: true}},
		{"kubectl", "9", "1.5", costs{owners: true, badSetting: true}},
	} {
		// The API server's answers to Dovetail's own writes reach the store untrimmed.
		for _, trimmed := range []bool{false, true} {
			p := read(t, pod("p", `spec: {containers: [{name: a}]}`))[0].(*corev1.Pod)
			p.Annotations = map[string]string{corev1.PodDeletionCost: c.deletion}
			if c.disruption != "" {
				p.Annotations[karpv1.AnnotationDisruptionCost] = c.disruption
			}
			p.ManagedFields = []metav1.ManagedFieldsEntry{
				{Manager: "karpenter", FieldsV1: metav1.NewFieldsV1(`{"f:status":{}}`)},
				{Manager: c.manager, FieldsV1: metav1.NewFieldsV1(`{"f:metadata":{"f:annotations":{"f:` + corev1.PodDeletionCost + `":{}}}}`)},
			}
			if trimmed {
				_, _ = snapshot.TrimPod(p) // it never fails
			}
			store := snapshot.NewStore()
			store.Set(p)
			s := store.Snapshot(noon)
			got := costs{eviction: s.Pending[0].DeletionCost, owners: s.Pending[0].HasDeletionCost, steered: s.Pending[0].Steered}
			for _, n := range s.Notices {
				got.badSetting = got.badSetting || strings.Contains(n.Cause.Message(), karpv1.AnnotationDisruptionCost)
			}
			if got != c.want {
				t.Errorf("%+v, trimmed %t: got %+v", c, trimmed, got)
			}
		}
	}
}
