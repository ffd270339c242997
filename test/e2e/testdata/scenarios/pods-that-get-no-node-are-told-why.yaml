version: 1
description: No node is bought for a pod whose ResourceClaim does not exist, nor from a pool that allows no type. Events say so.
manifests: [../../../../examples/workloads/cluster.yaml, ../manifests/apps.yaml]
timeline:
  - wait: {until: poolsReady, timeout: 6m}
  - patch: {kind: Deployment, name: tiny, merge: {spec: {template: {spec: {resourceClaims: [{name: gpu, resourceClaimName: gpu}]}}}}}
  - scale: {name: tiny, replicas: 1}
  - expect: {within: 6m, events: [{kind: Pod, reason: FailedScheduling, text: no such ResourceClaim}]}
  - patch:
      kind: NodePool
      name: default
      merge: {spec: {template: {spec: {requirements: [{key: karpenter.k8s.aws/instance-family, operator: In, values: [none]}]}}}}
  - {after: 2s, scale: {name: solo, replicas: 1}}
expect: {within: 6m, events: [{kind: NodePool, reason: NoCompatibleInstanceTypes, text: instance-family}], launches: 0}
