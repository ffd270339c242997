// Package userdata writes the user data that makes an instance join a cluster.
//
// [Render] is pure, and equal inputs give equal bytes, because launch templates
// are named by their content. The class's own user data comes first and the
// generated settings win over it. Labels, taints and settings never become
// code: they are checked against Kubernetes's syntax and then quoted.
package userdata

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
)

// MaxBytes is EC2's limit on user data, before base64.
const MaxBytes = 16 << 10

// A Node describes the node that the user data should make.
type Node struct {
	// Family is the class's effective image family.
	Family  awsv1.Family
	Cluster cloud.Cluster
	// ImageName tells which release of Bottlerocket runs.
	ImageName string
	Labels    map[string]string
	Taints    []corev1.Taint
	Kubelet   awsv1.KubeletConfiguration
	RAID0     bool
	// Custom is the class's userData.
	Custom string
}

// A TooLargeError reports user data over [MaxBytes].
type TooLargeError struct{ Bytes int }

func (e *TooLargeError) Error() string {
	return fmt.Sprintf("user data is %d bytes with the generated settings, and EC2 allows %d; shorten spec.userData", e.Bytes, MaxBytes)
}

// Render returns the user data for a node, not yet in base64.
func Render(n Node) (string, error) {
	text, err := render(n)
	if err != nil {
		return "", err
	}
	if len(text) > MaxBytes {
		return "", &TooLargeError{Bytes: len(text)}
	}
	return text, nil
}

func render(n Node) (string, error) {
	if n.Family == awsv1.FamilyCustom {
		return n.Custom, nil
	}
	n.Custom = strings.ReplaceAll(strings.TrimPrefix(n.Custom, "\ufeff"), "\r\n", "\n")
	if len(n.Kubelet.ClusterDNS) == 0 && n.Cluster.DNS != "" {
		n.Kubelet.ClusterDNS = []string{n.Cluster.DNS}
	}
	if err := n.check(); err != nil {
		return "", err
	}
	switch n.Family {
	case awsv1.FamilyAL2023:
		return al2023(n)
	case awsv1.FamilyAL2:
		return al2(n)
	case awsv1.FamilyBottlerocket:
		return bottlerocket(n)
	case awsv1.FamilyWindows2019, awsv1.FamilyWindows2022, awsv1.FamilyWindows2025:
		return windows(n)
	default:
		return "", fmt.Errorf("unknown image family %q", n.Family)
	}
}
