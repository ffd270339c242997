// Package crddefaults tells whether a field that Dovetail does not know was set by a user, or filled
// in by the API server from a default in a newer CRD.
//
// Only the CRD can tell. An object's managedFields cannot: a client that creates an object without
// server-side apply, as Helm 3 and kubectl do, owns its defaults too.
package crddefaults

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"

	autoscaling "github.com/dovetail-autoscaler/dovetail/api/autoscaling/v1beta1"
	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
	karpv1alpha1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1alpha1"
	"github.com/dovetail-autoscaler/dovetail/api/unknown"
)

const (
	// rereadAfter is how long an answer about a field stands, so that a list of NodeClaims costs one request.
	rereadAfter = 10 * time.Second
	readTimeout = 5 * time.Second
)

var crds = schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}

// A Reader reads a CRD only when an object has an unknown field. It is safe for concurrent use.
type Reader struct {
	client dynamic.Interface
	clock  clock.PassiveClock
	log    *slog.Logger
	warned sync.Once

	mu      sync.Mutex
	answers map[question]answer
}

// A question names a field of a resource, by its path without indexes.
type question struct {
	resource schema.GroupVersionResource
	path     string
}

// An answer is what a CRD last said of a field.
type answer struct {
	asked time.Time
	// declared is false if the CRD lacks the field, or has never been read.
	declared bool
	// defaults holds the JSON of each value that the API server may fill in.
	defaults []string
}

// NewReader makes no request yet.
func NewReader(config *rest.Config, clk clock.PassiveClock, log *slog.Logger) (*Reader, error) {
	client, err := dynamic.NewForConfig(config)
	return &Reader{client: client, clock: clk, log: log, answers: map[question]answer{}}, err
}

// SetOrigins sets the [unknown.Field.Origin] of the unknown fields in the spec of an object, or of
// each item of a list. It leaves an origin empty if the CRD cannot be read or lacks the field.
func (r *Reader) SetOrigins(ctx context.Context, object runtime.Object) {
	if meta.IsListType(object) {
		_ = meta.EachListItem(object, func(item runtime.Object) error { r.SetOrigins(ctx, item); return nil }) // it fails only for what is no list
		return
	}
	fields := unknown.Of(object)
	for i, f := range fields {
		if f.Problem != unknown.Name || !f.In("spec") {
			continue
		}
		switch a := r.ask(ctx, question{resourceOf(object), unknown.WithoutIndexes(f.Path)}); {
		case slices.Contains(a.defaults, f.JSON):
			fields[i].Origin = unknown.Default
		case a.declared:
			fields[i].Origin = unknown.User
		}
	}
}

func (r *Reader) ask(ctx context.Context, q question) answer {
	r.mu.Lock()
	defer r.mu.Unlock()
	a, asked := r.answers[q]
	if asked && r.clock.Since(a.asked) < rereadAfter {
		return a
	}
	if root, err := r.read(ctx, q.resource); err == nil {
		a.defaults, a.declared = root.defaultsOf(q.path)
	} else {
		r.warned.Do(func() {
			r.log.Warn("cannot read the CRD "+q.resource.GroupResource().String()+", so an unknown field is ignored even if a user has set it", "error", err)
		})
	}
	a.asked = r.clock.Now()
	r.answers[q] = a
	return a
}

// read returns the schema of the version that Dovetail uses.
func (r *Reader) read(ctx context.Context, resource schema.GroupVersionResource) (property, error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	stored, err := r.client.Resource(crds).Get(ctx, resource.GroupResource().String(), metav1.GetOptions{})
	if err != nil {
		return property{}, err
	}
	var crd definition
	err = runtime.DefaultUnstructuredConverter.FromUnstructured(stored.Object, &crd)
	return crd.schemaOf(resource.Version), err
}

func resourceOf(object runtime.Object) schema.GroupVersionResource {
	switch object.(type) {
	case *karpv1.NodePool:
		return karpv1.GroupVersion.WithResource("nodepools")
	case *karpv1.NodeClaim:
		return karpv1.GroupVersion.WithResource("nodeclaims")
	case *karpv1alpha1.NodeOverlay:
		return karpv1alpha1.GroupVersion.WithResource("nodeoverlays")
	case *awsv1.EC2NodeClass:
		return awsv1.GroupVersion.WithResource("ec2nodeclasses")
	case *autoscaling.CapacityBuffer:
		return autoscaling.GroupVersion.WithResource("capacitybuffers")
	default:
		return schema.GroupVersionResource{}
	}
}
