#> error: 'also: unknown field "spec.template.spec.container" is ignored'
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 1
  template:
    metadata: {labels: {app: web}}
    spec:
      container: [{name: app}]
