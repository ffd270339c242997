package doctor

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	autoscaling "github.com/dovetail-autoscaler/dovetail/api/autoscaling/v1beta1"
	"github.com/dovetail-autoscaler/dovetail/internal/cluster/snapshot"
	"github.com/dovetail-autoscaler/dovetail/internal/core/english"
)

// unsupportedFields finds what a later Karpenter's CRDs hold, and Dovetail does not know or cannot read.
func (e *checker) unsupportedFields(ctx context.Context) (f findings) {
	var objects []metav1.Object
	for _, object := range e.Capture.Objects {
		objects = append(objects, object)
	}
	// A capture has no buffers.
	buffers, err := get[autoscaling.CapacityBufferList](ctx, e, autoscaling.GroupVersion.String(), "capacitybuffers")
	if err != nil && !apierrors.IsNotFound(err) && e.Options.Gates.CapacityBuffer {
		f.add(Unknown, "capacitybuffers cannot be listed: %v", err)
	}
	for i := range buffers.Items {
		objects = append(objects, &buffers.Items[i])
	}
	return append(f, fieldFindings(objects)...)
}

// fieldFindings has one finding for all the objects that have the same problem, as a pool's NodeClaims will.
func fieldFindings(objects []metav1.Object) (f findings) {
	type problem struct {
		status        Status
		kind, message string
	}
	var problems []problem
	names := map[problem][]string{}
	for _, object := range objects {
		support := snapshot.SupportOf(object)
		for _, n := range support.Notices() {
			p := problem{Warning, n.Kind, n.Cause.Message()}
			if support.Unusable || support.KeepsNodes {
				p.status = Failed
			}
			if !slices.Contains(problems, p) {
				problems = append(problems, p)
			}
			names[p] = append(names[p], n.Name)
		}
	}
	for _, p := range problems {
		f.add(p.status, "%s%s %s: %s", english.Agree(len(names[p]), "", "each "), p.kind, english.Agree(len(names[p]), "", "of ")+some(names[p]), p.message)
	}
	return f
}
