package sim_test

import (
	"fmt"
	"testing"

	"sigs.k8s.io/yaml"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sim"
)

// Karpenter 1.14 and earlier releases of Dovetail leave hashes of version v5.
func TestAControllerThatFindsEarlierHashesReplacesOnlyWhatHadDrifted(t *testing.T) {
	const (
		simulatedCA = "c2ltdWxhdGVk"
		spec        = `{instanceProfile: bench-node, amiSelectorTerms: [{alias: al2023@latest}],
      subnetSelectorTerms: [{tags: {karpenter.sh/discovery: bench}}], securityGroupSelectorTerms: [{tags: {karpenter.sh/discovery: bench}}],
      kubelet: {maxPods: 1, evictionSoft: {memory.available: 200Mi}, evictionSoftGracePeriod: {memory.available: 1m}}}`
	)
	var class awsv1.EC2NodeClass
	if err := yaml.Unmarshal([]byte(spec), &class.Spec); err != nil {
		t.Fatal(err)
	}
	stamp := func(hash string) string {
		return fmt.Sprintf("{metadata: {annotations: {%s: '%s', %s: v5}}}", awsv1.AnnotationEC2NodeClassHash, hash, awsv1.AnnotationEC2NodeClassHashVersion)
	}
	current := stamp(class.HashV5(simulatedCA))
	for claims, replaced := range map[string]int{current: 0, stamp("1"): 2} {
		meet(t, loadText(t, fmt.Sprintf(`version: 1
manifests:
  - {apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {name: default}, spec: {template: {spec: {
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default},
      requirements: [{key: node.kubernetes.io/instance-type, operator: In, values: [m5.large]}]}}}}
  - {apiVersion: karpenter.k8s.aws/v1, kind: EC2NodeClass, metadata: {name: default}, spec: %s}
  - {apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 2, selector: {matchLabels: {app: web}},
      template: {metadata: {labels: {app: web}}, spec: {containers: [{name: c, image: x, resources: {requests: {cpu: 1}}}]}}}}
timeline:
  - expect: {within: 3m, running: 2, nodes: 2}
  - measure: true
  - patch: {kind: NodeClaim, selector: karpenter.sh/nodepool=default, merge: %s}
  - patch: {kind: EC2NodeClass, name: default, merge: %s}
  - restart: {}
  - wait: {for: 30m}
expect: {running: 2, launches: %[4]d, removals: %[4]d}`, spec, claims, current, replaced)), sim.Options{})
	}
}
