package kubeletconfig_test

import (
	"fmt"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud/catalog"
	"github.com/dovetail-autoscaler/dovetail/internal/cluster/kubeletconfig"
)

func classOf(t *testing.T, family awsv1.Family, kubelet string) *awsv1.EC2NodeClass {
	t.Helper()
	class := &awsv1.EC2NodeClass{Spec: awsv1.EC2NodeClassSpec{AMIFamily: family}}
	if err := yaml.Unmarshal([]byte("{"+kubelet+"}"), &class.Spec.Kubelet); err != nil {
		t.Fatal(err)
	}
	return class
}

func wantFault(t *testing.T, name string, got *cloud.Unusable, reason, part string) {
	t.Helper()
	if got == nil || got.Reason != reason || !strings.Contains(got.Message, part) || strings.Contains(got.Message, "\n") || len(got.Message) > 4000 {
		t.Errorf("%.100s: got %#v, want %s and one line with %q", name, got, reason, part)
	}
}

func TestGoodSettingsPass(t *testing.T) {
	for _, kubelet := range []string{
		"",
		"maxPods: null, kubeReserved: {cpu: 0.5m, memory: 1Gi, pid: '1e3'}, evictionHard: {memory.available: 7.5%, nodefs.available: 1Gi}",
		"evictionSoft: {memory.available: 5%}, evictionSoftGracePeriod: {memory.available: 1m}, evictionMinimumReclaim: {memory.available: 0Mi}",
		"reservedSystemCPUs: '0-1,4', shutdownGracePeriod: 90s, logging: {verbosity: 2}, featureGates: {Any: true}",
		"maxPods: 'min(110, max_pods)', systemReserved: {cpu: 'max(60, double(vcpus) * 2.5)'}",
	} {
		if fault := kubeletconfig.Check(classOf(t, awsv1.FamilyAL2023, kubelet), true); fault != nil {
			t.Errorf("%s: %v", kubelet, fault)
		}
	}
}

func TestAnInvalidSettingIsNamed(t *testing.T) {
	for kubelet, want := range map[string]string{
		"maxPod: 5":                                       `spec.kubelet.maxPod: unknown field`,
		"MaxPods: 5":                                      "unknown field",
		"logging: {verbose: 2}":                           `unknown field "logging.verbose"`,
		"maxPods: 1.5":                                    "maxPods: want a whole number within its range, not a JSON number 1.5",
		"maxPods: ''":                                     "maxPods: want a whole number",
		"maxPods: -1, podsPerCore: -1":                    "maxPods: cannot be negative; spec.kubelet.podsPerCore: cannot",
		"registerWithTaints: []":                          "put taints in the NodePool",
		"kubeReserved: {cpu: 1}":                          "kubeReserved: want text in quotes, not a JSON number",
		"logging: {verbosity: high}":                      "spec.kubelet.logging.verbosity: want a whole number",
		"shutdownGracePeriod: 90":                         "spec.kubelet.shutdownGracePeriod: want text in quotes",
		"kubeReserved: {gpu: '1'}":                        `"gpu" is not one of cpu,`,
		"systemReserved: {cpu: '-1'}":                     "cannot be negative",
		"systemReserved: {cpu: '1e999999999'}":            "exponent is out of range",
		"evictionHard: {memory: 5%}":                      `"memory" is not one of memory.available,`,
		"evictionHard: {memory.available: 101%}":          "neither a quantity nor a percentage",
		"evictionHard: {memory.available: NaN%}":          "neither a quantity nor a percentage",
		"evictionHard: {memory.available: vcpus}":         "neither a quantity nor a percentage",
		"evictionMinimumReclaim: {pid.available: '-1'}":   "cannot be negative",
		"evictionSoft: {memory.available: 5%}":            "needs an evictionSoftGracePeriod",
		"evictionSoftGracePeriod: {memory.available: 1m}": "needs an evictionSoft threshold",
		"evictionSoft: {pid.available: 5%}, evictionSoftGracePeriod: {pid.available: soon}": `invalid duration "soon"`,
		"evictionSoft: {pid.available: 5%}, evictionSoftGracePeriod: {pid.available: -1s}":  "cannot be negative",
		"imageGCHighThresholdPercent: 101":                                                  "from 0 to 100",
		"imageGCHighThresholdPercent: 50, imageGCLowThresholdPercent: 50":                   "must be above",
		"reservedSystemCPUs: '0', kubeReservedCgroup: /runtime":                             "kubeReservedCgroup: no kubelet starts with both",
		"reservedSystemCPUs: first":                                                         "not a list of CPUs",
		"reservedSystemCPUs: 0-99999999999":                                                 "a CPU that no instance has",
		"reservedSystemCPUs: " + strings.Repeat("é", 50_000):                                "...",
	} {
		wantFault(t, kubelet, kubeletconfig.Check(classOf(t, awsv1.FamilyAL2023, kubelet), true), "InvalidKubeletConfiguration", want)
	}
}

func TestOnlyAL2023AndCustomTakeFurtherSettings(t *testing.T) {
	const kubelet = "maxPods: 5, failSwapOn: false, registryBurst: 9"
	for _, family := range []awsv1.Family{awsv1.FamilyAL2, awsv1.FamilyBottlerocket, awsv1.FamilyWindows2022} {
		wantFault(t, string(family), kubeletconfig.Check(classOf(t, family, kubelet), true), "UnsupportedKubeletConfiguration", "does not take failSwapOn, registryBurst;")
	}
	for family, kubelet := range map[awsv1.Family]string{
		awsv1.FamilyCustom:       kubelet,
		awsv1.FamilyBottlerocket: "podsPerCore: 4, clusterDNS: [10.0.0.1, 10.0.0.2], evictionSoft: {pid.available: 5%}, evictionSoftGracePeriod: {pid.available: 1m}",
	} {
		if fault := kubeletconfig.Check(classOf(t, family, kubelet), true); fault != nil {
			t.Errorf("%s: %v", family, fault)
		}
	}
}

func TestAnExpressionNeedsTheGateAndMustCompile(t *testing.T) {
	for kubelet, want := range map[string]string{
		"maxPods: cores * 2":                             "undeclared reference to 'cores'",
		"maxPods: vcpus > 2":                             "has the type bool",
		"maxPods: 'min(1, 2, 3)'":                        "no matching overload",
		"kubeReserved: {memory: 1GB}":                    "spec.kubelet.kubeReserved.memory: want a quantity",
		"maxPods: " + strings.Repeat("1 + ", 5000) + "1": "limit",
	} {
		class := classOf(t, awsv1.FamilyAL2023, kubelet)
		wantFault(t, kubelet, kubeletconfig.Check(class, true), "KubeletExpressionInvalid", want)
		wantFault(t, kubelet, kubeletconfig.Check(class, false), "KubeletExpressionsDisabled", "spec.kubelet.")
	}
}

// reserve evaluates a reservation for an m5.large with 29 pods.
func reserve(t *testing.T, resource, text string) (string, *cloud.Unusable) {
	t.Helper()
	compiled, fault := kubeletconfig.Compile(&awsv1.KubeletConfiguration{KubeReserved: map[string]string{resource: text}})
	if fault != nil {
		t.Fatal(fault)
	}
	kind, _ := catalog.Builtin().Type("m5.large")
	results, fault := compiled.Reserved(kind, 29)
	return results.KubeReserved[resource], fault
}

func TestAResultGetsItsResourcesUnitAndIsRoundedUp(t *testing.T) {
	for _, c := range []struct{ resource, text, want string }{
		{"cpu", "70 + vcpus", "80m"},
		{"cpu", "max(60, vcpus * 30)", "60m"},
		{"cpu", "min(60.9, 100)", "60m"},
		{"cpu", "max(vcpus, 0.5) * 5.5", "20m"},
		{"cpu", "0.0 - 0.5", "0m"},
		{"memory", "11 * max_pods + 255", "576Mi"},
		{"memory", "memory_mib / 100", "96Mi"},
		{"ephemeral-storage", "instance_type.startsWith('m5') ? 3 : 1", "3Gi"},
		{"pid", "default_enis * ips_per_eni + 1", "31"},
	} {
		if got, fault := reserve(t, c.resource, c.text); got != c.want {
			t.Errorf("%s of %s = %q, want %s (fault: %v)", c.resource, c.text, got, c.want, fault)
		}
	}
}

func TestAnEvaluationThatFailsNamesTheType(t *testing.T) {
	costly := "true"
	for depth := range 9 {
		costly = fmt.Sprintf("[0, 1, 2, 3, 4, 5, 6, 7, 8, 9].all(x%d, %s)", depth, costly)
	}
	for text, want := range map[string]string{
		"1 / (vcpus - 2)":                      "division by zero",
		"1 - vcpus":                            "the result -1 is not from 0",
		"0.0 / 0.0":                            "the result NaN",
		"1.0 / 0.0":                            "the result +Inf",
		"memory_mib * memory_mib * memory_mib": "is not from 0 to 2147483647",
		costly + " ? 1 : 2":                    "cost limit exceeded",
	} {
		_, fault := reserve(t, "cpu", text)
		wantFault(t, text, fault, "KubeletExpressionEvaluationFailed", "spec.kubelet.kubeReserved.cpu: for m5.large, ")
		wantFault(t, text, fault, "KubeletExpressionEvaluationFailed", want)
	}
}

func TestAMessageDoesNotRepeatTextOfTheWrongType(t *testing.T) {
	fault := kubeletconfig.Check(classOf(t, awsv1.FamilyAL2023, "staticPodURLHeader: {Authorization: SECRET}"), true)
	if want := "spec.kubelet.staticPodURLHeader: want a list, not a JSON string"; fault == nil || fault.Message != want {
		t.Errorf("got %v, want %s", fault, want)
	}
}

func TestAThresholdOfZeroStopsAClassOnlyIfAKubeletWouldGetIt(t *testing.T) {
	const kubelet = "evictionHard: {memory.available: 0Mi}"
	wantFault(t, "AL2023", kubeletconfig.Check(classOf(t, awsv1.FamilyAL2023, kubelet), true), "InvalidKubeletConfiguration", "write 0%")
	if fault := kubeletconfig.Check(classOf(t, awsv1.FamilyCustom, kubelet), true); fault != nil {
		t.Errorf("Custom: %v", fault)
	}
}
