version: 1
description: Three spot nodes are interrupted every three minutes for an hour, and spot may not replace spot. The fleet ends within a fifth of its earlier cost, and not as many small nodes.
nodes: {bootTime: 60s, podStartTime: 15s, podStopTime: 10s}
pools: {maxVCPUs: 16}
manifests:
  - {apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {name: default}, spec: {template: {spec: {nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}, requirements: [{key: karpenter.k8s.aws/instance-category, operator: In, values: [c, m, r]}, {key: karpenter.k8s.aws/instance-generation, operator: Gt, values: ['4']}, {key: kubernetes.io/arch, operator: In, values: [amd64]}, {key: karpenter.sh/capacity-type, operator: In, values: [spot, on-demand]}]}}, disruption: {consolidateAfter: 0s}}}
  - {apiVersion: karpenter.k8s.aws/v1, kind: EC2NodeClass, metadata: {name: default}, spec: {instanceProfile: bench-node, amiSelectorTerms: [{alias: al2023@latest}], subnetSelectorTerms: [{tags: {karpenter.sh/discovery: bench}}], securityGroupSelectorTerms: [{tags: {karpenter.sh/discovery: bench}}]}}
  - {apiVersion: apps/v1, kind: DaemonSet, metadata: {name: aws-node, namespace: kube-system}, spec: {selector: {matchLabels: {k8s-app: aws-node}}, template: {metadata: {labels: {k8s-app: aws-node}}, spec: {hostNetwork: true, priorityClassName: system-node-critical, tolerations: [{operator: Exists}], containers: [{name: aws-node, image: 'example.com/amazon-k8s-cni:v1.20.0', env: [{name: WARM_ENI_TARGET, value: '1'}], resources: {requests: {cpu: 50m}}}]}}}}
  - {apiVersion: apps/v1, kind: DaemonSet, metadata: {name: kube-proxy, namespace: kube-system}, spec: {selector: {matchLabels: {k8s-app: kube-proxy}}, template: {metadata: {labels: {k8s-app: kube-proxy}}, spec: {hostNetwork: true, priorityClassName: system-node-critical, tolerations: [{operator: Exists}], containers: [{name: kube-proxy, image: 'example.com/kube-proxy:1', resources: {requests: {cpu: 100m}}}]}}}}
  - {apiVersion: apps/v1, kind: DaemonSet, metadata: {name: log-agent, namespace: kube-system}, spec: {selector: {matchLabels: {k8s-app: log-agent}}, template: {metadata: {labels: {k8s-app: log-agent}}, spec: {priorityClassName: system-node-critical, tolerations: [{operator: Exists}], containers: [{name: log-agent, image: 'example.com/log-agent:1', resources: {requests: {cpu: 100m, memory: 256Mi}}}]}}}}
  - {apiVersion: apps/v1, kind: Deployment, metadata: {name: w0, namespace: default}, spec: {replicas: 12, selector: {matchLabels: {app: w0}}, template: {metadata: {labels: {app: w0}}, spec: {containers: [{name: c, image: x, resources: {requests: {cpu: 250m, memory: 512Mi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: w0}}}]}}}}
  - {apiVersion: apps/v1, kind: Deployment, metadata: {name: w1, namespace: default}, spec: {replicas: 4, selector: {matchLabels: {app: w1}}, template: {metadata: {labels: {app: w1}}, spec: {containers: [{name: c, image: x, resources: {requests: {cpu: 250m, memory: 1Gi}}}], affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: w1}}}]}}}}}}
  - {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: w1, namespace: default}, spec: {maxUnavailable: 1, selector: {matchLabels: {app: w1}}}}
  - {apiVersion: apps/v1, kind: Deployment, metadata: {name: w2, namespace: default}, spec: {replicas: 12, selector: {matchLabels: {app: w2}}, template: {metadata: {labels: {app: w2}}, spec: {containers: [{name: c, image: x, resources: {requests: {cpu: 250m, memory: 2Gi}}}]}}}}
  - {apiVersion: apps/v1, kind: Deployment, metadata: {name: w3, namespace: default}, spec: {replicas: 12, selector: {matchLabels: {app: w3}}, template: {metadata: {labels: {app: w3}}, spec: {containers: [{name: c, image: x, resources: {requests: {cpu: '1', memory: 1Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: w3}}}]}}}}
  - {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: w3, namespace: default}, spec: {maxUnavailable: 1, selector: {matchLabels: {app: w3}}}}
  - {apiVersion: apps/v1, kind: Deployment, metadata: {name: w4, namespace: default}, spec: {replicas: 12, selector: {matchLabels: {app: w4}}, template: {metadata: {labels: {app: w4}}, spec: {containers: [{name: c, image: x, resources: {requests: {cpu: 500m, memory: 2Gi}}}]}}}}
  - {apiVersion: apps/v1, kind: Deployment, metadata: {name: w5, namespace: default}, spec: {replicas: 12, selector: {matchLabels: {app: w5}}, template: {metadata: {labels: {app: w5}}, spec: {containers: [{name: c, image: x, resources: {requests: {cpu: 250m, memory: 2Gi}}}]}}}}
  - {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: w5, namespace: default}, spec: {maxUnavailable: 1, selector: {matchLabels: {app: w5}}}}
  - {apiVersion: apps/v1, kind: Deployment, metadata: {name: w6, namespace: default}, spec: {replicas: 4, selector: {matchLabels: {app: w6}}, template: {metadata: {labels: {app: w6}}, spec: {containers: [{name: c, image: x, resources: {requests: {cpu: 250m, memory: 2Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: w6}}}], affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: w6}}}]}}}}}}
  - {apiVersion: apps/v1, kind: Deployment, metadata: {name: w7, namespace: default}, spec: {replicas: 12, selector: {matchLabels: {app: w7}}, template: {metadata: {labels: {app: w7}}, spec: {containers: [{name: c, image: x, resources: {requests: {cpu: '1', memory: 512Mi}}}]}}}}
  - {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: w7, namespace: default}, spec: {maxUnavailable: 1, selector: {matchLabels: {app: w7}}}}
  - {apiVersion: apps/v1, kind: Deployment, metadata: {name: w8, namespace: default}, spec: {replicas: 12, selector: {matchLabels: {app: w8}}, template: {metadata: {labels: {app: w8}}, spec: {containers: [{name: c, image: x, resources: {requests: {cpu: 500m, memory: 2Gi}}}]}}}}
  - {apiVersion: apps/v1, kind: Deployment, metadata: {name: w9, namespace: default}, spec: {replicas: 12, selector: {matchLabels: {app: w9}}, template: {metadata: {labels: {app: w9}}, spec: {containers: [{name: c, image: x, resources: {requests: {cpu: 500m, memory: 2Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: w9}}}]}}}}
  - {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: w9, namespace: default}, spec: {maxUnavailable: 1, selector: {matchLabels: {app: w9}}}}
timeline:
  - {wait: {until: running}}
  - {wait: {for: 30m}}
  - {report: settled}
  - {measure: true}
  - &storm {after: 3m, interrupt: {count: 3}}
  - *storm
  - *storm
  - *storm
  - *storm
  - *storm
  - *storm
  - *storm
  - *storm
  - *storm
  - *storm
  - *storm
  - *storm
  - *storm
  - *storm
  - *storm
  - *storm
  - *storm
  - *storm
  - *storm
  - {recover: true}
  - {report: after the storm}
  - {wait: {for: 90m}}
  - {report: calm}
  - {measure: true}
  - {wait: {for: 3h}}
expect: {running: 104, pending: 0, noLeaks: true, noTaints: true, instances: {max: 14}, costPerHour: {max: 0.96}}
