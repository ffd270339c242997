# Kubelet settings that hold characters of the shell, on an image of its own.
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: general}
spec:
  template:
    metadata:
      labels: {team: "010", example.com/on: "true"}
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: nodes}
      requirements: []
      taints: [{key: team, value: "no", effect: NoSchedule}]
---
apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata: {name: nodes}
spec:
  role: node
  subnetSelectorTerms: [{tags: {use: nodes}}]
  securityGroupSelectorTerms: [{tags: {use: nodes}}]
  amiFamily: AL2
  amiSelectorTerms: [{id: ami-0own}]
  kubelet:
    evictionHard: {memory.available: 5%}
    kubeReserved: {cpu: 200m, memory: 1Gi}
  userData: |
    #!/bin/bash
    cat <<'END' >/etc/motd
    --//
    END
