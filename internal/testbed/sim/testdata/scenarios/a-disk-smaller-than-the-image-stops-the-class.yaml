version: 1
description: A dry run finds the disk too small. Nothing is launched, the pods are told why, and an edit mends it.
manifests: [../../../../../examples/workloads/cluster.yaml, ../../../../../test/e2e/testdata/manifests/apps.yaml]
timeline:
  - patch: {kind: EC2NodeClass, name: default, merge: {spec: {blockDeviceMappings: [{deviceName: /dev/xvda, ebs: {volumeSize: 10Gi}}]}}}
  - scale: {name: core, replicas: 10}
  - wait: {for: 10m}
  - expect:
      launches: 0
      events: [{kind: EC2NodeClass, reason: LaunchRefused, text: smaller than snapshot}, {kind: Pod, text: smaller than snapshot}]
      noEvents: [{reason: FailedLaunch}]
  - patch: {kind: EC2NodeClass, name: default, merge: {spec: {blockDeviceMappings: [{deviceName: /dev/xvda, ebs: {volumeSize: 30Gi}}]}}}
expect: {within: 30s, running: 10}
