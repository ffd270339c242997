package scheduling_test

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/plantest"
)

func cpu(name, amount string) *plantest.WorkloadBuilder { return plantest.Workload(name).CPU(amount) }

func daemons(workloads ...*plantest.WorkloadBuilder) []*model.Daemon {
	var list []*model.Daemon
	for _, w := range workloads {
		list = append(list, w.Daemon())
	}
	return list
}

func TestResources(t *testing.T) {
	const gpu = "nvidia.com/gpu"
	withGPUs := pools(pool("default", "m5.large", "g4dn.xlarge"))
	run(t, slices.Concat(
		newAndExisting("all the CPU", pool("default"), cpu("web", "2"), "", ""),
		newAndExisting("a millicore too much", pool("default"), cpu("web", "2001m"), model.Insufficient, "cpu"),
		newAndExisting("memory up to the allocatable", pool("default"), small("web").Memory("6Gi"), "", ""),
		newAndExisting("memory up to the capacity", pool("default"), small("web").Memory("8Gi"), model.Insufficient, "memory"),
		newAndExisting("a device that the type lacks", pool("default"), small("web").Request(gpu, "1"), model.Insufficient, gpu),
		[]testCase{
			{
				name: "bound pods use up room", nodes: []node{{name: "a", zone: zoneA, pods: cpu("db", "1").Pods(1)}},
				pods: cpu("web", "500m").Pods(3), want: []string{"a: web=2", "new: web=1"},
			},
			{
				name: "terminating pods still use room", nodes: []node{{name: "a", zone: zoneA, pods: large("db").Pods(1), change: terminating}},
				pods: large("web").Pods(1), want: []string{"new: web=1"},
			},
			{
				name: "overcommitted CPU keeps off only the pods that request it", nodes: []node{{name: "a", zone: zoneA, pods: large("db").Pods(2)}},
				pods: append(plantest.Workload("idle").Pods(1), small("web").Pods(1)...), want: []string{"a: idle=1", "new: web=1"},
			},
			{name: "pod slots run out", nodes: []node{{name: "a", zone: zoneA}}, pods: small("web").Pods(11), want: []string{"a: web=10", "new: web=1"}},
			{name: "a device gets its type", pools: withGPUs, pods: small("web").Request(gpu, "1").Pods(1), show: []string{instanceType}, want: []string{"new g4dn.xlarge: web=1"}},
			{name: "devices are counted", pools: withGPUs, pods: small("web").Request(gpu, "1").Pods(2), want: []string{"new: web=1", "new: web=1"}},
		},
	))
}

func TestDaemonOverhead(t *testing.T) {
	agent := func() *plantest.WorkloadBuilder { return cpu("agent", "500m") }
	running := agent()
	run(t, []testCase{
		{name: "a pod fits exactly beside a daemon", daemons: daemons(agent()), pods: cpu("web", "1500m").Pods(1), want: []string{"new: web=1"}},
		{name: "a daemon leaves too little", daemons: daemons(agent()), pods: cpu("web", "1501m").Pods(1), want: []string{pending("web=1", model.Insufficient, "cpu")}},
		{
			name: "a daemon forces a larger type", pools: pools(pool("default", "m5.large", "m5.xlarge")), daemons: daemons(agent()),
			pods: cpu("web", "2").Pods(1), show: []string{instanceType}, want: []string{"new m5.xlarge: web=1"},
		},
		{
			name: "a daemon counts only where it runs", daemons: daemons(agent().Select(zone, zoneA, zoneB)),
			pods: cpu("web", "2").Pods(1), show: []string{zone}, want: []string{"new us-east-1c: web=1"},
		},
		{
			name: "a daemon does not count in a pool that it does not tolerate", pools: pools(pool("default").Taint("dedicated")), daemons: daemons(agent()),
			change: func(s *model.Snapshot) { s.Daemons[0].Spec.Tolerations = nil },
			pods:   cpu("web", "2").Tolerate("dedicated").Pods(1), want: []string{"new: web=1"},
		},
		{
			name: "a running daemon counts once", nodes: []node{{name: "a", zone: zoneA, pods: running.Pods(1)}}, daemons: daemons(running),
			pods: cpu("web", "500m").Pods(4), want: []string{"a: web=3", "new: web=1"},
		},
		{
			name: "a running node keeps room for a daemon that it lacks", nodes: []node{{name: "a", zone: zoneA}}, daemons: daemons(agent()),
			pods: cpu("web", "500m").Pods(4), want: []string{"a: web=3", "new: web=1"},
		},
		{
			name: "a launching node keeps room for its daemons", nodes: []node{{name: "a", zone: zoneA, change: launchingFor("", 0)}}, daemons: daemons(agent()),
			pods: cpu("web", "500m").Pods(4), want: []string{"a: web=3", "new: web=1"},
		},
	})
}

func TestHostPorts(t *testing.T) {
	withPort := func(name string, port model.HostPort) *plantest.WorkloadBuilder {
		return small(name).With(func(s *model.PodSpec) { s.HostPorts = []model.HostPort{port} })
	}
	tcp := func(ip string, port int32) model.HostPort {
		return model.HostPort{IP: ip, Protocol: corev1.ProtocolTCP, Port: port}
	}
	for _, tc := range []struct {
		name       string
		web, other model.HostPort
		conflict   bool
	}{
		{"same port", tcp("", 80), tcp("", 80), true},
		{"other port", tcp("", 80), tcp("", 81), false},
		{"other protocol", tcp("", 80), model.HostPort{Protocol: corev1.ProtocolUDP, Port: 80}, false},
		{"same address", tcp("10.0.0.1", 80), tcp("10.0.0.1", 80), true},
		{"other address", tcp("10.0.0.1", 80), tcp("10.0.0.2", 80), false},
		{"one address against all", tcp("10.0.0.1", 80), tcp("", 80), true},
		{"all addresses against one", tcp("", 80), tcp("10.0.0.1", 80), true},
	} {
		web, other := withPort("web", tc.web).Pods(1), withPort("other", tc.other).Pods(1)
		bound := testCase{name: tc.name + "/bound pod", nodes: []node{{name: "a", zone: zoneA, pods: other}}, pods: web, want: []string{"a: web=1"}}
		unbound := testCase{name: tc.name + "/pending pod", pods: slices.Concat(web, other), want: []string{"new: other=1 web=1"}}
		daemon := testCase{name: tc.name + "/daemon", daemons: daemons(withPort("agent", tc.other)), pods: web, want: []string{"new: web=1"}}
		if tc.conflict {
			bound.want = []string{"new: web=1"}
			unbound.want = []string{"new: other=1", "new: web=1"}
			daemon.want = []string{pending("web=1", model.DaemonConflict, "")}
		}
		run(t, []testCase{bound, unbound, daemon})
	}
}

func TestCausesCarryTheirNumbers(t *testing.T) {
	for _, tc := range []struct {
		testCase
		cause model.Cause
	}{
		{
			testCase{name: "the nearest type after daemons", pools: pools(pool("default", "m5.large", "m5.xlarge")), daemons: daemons(cpu("agent", "500m")), pods: cpu("web", "4").Pods(1)},
			model.Cause{Reason: model.Insufficient, Pool: "default", Key: "cpu", Subject: "m5.xlarge", Need: 4000, Have: 3500},
		},
		{
			testCase{name: "the limit and its use", pools: pools(pool("default").Limit(corev1.ResourceCPU, "5")), pods: large("web").Pods(3)},
			model.Cause{Reason: model.LimitReached, Pool: "default", Key: "cpu", Subject: "m5.large", Need: 2000, Have: 4000, Limit: 5000},
		},
		{
			testCase{name: "the values that minValues lacks", pools: pools(minFamilies(3, "c5.large", "m5.large")), pods: small("web").Pods(1)},
			model.Cause{Reason: model.TooFewChoices, Pool: "default", Key: family, Need: 3, Have: 2},
		},
		{
			testCase{name: "the daemon and its port", daemons: daemons(small("agent").HostPort(80)), pods: small("web").HostPort(80).Pods(1)},
			model.Cause{Reason: model.DaemonConflict, Pool: "default", Subject: "default/agent", Detail: "host port 80/TCP"},
		},
	} {
		t.Run(tc.name, func(t *testing.T) {
			left := place(tc.snapshot()).Unschedulable()
			if len(left) != 1 {
				t.Fatalf("%d workloads are pending, want 1", len(left))
			}
			if diff := cmp.Diff(tc.cause, left[0].Cause); diff != "" {
				t.Errorf("cause (-want +got):\n%s", diff)
			}
		})
	}
}
