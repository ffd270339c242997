package kube_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	resourcehelper "k8s.io/component-helpers/resource"
)

// barePod has one container, unless the further fields of its spec have their own.
func barePod(more string) string {
	if !strings.Contains(more, "containers:") {
		more = "containers: [{name: app}], " + more
	}
	return "{apiVersion: v1, kind: Pod, metadata: {name: solo}, spec: {" + more + "}}"
}

func priorityClass(name, more string) string {
	return "{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: " + name + "}, " + more + "}"
}

const sandboxed = `{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: kata}, handler: kata, overhead: {podFixed: {cpu: 250m}},
  scheduling: {nodeSelector: {runtime: kata}, tolerations: [{key: kata, operator: Exists}]}}`

func TestAdmissionFillsInRequests(t *testing.T) {
	limitRange := func(namespace, item string) string {
		return "{apiVersion: v1, kind: LimitRange, metadata: {name: l, namespace: " + namespace + "}, spec: {limits: [{type: Container, " + item + "}]}}"
	}
	container := func(resources string) string { return "containers: [{name: app, resources: {" + resources + "}}]" }
	for name, c := range map[string]struct{ object, spec, wantCPU string }{
		"a limit stands in":             {sandboxed, container("limits: {cpu: 2}"), "2"},
		"a request stays":               {sandboxed, container("limits: {cpu: 2}, requests: {cpu: 1}"), "1"},
		"an init container's limit":     {sandboxed, "initContainers: [{name: init, resources: {limits: {cpu: 3}}}]", "3"},
		"the pod's limit":               {sandboxed, "resources: {limits: {cpu: 4}}", "4"},
		"containers before pod's limit": {sandboxed, "resources: {limits: {cpu: 4}}, " + container("requests: {cpu: 1}"), "1"},
		"overhead":                      {sandboxed, "runtimeClassName: kata, " + container("requests: {cpu: 1}"), "1250m"},
		"defaultRequest":                {limitRange("default", "defaultRequest: {cpu: 1}, default: {cpu: 2}"), "", "1"},
		"default":                       {limitRange("default", "default: {cpu: 2}, max: {cpu: 3}"), "", "2"},
		"max":                           {limitRange("default", "max: {cpu: 3}, min: {cpu: 1}"), "", "3"},
		"min":                           {limitRange("default", "min: {cpu: 1}"), "", "1"},
		"own limit before LimitRange":   {limitRange("default", "defaultRequest: {cpu: 1}"), container("limits: {cpu: 2}"), "2"},
		"another namespace":             {limitRange("other", "defaultRequest: {cpu: 1}"), "", "0"},
	} {
		r := newRig(t)
		r.apply(c.object, barePod(c.spec))
		if got := resourcehelper.PodRequests(r.pods()[0], resourcehelper.PodResourcesOptions{}); got.Cpu().String() != c.wantCPU {
			t.Errorf("%s: the pod requests %v CPUs, want %s", name, got.Cpu(), c.wantCPU)
		}
	}
}

func TestAdmissionResolvesPriority(t *testing.T) {
	for spec, want := range map[string]string{
		"":                          "5 Never",
		"priorityClassName: high":   "100 PreemptLowerPriority",
		"priorityClassName: polite": "5 Never",
		"priorityClassName: system-node-critical": "2000001000 PreemptLowerPriority",
	} {
		r := newRig(t)
		r.apply(priorityClass("high", "value: 100"), priorityClass("polite", "value: 5, globalDefault: true, preemptionPolicy: Never"), barePod(spec))
		if p := r.pods()[0].Spec; fmt.Sprint(*p.Priority, " ", *p.PreemptionPolicy) != want {
			t.Errorf("%q: got %d %s, want %s", spec, *p.Priority, *p.PreemptionPolicy, want)
		}
	}
}

func TestAPriorityClassDecidesWhetherItsPodsPreempt(t *testing.T) {
	for policy, want := range map[string]int{"PreemptLowerPriority": 1, "Never": 0} {
		r := newRig(t, "a1")
		r.apply(workload("Deployment", "app", "replicas: 20"))
		r.apply(priorityClass("high", "value: 100, preemptionPolicy: "+policy), barePod("priorityClassName: high"))
		if len(r.departures) != want {
			t.Errorf("%s: %d pods were preempted, want %d", policy, len(r.departures), want)
		}
	}
}

func TestPodsGetTheirTolerations(t *testing.T) {
	const defaults = "not-ready=300 unreachable=300"
	const daemon = "disk-pressure memory-pressure not-ready pid-pressure unreachable unschedulable"
	daemonSet := func(more string) string {
		return strings.Replace(workload("DaemonSet", "app", ""), "containers:", more+"containers:", 1)
	}
	for object, want := range map[string]string{
		barePod(""):                       defaults,
		barePod("runtimeClassName: kata"): "kata " + defaults,
		barePod("tolerations: [{key: node.kubernetes.io/not-ready, operator: Exists}]"):                    "not-ready unreachable=300",
		barePod("containers: [{name: app, resources: {limits: {nvidia.com/gpu: 1, hugepages-2Mi: 2Mi}}}]"): "not-ready=300 nvidia.com/gpu unreachable=300",
		daemonSet(""): daemon,
		daemonSet("tolerations: [{key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 5}], "): daemon,
		daemonSet("hostNetwork: true, "): strings.Replace(daemon, "not-ready", "network-unavailable not-ready", 1),
	} {
		r := newRig(t, "a1")
		r.apply(sandboxed, object)
		var got []string
		for _, toleration := range r.pods()[0].Spec.Tolerations {
			text := strings.TrimPrefix(toleration.Key, "node.kubernetes.io/")
			if toleration.TolerationSeconds != nil {
				text += fmt.Sprint("=", *toleration.TolerationSeconds)
			}
			got = append(got, text)
		}
		if slices.Sort(got); strings.Join(got, " ") != want {
			t.Errorf("%s:\ngot %v, want %s", object, got, want)
		}
	}
}

func TestARuntimeClassChoosesTheNode(t *testing.T) {
	r := newRig(t, "a1", "b1")
	r.apply(strings.Replace(sandboxed, "runtime: kata", corev1.LabelTopologyZone+": c", 1), barePod("runtimeClassName: kata"))
	if p := r.pods()[0]; p.Spec.NodeSelector[corev1.LabelTopologyZone] != "c" || p.Spec.NodeName != "" {
		t.Errorf("the pod selects %v and is on %q", p.Spec.NodeSelector, p.Spec.NodeName)
	}
}

func TestControllersCreateNoPodsUntilTheirPriorityClassExists(t *testing.T) {
	for _, object := range []string{workload("Deployment", "app", ""), workload("StatefulSet", "app", ""), workload("DaemonSet", "app", ""), job("1h", "")} {
		r := newRig(t, "a1")
		r.apply(strings.Replace(object, "containers:", "priorityClassName: late, containers:", 1))
		if len(r.pods()) != 0 || len(r.warnings) == 0 || !strings.Contains(r.warnings[0], `no PriorityClass "late"`) {
			t.Errorf("%s:\n%d pods exist, and the warnings are %q", object, len(r.pods()), r.warnings)
		}
		r.apply(priorityClass("late", "value: 1"))
		r.want("a1:1")
	}
}
