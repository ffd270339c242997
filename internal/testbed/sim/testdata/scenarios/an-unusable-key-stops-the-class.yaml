version: 1
description: EC2 ends the instance because of its KMS key. The class says so, and launches again at once with another key.
manifests: [../../../../../examples/workloads/cluster.yaml, ../../../../../test/e2e/testdata/manifests/apps.yaml]
unusableKMSKeys: [alias/gone]
timeline:
  - patch: {kind: EC2NodeClass, name: default, merge: {spec: {blockDeviceMappings: [{deviceName: /dev/xvda, ebs: {volumeSize: 20Gi, kmsKeyID: alias/gone}}]}}}
  - scale: {name: core, replicas: 1}
  - wait: {for: 4m}
  # The queue tells of the first instance's end before a listing gives the reason, so one more may be tried.
  - expect: {launches: {max: 2}, events: [{kind: EC2NodeClass, reason: LaunchRefused, text: KMS key}, {kind: Pod, text: KMS key}]}
  - patch: {kind: EC2NodeClass, name: default, merge: {spec: {blockDeviceMappings: [{deviceName: /dev/xvda, ebs: {volumeSize: 20Gi, kmsKeyID: alias/disks}}]}}}
expect: {within: 30s, running: 1}
