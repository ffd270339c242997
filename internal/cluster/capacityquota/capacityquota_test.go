package capacityquota_test

import (
	"fmt"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/dovetail-autoscaler/dovetail/internal/cluster/capacityquota"
)

func TestAnInvalidQuotaCapsNothingAndSaysSo(t *testing.T) {
	for i, c := range []struct{ spec, want, fault string }{
		{"{limits: {resources: {cpu: 2, memory: 1Ki}}}", "[] map[cpu:2000 memory:1024]", ""},
		{"{selector: {matchLabels: {beta.kubernetes.io/arch: arm64}}, limits: {resources: {nodes: 1}}}", "[kubernetes.io/arch In [arm64]] map[nodes:1]", ""},
		{"{selector: {matchLabels: {a: b}, matchExpressions: [{key: c, operator: Is}]}, limits: {resources: {nodes: 1}}}", "[] map[]", `rule on "c"`},
		{"{limits: {resources: {cpu: -2}}}", "[] map[]", "must not be negative"},
		{"{limits: {resources: {nodes: 3}, spend: 5}}", "[] map[nodes:3]", "limits.spend"},
		{"{limits: {resources: {cpu: plenty}}}", "[] map[]", "cannot be read"},
	} {
		var object unstructured.Unstructured
		status := []string{"{}", "{used: odd}"}[i%2]
		text := "{apiVersion: autoscaling.x-k8s.io/v1alpha1, kind: CapacityQuota, metadata: {name: team}, status: " + status + ", spec: " + c.spec + "}"
		if err := yaml.Unmarshal([]byte(text), &object); err != nil {
			t.Fatal(err)
		}
		quota, faults := capacityquota.Model(capacityquota.Decode(&object).DeepCopy())
		if got := fmt.Sprint(quota.Selector, quota.Limits); got != c.want || quota.Name != "team" {
			t.Errorf("%s: quota %q is %s, want %s", c.spec, quota.Name, got, c.want)
		}
		if (len(faults) == 0) != (c.fault == "") || !strings.Contains(fmt.Sprint(faults), c.fault) {
			t.Errorf("%s: faults %v, want %q", c.spec, faults, c.fault)
		}
	}
}

func TestTheServedVersionIsTheOneThatHasQuotas(t *testing.T) {
	served := map[string]string{"autoscaling.x-k8s.io/v1beta1": "capacitybuffers"}
	discover := func(version string) (*metav1.APIResourceList, error) {
		if served[version] == "" {
			return nil, apierrors.NewNotFound(schema.GroupResource{}, "")
		}
		return &metav1.APIResourceList{APIResources: []metav1.APIResource{{Name: served[version]}}}, nil
	}
	if _, err := capacityquota.Served(discover); !apierrors.IsNotFound(err) {
		t.Errorf("with only buffers: %v", err)
	}
	for _, version := range []string{"v1alpha1", "v1beta1"} {
		served["autoscaling.x-k8s.io/"+version] = capacityquota.Resource
		if got, err := capacityquota.Served(discover); err != nil || got.Version != version {
			t.Errorf("got %v, %v, want %s", got, err, version)
		}
	}
}
