version: 1
description: One node that runs only daemons, and may not yet be removed.
manifests: [../../../../examples/workloads/cluster.yaml, ../manifests/apps.yaml]
pools: {consolidateAfter: Never}
nodes: {bootTime: 1s}
timeline:
  - scale: {name: solo, replicas: 1}
  - wait: {until: running, timeout: 6m}
  - scale: {name: solo, replicas: 0}
  - patch: {kind: Deployment, name: small, merge: {spec: {template: {metadata: {annotations: {karpenter.sh/do-not-disrupt: "true"}}}}}}
expect: {within: 6m, running: 0, instances: 1}
