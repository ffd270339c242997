# Pool templates, each with the hash that Karpenter v1.14.1 gives it once the
# API server has defaulted it.
- name: only a class
  hash: "9090589228810960880"
  template:
    spec:
      nodeClassRef: {name: default}
- name: typical
  hash: "6821555240594823858"
  template:
    spec:
      nodeClassRef: &class {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
      requirements: [{key: kubernetes.io/arch, operator: In, values: [amd64]}]
- name: the default lifetime, spelled out differently
  hash: "6821555240594823858"
  template:
    spec: {nodeClassRef: *class, expireAfter: 720h0m0s}
- name: never expires
  hash: "17369979337536258260"
  template:
    spec: {nodeClassRef: *class, expireAfter: Never}
- name: durations of zero
  hash: "8055811492031395154"
  template:
    spec: {nodeClassRef: *class, expireAfter: 0s, terminationGracePeriod: 0s}
- name: empty metadata
  hash: "6821555240594823858"
  template:
    metadata: {}
    spec: {nodeClassRef: *class}
- name: empty maps and lists
  hash: "1503777627493537235"
  template:
    metadata: {labels: {}, annotations: {}}
    spec: {nodeClassRef: *class, taints: [], startupTaints: []}
- name: every field
  hash: "887876014667267252"
  template:
    metadata:
      labels: {team: search, tier: ""}
      annotations: {example.com/owner: "équipe: 1"}
    spec:
      nodeClassRef: *class
      expireAfter: 1h30m
      terminationGracePeriod: 48h
      taints:
        - {key: dedicated, value: search, effect: NoSchedule}
        - {key: example.com/gpu, effect: NoExecute, timeAdded: "2025-01-02T03:04:05Z"}
      startupTaints:
        - {key: node.cilium.io/agent-not-ready, value: "true", effect: NoExecute}
