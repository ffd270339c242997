// Package crds_test tries the chart's CRDs on a real API server.
package crds_test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	chart "github.com/dovetail-autoscaler/dovetail/charts/dovetail"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sandbox/controlplane/controlplanetest"
)

var server = controlplanetest.Server{CRDs: chart.CRDs()}

func TestMain(m *testing.M) { os.Exit(server.Run(m)) }

// The least that each kind needs.
const (
	classRef = `nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}`
	pool     = `{apiVersion: karpenter.sh/v1, kind: NodePool, spec: {template: {spec: {requirements: [], ` + classRef + `}}}}`
	claim    = `{apiVersion: karpenter.sh/v1, kind: NodeClaim, spec: {requirements: [], ` + classRef + `}}`
	overlay  = `{apiVersion: karpenter.sh/v1alpha1, kind: NodeOverlay, spec: {requirements: []}}`
	buffer   = `{apiVersion: autoscaling.x-k8s.io/v1beta1, kind: CapacityBuffer, metadata: {namespace: default}, spec: {}}`
	class    = `{apiVersion: karpenter.k8s.aws/v1, kind: EC2NodeClass, spec: {role: nodes, amiSelectorTerms: [{alias: al2023@latest}],
 subnetSelectorTerms: [{id: subnet-1}], securityGroupSelectorTerms: [{id: sg-1}]}}`
)

func connect(t *testing.T) client.Client {
	t.Helper()
	c, err := client.New(server.Get(t).Config(), client.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return client.WithFieldValidation(c, "Strict")
}

func object(t *testing.T, manifest string) *unstructured.Unstructured {
	t.Helper()
	o := new(unstructured.Unstructured)
	if err := yaml.Unmarshal([]byte(manifest), o); err != nil {
		t.Fatal(err)
	}
	o.SetGenerateName("test-")
	return o
}

// set gives an object's field, named by a dotted path, the fields of a YAML
// mapping that is written without its braces. A null removes a field.
func set(t *testing.T, o *unstructured.Unstructured, path, fields string) *unstructured.Unstructured {
	t.Helper()
	var values map[string]any
	if err := yaml.UnmarshalStrict([]byte("{"+fields+"}"), &values); err != nil {
		t.Fatalf("%s: %v", fields, err)
	}
	for name, value := range values {
		at := append(strings.Split(path, "."), name)
		if value == nil {
			unstructured.RemoveNestedField(o.Object, at...)
		} else if err := unstructured.SetNestedField(o.Object, value, at...); err != nil {
			t.Fatal(err)
		}
	}
	return o
}

func decode[T any](t *testing.T, o *unstructured.Unstructured) *T {
	t.Helper()
	data, err := o.MarshalJSON()
	if err != nil {
		t.Fatal(err)
	}
	typed := new(T)
	if err := json.Unmarshal(data, typed); err != nil {
		t.Fatal(err)
	}
	return typed
}
