package handback_test

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/frontend/handback"
)

func TestAClassThatAReleaseOfKarpenterWouldNotTakeIsNamed(t *testing.T) {
	for spec, want := range map[string]string{
		"{amiFamily: AL2023, kubelet: {maxPods: 58, podsPerCore: 4, clusterDNS: [10.0.0.1, 10.0.0.2]}}": "",
		"{amiFamily: AL2023, enclaveOptions: {enabled: true}, kubelet: {failSwapOn: false}}":            `before 1.15 does not honour "spec.enclaveOptions, spec.kubelet.failSwapOn"`,
		"{amiFamily: AL2023, kubelet: {maxPods: vcpus}}":                                                "an expression stops it from working",
		"{amiFamily: Bottlerocket, kubelet: {podsPerCore: 4}}":                                          "1.15 gets no node from a class with spec.kubelet.podsPerCore",
		"{amiFamily: AL2023, kubelet: {reservedSystemCPUs: '0'}}":                                       `unless kubeReservedCgroup and systemReservedCgroup are ""`,
		"{amiFamily: AL2, kubelet: {clusterDNS: [10.0.0.1, 10.0.0.2]}}":                                 "with several addresses in spec.kubelet.clusterDNS",
	} {
		class := &awsv1.EC2NodeClass{ObjectMeta: metav1.ObjectMeta{Name: "default"}}
		must(t, yaml.Unmarshal([]byte(spec), &class.Spec))
		var got string
		must(t, handback.HandBack{
			Client: newCluster(t, lease("", 0), class), Lease: client.ObjectKey{Namespace: namespace, Name: leaseName}, Now: now,
			Report: func(object, what string) { got += object + ": " + what },
		}.Run(t.Context()))
		if !strings.Contains(got, want) || (want != "") != strings.HasPrefix(got, "ec2nodeclass/default: warning: ") {
			t.Errorf("%s: reported %q, want %q", spec, got, want)
		}
	}
}
