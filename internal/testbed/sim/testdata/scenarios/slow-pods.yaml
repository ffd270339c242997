version: 1
description: Chosen new pods start late or never, while the pods that run stay ready.
nodes: {podStartTime: 20s}
manifests:
  - ../../../../../examples/workloads/cluster.yaml
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web}
    spec:
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec: {containers: [{name: app, image: app, resources: {requests: {cpu: 10m}}}]}
timeline:
  - wait: {until: running}
  - measure: true
  - slowPods: {selector: app=other, never: true}
  - scale: {name: web, replicas: 2}
  - {after: 17s, expect: {running: 1}}
  - {after: 6s, expect: {running: 2}}
  - slowPods: {startTime: 30s}
  - scale: {name: web, replicas: 3}
  - {after: 27s, expect: {running: 2}}
  - {after: 6s, expect: {running: 3}}
  - {slowPods: {selector: app=web, never: true}, for: 40s}
  - scale: {name: web, replicas: 4}
  - {after: 38s, expect: {running: 3}}
expect: {within: 5s, running: 4, lowestReadyShare: 1, evictions: 0}
