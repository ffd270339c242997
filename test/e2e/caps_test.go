package e2e

import (
	"encoding/json"
	"testing"

	"github.com/dovetail-autoscaler/dovetail/internal/cluster/capacityquota"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

func TestAQuotaReportsItsUse(t *testing.T) {
	t.Parallel()
	api := start(t, "testdata/setups/quota.yaml").Cluster.Client.Discovery().RESTClient()
	eventually(t, "the quota counts the node", func() bool {
		data, err := api.Get().AbsPath("/apis", capacityquota.Group, "v1alpha1", capacityquota.Resource, "all").DoRaw(t.Context())
		must(t, err)
		var quota capacityquota.CapacityQuota
		must(t, json.Unmarshal(data, &quota))
		return model.ResourcesOf(quota.Status.Used.Resources)[model.ResourceNodes] == 1
	})
}
