version: 1
description: Two nodes are left nearly idle, and a pod that protects itself holds one of them.
manifests: [../../../../examples/workloads/cluster.yaml, ../../../../examples/read-only.yaml, objects.yaml]
pools: {consolidateAfter: Never, only: {node.kubernetes.io/instance-type: [m6a.large, m6a.xlarge]}}
nodes: {bootTime: 1s}
timeline:
  - patch: {kind: EC2NodeClass, name: default, merge: {spec: {userData: "#!/bin/bash\necho hush-user-data"}}}
  - wait: {until: poolsReady, timeout: 6m}
  - scale: {name: ballast, replicas: 2}
  - wait: {until: running, timeout: 6m}
  - scale: {name: web, replicas: 1}
  - wait: {until: running, timeout: 6m}
  - scale: {name: ballast, replicas: 0}
expect: {within: 6m, running: 1, instances: 2}
