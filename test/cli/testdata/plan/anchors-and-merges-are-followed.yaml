#> launch: {default/a: 2, default/b: 3}
apiVersion: v1
kind: List
items:
  - &first
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: a}
    spec: &spec {replicas: 2, template: {spec: {containers: [{name: app, resources: {requests: {cpu: 100m}}}]}}}
  - <<: *first
    metadata: {name: b}
    spec: {<<: *spec, replicas: 3}
