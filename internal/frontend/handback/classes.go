package handback

import (
	"context"
	"fmt"
	"strings"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/cluster/kubeletconfig"
)

// warnOfClasses names the settings that some release of Karpenter would not take. It leaves the
// hashes alone: one that has another version of them restamps each NodeClaim that has not drifted.
func (h HandBack) warnOfClasses(ctx context.Context) error {
	var classes awsv1.EC2NodeClassList
	if err := h.Client.List(ctx, &classes); err != nil {
		return fmt.Errorf("listing EC2NodeClasses: %w", err)
	}
	for i := range classes.Items {
		class := &classes.Items[i]
		for _, warning := range []string{WarningBefore115(class), WarningFrom115(class)} {
			if warning != "" {
				h.Report("ec2nodeclass/"+class.Name, "warning: "+warning)
			}
		}
	}
	return nil
}

// WarningBefore115 says what of a class Karpenter 1.14 or earlier would not honour, or returns "".
func WarningBefore115(class *awsv1.EC2NodeClass) string {
	fields := class.FieldsBeyondV5()
	if len(fields) == 0 {
		return ""
	}
	warning := fmt.Sprintf("Karpenter before 1.15 does not honour %q", strings.Join(fields, ", "))
	if len(class.Spec.Kubelet.Expressions()) > 0 {
		warning += "; an expression stops it from working, and 1.15 needs the gate NodeClassCEL"
	}
	return warning
}

// WarningFrom115 says why Karpenter 1.15 would get no node from a class that works with Dovetail, or returns "".
func WarningFrom115(class *awsv1.EC2NodeClass) string {
	settings := kubeletconfig.Tolerated(class)
	if len(settings) == 0 {
		return ""
	}
	return "Karpenter 1.15 gets no node from a class with " + strings.Join(settings, ", or with ")
}
