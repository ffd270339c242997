version: 1
description: Pods take addresses from subnets of their own, one a /26. Tiny node subnets refuse no launch.
manifests: [../../../../examples/workloads/cluster.yaml, ../manifests/apps.yaml, ../manifests/gpu-pool.yaml, ../manifests/eniconfigs.yaml]
pools: {capacityTypes: [spot], consolidateAfter: Never}
spotPriceFactors: {us-east-1a: 0.7}
nodes: {bootTime: 2s}
subnets:
  - {zone: us-east-1a, cidr: 10.0.0.0/27}
  - {zone: us-east-1b, cidr: 10.0.1.0/27}
  - {zone: us-east-1c, cidr: 10.0.2.0/27}
  - {id: subnet-full, zone: us-east-1b, cidr: 10.0.3.0/27}
  - {id: subnet-podsa, zone: us-east-1a, cidr: 100.64.0.0/26, tags: {}}
  - {id: subnet-podsb, zone: us-east-1b, cidr: 100.65.0.0/16, tags: {}}
  - {id: subnet-podsc, zone: us-east-1c, cidr: 100.66.0.0/16, tags: {}}
timeline:
  - tenant: {subnet: subnet-full}
  - patch:
      kind: DaemonSet
      namespace: kube-system
      name: aws-node
      json:
        - op: replace
          path: /spec/template/spec/containers/0/env
          value: [{name: AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG, value: "true"}, {name: ENI_CONFIG_LABEL_DEF, value: topology.kubernetes.io/zone}]
  - {after: 4s, restart: {}} # so that the controller starts from all of the above
  - scale: {name: small, replicas: 70}
  - scale: {name: gpu, replicas: 1}
expect: {within: 6m, running: 71, peakStuck: 0, lostPods: 0, noEvents: [{kind: Pod, text: subnet}]}
