package main

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
)

const secondsPerDay = 24 * 60 * 60

type options struct {
	day                 int
	ignoreGPUs, protect bool
	// everyService is zero for a trace of single pods.
	everyService int
}

// preamble has one on-demand pool, and nodes that take as long as real ones.
const preamble = `version: 1
name: trace-day-%d
description: One day of the arrivals and departures in a pod trace.
nodes: {bootTime: 45s, agentTime: 15s, podStartTime: 5s, cniTimeFactor: 1}
manifests:
  - apiVersion: karpenter.sh/v1
    kind: NodePool
    metadata: {name: default}
    spec:
      template:
        spec:
          nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
          requirements:
            - {key: kubernetes.io/arch, operator: In, values: [amd64]}
            - {key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}
            - {key: karpenter.k8s.aws/instance-category, operator: In, values: [c, m, r, g, p]}
            - {key: karpenter.k8s.aws/instance-generation, operator: Gt, values: ["3"]}
      disruption: {consolidateAfter: 30s, budgets: [{nodes: 50%%}]}
  - apiVersion: karpenter.k8s.aws/v1
    kind: EC2NodeClass
    metadata: {name: default}
    spec:
      instanceProfile: bench-node
      amiSelectorTerms: [{alias: al2023@latest}]
      subnetSelectorTerms: [{tags: {karpenter.sh/discovery: bench}}]
      securityGroupSelectorTerms: [{tags: {karpenter.sh/discovery: bench}}]
timeline:
  - wait: {until: poolsReady}
`

const startMeasuring = "  - wait: {until: running, optional: true}\n  - measure: true\n"

// convert writes a day as a scenario. The pods that were there at midnight are
// running before anything is measured.
func convert(pods []pod, opts options) ([]byte, error) {
	type step struct {
		at     int
		action string
	}
	from, until := opts.day*secondsPerDay, (opts.day+1)*secondsPerDay
	var text bytes.Buffer
	var steps []step
	fmt.Fprintf(&text, preamble, opts.day)
	present := 0
	for i, p := range pods {
		if p.created >= until || p.deleted <= max(from, p.created) {
			continue
		}
		present++
		name := fmt.Sprint("pod-", i)
		if arrival := "apply: [" + deployment(name, 1, p, opts) + "]"; p.created < from {
			fmt.Fprintf(&text, "  - %s\n", arrival)
		} else {
			steps = append(steps, step{p.created - from, arrival})
		}
		if p.deleted < until {
			steps = append(steps, step{p.deleted - from, "delete: {kind: Deployment, name: " + name + "}"})
		}
	}
	if present == 0 {
		return nil, fmt.Errorf("no pod of the trace exists on day %d; choose another with -day", opts.day)
	}
	text.WriteString(startMeasuring)
	slices.SortStableFunc(steps, func(a, b step) int { return cmp.Compare(a.at, b.at) })
	for _, s := range append(steps, step{secondsPerDay, "report: midnight"}) {
		fmt.Fprintf(&text, "  - {at: %ds, %s}\n", s.at, s.action)
	}
	return text.Bytes(), nil
}

// deployment gives the pod an owner that replaces it at once after an eviction, so
// that the load is the trace's. A Job would back off, and in the end fail. A share
// of a GPU counts as a whole one, as it does with the stock device plugin.
func deployment(name string, replicas int, p pod, opts options) string {
	resources := fmt.Sprintf("requests: {cpu: %dm, memory: %dMi}", p.milliCPU, p.memoryMiB)
	if p.gpus > 0 && !opts.ignoreGPUs {
		resources += fmt.Sprintf(", limits: {nvidia.com/gpu: %d}", p.gpus)
	}
	annotations := ""
	if opts.protect {
		annotations = `karpenter.sh/do-not-disrupt: "true"`
	}
	return fmt.Sprintf("{apiVersion: apps/v1, kind: Deployment, metadata: {name: %[1]s}, spec: {replicas: %[4]d, selector: {matchLabels: {app: %[1]s}}, "+
		"template: {metadata: {labels: {app: %[1]s}, annotations: {%[2]s}}, "+
		"spec: {containers: [{name: main, image: example.com/task, resources: {%[3]s}}]}}}}", name, annotations, resources, replicas)
}
