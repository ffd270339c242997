version: 1
description: The driver does not tolerate the pool's taint. The pod is told so (DriverMissing), and gets a node only once that is mended.
manifests:
  - ../../../../../examples/workloads/cluster.yaml
  - ../../../../../examples/workloads/dra-drivers.yaml
  - ../../../../../examples/workloads/gpu-claims.yaml
timeline:
  - patch: {kind: DaemonSet, namespace: kube-system, name: dra-driver-nvidia-gpu-kubelet-plugin, merge: {spec: {template: {spec: {tolerations: null}}}}}
  - scale: {name: inference, replicas: 1}
  - wait: {for: 30m}
  - expect: {pending: 1, launches: 0, events: [{kind: Pod, reason: FailedScheduling, text: dra-driver-nvidia-gpu-kubelet-plugin would not run}]}
  - patch: {kind: DaemonSet, namespace: kube-system, name: dra-driver-nvidia-gpu-kubelet-plugin, merge: {spec: {template: {spec: {tolerations: [operator: Exists]}}}}}
expect: {within: 2m, running: 1, launches: 1}
