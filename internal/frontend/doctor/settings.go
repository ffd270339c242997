package doctor

import (
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/frontend/manifest"
	"github.com/dovetail-autoscaler/dovetail/internal/frontend/report"
)

// settings finds the fields, flags and annotations that would not be honoured.
func (e *checker) settings(ctx context.Context, d *report.Decision) (f findings) {
	f = e.unsupportedFields(ctx)
	for _, class := range manifest.All[*awsv1.EC2NodeClass](e.Capture.Objects) {
		f = append(f, newlyAppliedSettings(class)...)
	}
	for _, warning := range e.Options.Warnings {
		if !strings.Contains(warning, "KARPENTER_SERVICE") { // Karpenter's chart sets it, not its user
			f.add(Warning, "%s", warning)
		}
	}
	for _, n := range d.Notices() {
		if n.Warning && !concernsAddresses(n) && !concernsCommitments(n) && n.Cause.Reason != model.UnsupportedField {
			f.add(Warning, "%s %s: %s", n.Kind, n.Name, n.Cause.Message())
		}
	}
	var dynamic []string
	for _, pod := range manifest.All[*corev1.Pod](e.Capture.Objects) {
		if len(pod.Spec.ResourceClaims) > 0 {
			dynamic = append(dynamic, pod.Namespace+"/"+pod.Name)
		}
	}
	if len(dynamic) > 0 {
		f.add(Warning, "no node is launched for pods with dynamic resource claims, such as %s", some(dynamic))
	}
	return f.orElse("every field of the pools and classes, and every flag, is honoured")
}
