version: 1
description: A LimitRange adds a CPU to the daemons' real pods. The first node has room for them and for a 15-CPU pod.
manifests:
  - ../../../../examples/workloads/cluster.yaml
  - ../manifests/apps.yaml
  - apiVersion: v1
    kind: LimitRange
    metadata: {name: defaults, namespace: kube-system}
    spec: {limits: [{type: Container, defaultRequest: {cpu: "1"}}]}
  - apiVersion: apps/v1
    kind: DaemonSet
    metadata: {name: monitor, namespace: kube-system}
    spec:
      selector: {matchLabels: {app: monitor}}
      template:
        metadata: {labels: {app: monitor}}
        spec:
          priorityClassName: system-node-critical
          containers:
            - {name: monitor, image: example.com/monitor:1, resources: {requests: {cpu: 380m}}}
            - {name: sidecar, image: example.com/sidecar:1}
pools: {only: {karpenter.k8s.aws/instance-family: [c6a]}}
nodes: {bootTime: 1s}
timeline:
  - patch: {kind: Deployment, name: core, json: [{op: replace, path: /spec/template/spec/containers/0/resources/requests/cpu, value: "15"}]}
  - scale: {name: core, replicas: 1}
expect: {within: 6m, running: 1, launches: 1, lostPods: 0, instanceTypes: [c6a.8xlarge]}
