version: 1
description: >
  A class's expressions give a large 6 pods and half of its CPU, and an xlarge 12 pods. The first nodes fit their pods,
  so none is bought twice. An expression that fails stops launches, and its mended form replaces the nodes.
manifests:
  - {apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {name: default}, spec: {template: {spec: {
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default},
      requirements: [{key: node.kubernetes.io/instance-type, operator: In, values: [m5.large, m5.xlarge]}, {key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}]}}}}
  - apiVersion: karpenter.k8s.aws/v1
    kind: EC2NodeClass
    metadata: {name: default}
    spec:
      instanceProfile: bench-node
      amiSelectorTerms: [{alias: al2023@latest}]
      subnetSelectorTerms: [{tags: {karpenter.sh/discovery: bench}}]
      securityGroupSelectorTerms: [{tags: {karpenter.sh/discovery: bench}}]
      kubelet:
        maxPods: min(vcpus * 3, max_pods)
        kubeReserved: {cpu: 'vcpus == 2 ? 1000 : 100', memory: 255 + 11 * max_pods}
        serializeImagePulls: false
  - {apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 24, selector: {matchLabels: {app: web}},
      template: {metadata: {labels: {app: web}}, spec: {containers: [{name: c, image: x, resources: {requests: {cpu: 300m, memory: 64Mi}}}]}}}}
controller: {env: {AWS_FEATURE_GATES: NodeClassCEL=true}}
timeline:
  - expect: {within: 3m, running: 24, launches: 2, instanceTypes: [m5.xlarge], noEvents: [{reason: ForecastCorrected}]}
  - patch: {kind: EC2NodeClass, name: default, merge: {spec: {kubelet: {maxPods: 100 / (vcpus - 2)}}}}
  - {after: 1m, scale: {name: web, replicas: 25}}
  - {after: 5m, expect: {running: 24, launches: 2, evictions: 0, events: [{kind: Pod, text: "spec.kubelet.maxPods: for "}]}}
  - patch: {kind: EC2NodeClass, name: default, merge: {spec: {kubelet: {maxPods: max_pods}}}}
expect: {within: 1h, running: 25, removals: {min: 2}, lostPods: 0, noLeaks: true, noEvents: [{reason: ForecastCorrected}]}
