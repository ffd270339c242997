version: 1
description: Two pods that each need a node, in a pool that allows a third.
nodes: {bootTime: 1s, agentTime: 1s, podStartTime: 100ms}
manifests: [two-pods-cluster.yaml]
timeline: [{wait: {until: poolsReady}}]
