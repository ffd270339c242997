package disruption_test

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/plantest"
)

// A service is a generated Deployment.
type service struct {
	*model.PodSpec
	replicas int
	// annotations are the pods', as the inside of a YAML mapping.
	annotations string
}

// services returns one of the planner's own random mixes, as Deployments.
func services(seed uint64, count int, constrained bool) []service {
	var all []service
	for _, pod := range plantest.Services(seed, count, constrained) {
		if len(all) == 0 || all[len(all)-1].PodSpec != pod.Spec {
			all = append(all, service{PodSpec: pod.Spec})
		}
		all[len(all)-1].replicas++
	}
	return all
}

func (s service) selector() string { return "{matchLabels: {app: " + s.Key + "}}" }

// create returns the step that creates the service.
func (s service) create() string {
	var rules strings.Builder
	for _, spread := range s.Spread {
		fmt.Fprintf(&rules, "topologySpreadConstraints: [{maxSkew: %d, topologyKey: %s, whenUnsatisfiable: DoNotSchedule, labelSelector: %s}], ",
			spread.MaxSkew, spread.TopologyKey, s.selector())
	}
	for _, term := range s.AntiAffinity {
		fmt.Fprintf(&rules, "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: %s, labelSelector: %s}]}}, ",
			term.TopologyKey, s.selector())
	}
	return fmt.Sprintf("  - apply: [{apiVersion: apps/v1, kind: Deployment, metadata: {name: %s}, spec: {replicas: %d, selector: %s, "+
		"template: {metadata: {labels: {app: %[1]s}, annotations: {%[4]s}}, spec: {%scontainers: [{name: app, resources: {requests: {cpu: %dm, memory: %d}}}]}}}}]\n",
		s.Key, s.replicas, s.selector(), s.annotations, rules.String(), s.Requests[corev1.ResourceCPU], s.Requests[corev1.ResourceMemory])
}

func (s service) scale(replicas int) string {
	return fmt.Sprintf("  - scale: {name: %s, replicas: %d}\n", s.Key, replicas)
}

func (s service) guard(maxUnavailable string) string {
	return fmt.Sprintf("  - apply: [{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: %s}, spec: {maxUnavailable: %s, selector: %s}}]\n",
		s.Key, maxUnavailable, s.selector())
}

func setBudgets(budgets string) string {
	return "  - patch: {kind: NodePool, name: default, merge: {spec: {disruption: {budgets: [" + budgets + "]}}}}\n"
}

// growAndHalve returns the steps that run the services, start measuring, and take away half of each.
func growAndHalve(all []service) string {
	var steps strings.Builder
	for _, s := range all {
		steps.WriteString(s.create())
	}
	steps.WriteString("  - wait: {until: running}\n  - wait: {for: 5m}\n  - measure: true\n")
	for i, s := range all {
		steps.WriteString(s.scale((s.replicas + i%2) / 2))
	}
	return steps.String()
}
