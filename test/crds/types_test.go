package crds_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
)

// Files are defaulted in Go and clusters by the API server. Both must give the same plan.
func TestDefaultsInGoMatchTheAPIServers(t *testing.T) {
	checkDefaults[karpv1.NodePool](t, pool, ``)
	checkDefaults[karpv1.NodePool](t, pool, `disruption: {budgets: [{reasons: [Empty]}]}`)
	checkDefaults[karpv1.NodePool](t, pool, `disruption: {consolidateAfter: 1m, budgets: []}`)
	checkDefaults[karpv1.NodeClaim](t, claim, ``)
	checkDefaults[awsv1.EC2NodeClass](t, class, ``)
	checkDefaults[awsv1.EC2NodeClass](t, class, `metadataOptions: {httpTokens: optional}`)
	// The class's hash rests on this text.
	checkDefaults[awsv1.EC2NodeClass](t, class, `kubelet: {maxPods: "vcpus > 4 ? 58 : 29", podsPerCore: null, evictionSoftGracePeriod: {pid.available: 1m}, logging: {verbosity: 2}}`)
}

func checkDefaults[T any, P interface {
	*T
	Default()
}](t *testing.T, base, fields string) {
	t.Helper()
	o := set(t, object(t, base), "spec", fields)
	local := P(decode[T](t, o))
	local.Default()
	if err := connect(t).Create(t.Context(), o, client.DryRunAll); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(o.Object["spec"], encode(t, local).Object["spec"]); diff != "" {
		t.Errorf("%s {%s} (-API server +Go):\n%s", o.GetKind(), fields, diff)
	}
}

// A claim's spec is immutable, so any respelling would have the update refused.
func TestClaimSurvivesBeingReadAndWrittenBack(t *testing.T) {
	c := connect(t)
	o := set(t, object(t, claim), "spec", `expireAfter: 90m, terminationGracePeriod: 3600s, taints: [],
 requirements: [{key: a, operator: NotIn, values: []}], resources: {requests: {cpu: 1500m, memory: 1Gi}}`)
	if err := c.Create(t.Context(), o); err != nil {
		t.Fatal(err)
	}
	if err := c.Update(t.Context(), encode(t, decode[karpv1.NodeClaim](t, o))); err != nil {
		t.Error(err)
	}
}

func encode[P any](t *testing.T, typed P) *unstructured.Unstructured {
	t.Helper()
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
	if err != nil {
		t.Fatal(err)
	}
	return &unstructured.Unstructured{Object: fields}
}
