#> error: 'ResourceQuota default/team: spec.hard.pods: Invalid value: "-1": must not be negative'
apiVersion: v1
kind: ResourceQuota
metadata: {name: team}
spec: {hard: {pods: -1}}
