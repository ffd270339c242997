package state_test

import (
	"context"
	"encoding/json"
	"errors"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/state"
)

// oneObject serves an object as a later API server would, and counts the reads.
type oneObject struct {
	client.Client
	text  string
	reads int
}

func (c *oneObject) GroupVersionKindFor(runtime.Object) (schema.GroupVersionKind, error) {
	return schema.GroupVersionKind{}, nil
}

func (c *oneObject) Get(_ context.Context, _ client.ObjectKey, object client.Object, _ ...client.GetOption) error {
	c.reads++
	return json.Unmarshal([]byte(c.text), object)
}

func wantPatch[T any, P interface {
	*T
	client.Object
}](t *testing.T, stored string, change func(P), want string, reads int) {
	t.Helper()
	server, before := &oneObject{text: `{"kind":"Some","metadata":{"resourceVersion":"7"},` + stored + `}`}, P(new(T))
	errRead := json.Unmarshal([]byte(server.text), before)
	object := before.DeepCopyObject().(P)
	change(object)
	patch, err := state.ChangesSince(t.Context(), server, before, object)
	if err := errors.Join(errRead, err); err != nil {
		t.Fatal(err)
	}
	want = `{"metadata":{"resourceVersion":"7"},` + want + `}`
	if got, err := patch.Data(object); err != nil || string(got) != want || server.reads != reads {
		t.Errorf("after %d reads the patch is\n%s (%v), want after %d\n%s", server.reads, got, err, reads, want)
	}
}

func TestAPatchKeepsWhatTheGoTypeLacks(t *testing.T) {
	const taints = `"spec":{"later":1,"taints":[{"key":"a","later":1},{"key":"b","value":"x","later":2},{"key":"c","later":3}]}`
	wantPatch(t, taints, func(n *corev1.Node) { n.Spec.Taints = []corev1.Taint{{Key: "c"}, {Key: "b"}, {Key: "d"}} },
		`"spec":{"taints":[{"key":"c","later":3},{"key":"b","later":2},{"effect":"","key":"d"}]}`, 1)
	wantPatch(t, `"status":{"amis":[{"id":"a","name":"x","later":1},{"id":"a","name":"y","later":2}]}`,
		func(c *awsv1.EC2NodeClass) { c.Status.AMIs = []awsv1.AMI{{ID: "a", Name: "y"}, {ID: "a", Name: "z"}} },
		`"status":{"amis":[{"id":"a","later":2,"name":"y"},{"id":"a","later":1,"name":"z"}]}`, 1)
	wantPatch(t, `"status":{"nodes":"many"}`, func(p *karpv1.NodePool) { p.Status.Nodes, p.Status.NodeClassObservedGeneration = 2, 3 },
		`"status":{"nodeClassObservedGeneration":3}`, 1)
}

func TestAPatchThatCanDropNothingCostsNoRead(t *testing.T) {
	wantPatch(t, `"spec":{"taints":[{"key":"a"}]}`, func(n *corev1.Node) { n.Spec.Unschedulable = true }, `"spec":{"unschedulable":true}`, 0)
	wantPatch(t, `"spec":{"taints":[{"key":"a"}]}`, func(n *corev1.Node) { n.Spec.Taints[0].Key = "b" }, `"spec":{"taints":[{"effect":"","key":"b"}]}`, 0)
	wantPatch(t, `"status":{"subnets":[{"id":"a","zone":"x"}]}`, func(c *awsv1.EC2NodeClass) { c.Status.Subnets[0].Zone = "y" },
		`"status":{"subnets":[{"id":"a","zone":"y"}]}`, 0)
}
