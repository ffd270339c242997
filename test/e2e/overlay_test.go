package e2e

import (
	"encoding/json"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"

	karpv1alpha1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1alpha1"
)

func TestOverlaysSteerLaunchesAndSayWhetherTheyAreApplied(t *testing.T) {
	t.Parallel()
	api := start(t, "testdata/setups/overlays.yaml").Cluster.Client.Discovery().RESTClient()
	for name, reason := range map[string]string{"discount": "ValidationSucceeded", "clashing": "Conflict"} {
		eventually(t, "overlay "+name+" has the reason "+reason, func() bool {
			data, err := api.Get().AbsPath("/apis", karpv1alpha1.GroupVersion.String(), "nodeoverlays", name).DoRaw(t.Context())
			must(t, err)
			var overlay karpv1alpha1.NodeOverlay
			must(t, json.Unmarshal(data, &overlay))
			condition := meta.FindStatusCondition(overlay.Status.Conditions, karpv1alpha1.ConditionValidationSucceeded)
			return condition != nil && condition.Reason == reason
		})
	}
}
