#> launch: {default/db-0: 1}
#> says: [running pods' PersistentVolumeClaims that are not in the input (1)]
apiVersion: v1
kind: Pod
metadata: {name: db-0, uid: u}
spec:
  nodeName: gone
  containers: [{name: app, resources: {requests: {cpu: 100m}}}]
  volumes: [{name: data, persistentVolumeClaim: {claimName: data-db-0}}]
status: {phase: Running}
