package capacitybuffer

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	autoscaling "github.com/dovetail-autoscaler/dovetail/api/autoscaling/v1beta1"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

func TestCountOfABufferForAWorkloadOfTenHalfCorePods(t *testing.T) {
	for _, tt := range []struct {
		spec    string
		want    int
		refusal string
	}{
		{spec: "{replicas: 3}", want: 3},
		{spec: "{replicas: 0, limits: {cpu: 4}}", want: 0},
		{spec: "{percentage: 11}", want: 2},
		{spec: "{replicas: 3, percentage: 50}", want: 5},
		{spec: "{replicas: 30, limits: {cpu: 2200m}}", want: 4},
		{spec: "{limits: {cpu: 4, memory: 1Mi}}", want: 8},
		{spec: "{limits: {memory: 1Gi}}", refusal: "a resource that the pod requests"},
		{spec: "{percentage: 2000000000}", refusal: "at most 10000"},
	} {
		var spec autoscaling.CapacityBufferSpec
		if err := yaml.UnmarshalStrict([]byte(tt.spec), &spec); err != nil {
			t.Fatal(err)
		}
		got, err := count(&spec, new(int32(10)), model.Resources{corev1.ResourceCPU: 500})
		if got != tt.want || (err == nil) != (tt.refusal == "") || err != nil && !strings.Contains(err.Error(), tt.refusal) {
			t.Errorf("%s: got %d and %v, want %d and %q", tt.spec, got, err, tt.want, tt.refusal)
		}
	}
}
