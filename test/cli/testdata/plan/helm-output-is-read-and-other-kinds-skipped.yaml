#> launch: {default/shop: 2}
---
# Source: shop/templates/ingress.yaml
---
# Source: shop/templates/config.yaml
apiVersion: v1
kind: ConfigMap
metadata: {name: shop}
data:
  page.md: |
    ---
    title: {{ not a template }}
    ---
---
# Source: shop/templates/service.yaml
apiVersion: v1
kind: Service
metadata: {name: shop}
spec: {ports: [{port: 80}]}
---
# Source: shop/templates/monitor.yaml
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {name: shop}
spec: {endpoints: []}
---
# Source: shop/templates/deployment.yaml
apiVersion: apps/v1
kind: Deployment
metadata: {name: shop, namespace: "", annotations: null}
spec:
  replicas: 2
  template:
    metadata: {labels: {app: shop, commit: "1e23456"}}
    spec:
      containers: [{name: app, resources: {requests: {cpu: 100m}}}]
      nodeSelector:
      affinity: {}
      tolerations: []
---
