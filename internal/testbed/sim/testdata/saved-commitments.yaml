# The controller of this saved cluster runs in a namespace of its own.
apiVersion: v1
kind: ConfigMap
metadata: {name: dovetail-commitments, namespace: karpenter}
data:
  commitments.yaml: |
    version: 1
    savingsPlans: [{id: mine, dollarsPerHour: 1}]
    reservedInstances: [{instanceType: m5.xlarge, count: 1, dollarsPerHour: 0.12}]
