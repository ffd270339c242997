# One CI build, for a scenario to apply in a repeat: each round makes a new Job, ci-1, ci-2 and so on.
apiVersion: batch/v1
kind: Job
metadata: {generateName: ci-, namespace: default}
spec:
  parallelism: 4
  completions: 4
  ttlSecondsAfterFinished: 60
  template:
    metadata:
      annotations: {dovetail.sh/run-time: 2m-15m}
    spec:
      restartPolicy: Never
      containers:
        - {name: build, image: example.com/build:1, resources: {requests: {cpu: "2", memory: 4Gi}}}
