package node_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/dovetail-autoscaler/dovetail/internal/testbed/scenario"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/node"
)

const (
	always    = corev1.RestartPolicyAlways
	never     = corev1.RestartPolicyNever
	onFailure = corev1.RestartPolicyOnFailure
)

// A timeline holds what happens to a node, by the second after its launch.
type timeline map[int]func(*rig)

type testCase struct {
	setup
	timeline timeline
	// want is the log from the second `from` until 200s, and state the node's state then.
	from  int
	want  []string
	state node.State
}

// run checks a case both ways in which a node is driven, which must agree.
func (c testCase) run(t *testing.T) {
	for _, c.poll = range []bool{false, true} {
		r := newRig(t, c.setup)
		r.runUntil(c.from)
		r.log = nil
		for _, second := range slices.Sorted(maps.Keys(c.timeline)) {
			if second > c.from {
				r.runUntil(second)
			}
			c.timeline[second](r)
		}
		r.runUntil(200)
		if diff := cmp.Diff(c.want, r.log); diff != "" || r.node.State() != c.state {
			t.Errorf("poll=%t: ends %s, want %s. The log (-want +got):\n%s", c.poll, r.node.State(), c.state, diff)
		}
	}
}

func registersAt(second int, then ...string) []string {
	at := fmt.Sprint(second, "s ")
	return append([]string{at + "registers with karpenter.sh/unregistered,startup,team", at + "CSINode", at + "mirror pod"}, then...)
}

func fault(never scenario.Milestone) []scenario.NodeFault {
	return []scenario.NodeFault{{Never: never}}
}

func failZone(r *rig)    { r.zoneFailed = true }
func recoverZone(r *rig) { r.zoneFailed = false }
func terminate(r *rig)   { r.must(r.account.Terminate(r.instance.ID)) }
func deleteNode(r *rig)  { r.object = nil }

func TestNodeStates(t *testing.T) {
	const gpuType = "g5.xlarge"
	registered := timeline{41: (*rig).markRegistered}
	for name, c := range map[string]testCase{
		"devices appear and startup taints go after agentTime": {
			setup: setup{instanceType: gpuType}, timeline: registered,
			want: registersAt(40, "40s Ready=True", "50s Ready=True with GPU", "50s taints are team"), state: node.Ready,
		},
		"startup taints stay until the controller has registered the node": {
			timeline: timeline{90: (*rig).markRegistered},
			want:     registersAt(40, "40s Ready=True", "90s taints are team"), state: node.Ready,
		},
		"a fault keeps it from joining": {setup: setup{faults: fault(scenario.Join)}, state: node.Booting},
		"a fault hides its devices": {
			setup: setup{instanceType: gpuType, faults: fault(scenario.AdvertiseDevices)}, timeline: registered,
			want: registersAt(40, "40s Ready=True", "50s taints are team"), state: node.Ready,
		},
		"a fault keeps its startup taints": {
			setup: setup{faults: fault(scenario.LoseStartupTaints)}, timeline: registered,
			want: registersAt(40, "40s Ready=True"), state: node.Ready,
		},
		"a fault for the first instance spares the second": {
			setup:    setup{faults: []scenario.NodeFault{{Never: scenario.Join, First: 1}}},
			timeline: timeline{100: (*rig).launch},
			want:     registersAt(140, "140s Ready=True"), state: node.Ready,
		},
		"it cannot register while EC2 does not answer": {
			timeline: timeline{0: func(r *rig) { r.account.SetNodeOutage(true) }, 70: func(r *rig) { r.account.SetNodeOutage(false) }},
			want:     registersAt(70, "70s Ready=True"), state: node.Ready,
		},
		"it waits for an older Node of its name to go": {
			timeline: timeline{0: func(r *rig) { r.object = &corev1.Node{} }, 55: deleteNode},
			want:     registersAt(55, "55s Ready=True"), state: node.Ready,
		},
		"it is NotReady while its CNI cannot start": {
			setup: setup{cniEnv: "AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG=true"}, timeline: registered,
			want: registersAt(40), state: node.NotReady,
		},
		"its CNI starts once its ENIConfig exists": {
			setup: setup{cniEnv: "AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG=true"},
			timeline: timeline{41: (*rig).markRegistered, 60: func(r *rig) {
				r.eniConfig = &unstructured.Unstructured{Object: map[string]any{"spec": map[string]any{"subnet": "nodes"}}}
			}},
			want: registersAt(40, "60s Ready=True", "70s taints are team"), state: node.Ready,
		},
		"it joins when its zone recovers": {
			timeline: timeline{0: failZone, 80: recoverZone}, want: registersAt(80, "80s Ready=True"), state: node.Ready,
		},
		"it is unreachable while its zone has failed": {
			from: 60, timeline: timeline{60: failZone, 90: recoverZone, 120: failZone},
			want: []string{"60s Ready=Unknown", "90s Ready=True", "120s Ready=Unknown"}, state: node.Unreachable,
		},
		"a stopped instance keeps its Node": {
			from: 60, timeline: timeline{60: func(r *rig) { r.must(r.account.Stop(r.instance.ID)) }},
			want: []string{"60s Ready=Unknown"}, state: node.Unreachable,
		},
		"its Node goes once the instance has shut down": {
			from: 60, timeline: timeline{60: terminate}, want: []string{"60s Ready=Unknown", "63s deletes the Node"}, state: node.Terminated,
		},
		"its Node goes although the API server was down at first": {
			from: 60, timeline: timeline{60: terminate, 61: func(r *rig) { r.apiDown = true }, 80: func(r *rig) { r.apiDown = false }},
			want: []string{"60s Ready=Unknown", "80s deletes the Node"}, state: node.Terminated,
		},
		"terminated while booting, it never joins":  {timeline: timeline{10: terminate}, state: node.Terminated},
		"it does not register a deleted Node again": {from: 60, timeline: timeline{60: deleteNode}, state: node.NodeDeleted},
		"it leaves a newer Node of its name, and that Node's pods, alone": {
			from: 60, state: node.Terminated,
			timeline: timeline{60: func(r *rig) { r.object.UID = "newer"; r.bind("web", always, "") }, 90: terminate},
		},
	} {
		t.Run(name, c.run)
	}
}

func bind(name string, policy corev1.RestartPolicy, runTime string) func(*rig) {
	return func(r *rig) { r.bind(name, policy, runTime) }
}

func deletePod(name string, grace time.Duration) func(*rig) {
	return func(r *rig) { r.deletePod(name, grace) }
}

func TestPodStates(t *testing.T) {
	// A t3.nano with one interface has one address for pods.
	oneAddress := setup{instanceType: "t3.nano", cniEnv: "MAX_ENI=1"}
	for name, c := range map[string]testCase{
		"it starts after podStartTime and stops after podStopTime": {
			timeline: timeline{60: bind("web", always, ""), 70: deletePod("web", time.Minute)},
			want:     []string{"62s web Running", "78s web removed"},
		},
		"a short grace period cuts its stop short": {
			timeline: timeline{60: bind("web", always, ""), 70: deletePod("web", 3*time.Second)},
			want:     []string{"62s web Running", "73s web removed"},
		},
		"deleted before it starts, it goes at once": {
			timeline: timeline{60: bind("job", never, "1s"), 61: deletePod("job", time.Minute)},
			want:     []string{"61s job Failed", "61s job removed"},
		},
		"it succeeds after its run time": {
			timeline: timeline{60: bind("a", never, "1m"), 61: bind("b", onFailure, "0.001d"), 62: bind("endless", never, "")},
			want:     []string{"62s a Running", "63s b Running", "64s endless Running", "122s a Succeeded", "149.4s b Succeeded"},
		},
		"evicted, it fails even if its run time ends as it stops": {
			timeline: timeline{60: bind("job", never, "10s"), 70: deletePod("job", time.Minute)},
			want:     []string{"62s job Running", "78s job Failed", "78s job removed"},
		},
		"deleted after it succeeded, it stays Succeeded": {
			timeline: timeline{60: bind("job", never, "10s"), 90: deletePod("job", time.Minute)},
			want:     []string{"62s job Running", "72s job Succeeded", "90s job removed"},
		},
		"its success is reported when its zone recovers": {
			timeline: timeline{60: bind("job", never, "10s"), 65: failZone, 100: recoverZone},
			want:     []string{"62s job Running", "65s Ready=Unknown", "100s Ready=True", "100s job Succeeded"},
		},
		"it is Ready again as soon as its node is": {
			timeline: timeline{60: bind("web", always, ""), 65: failZone, 70: func(r *rig) { r.pod("web").Status.Conditions = nil }, 100: recoverZone},
			want:     []string{"62s web Running", "65s Ready=Unknown", "100s Ready=True", "100s web Running"},
		},
		"it runs and stops after the Node is deleted": {
			timeline: timeline{60: bind("job", never, "20s"), 61: bind("web", always, ""), 65: deleteNode, 90: deletePod("web", time.Minute)},
			want:     []string{"62s job Running", "63s web Running", "82s job Succeeded", "98s web removed"}, state: node.NodeDeleted,
		},
		"a failed write is made again": {
			timeline: timeline{60: bind("job", never, "20s"), 61: func(r *rig) { r.apiDown = true }, 70: func(r *rig) { r.apiDown = false }},
			want:     []string{"70s job Running", "82s job Succeeded"},
		},
		"without the CNI only a host-network pod starts": {
			setup:    setup{cniEnv: "AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG=true"},
			timeline: timeline{60: func(r *rig) { r.bind("web", always, ""); r.bind("host", always, "").Spec.HostNetwork = true }},
			want:     []string{"62s host Running"}, state: node.NotReady,
		},
		"it waits for the address of a pod that succeeds, and for that to cool down": {
			setup: oneAddress, timeline: timeline{60: bind("job", never, "3s"), 65: bind("web", always, "")},
			want: []string{
				"62s job Running", "65s job Succeeded",
				"75s web Pending", "75s web FailedCreatePodSandBox", "90s web FailedCreatePodSandBox", "97s web Running",
			},
		},
		"it takes the address of a pod that was deleted by force": {
			setup:    oneAddress,
			timeline: timeline{60: bind("old", always, ""), 70: func(r *rig) { r.dropPod("old") }, 100: bind("web", always, "")},
			want:     []string{"62s old Running", "102s web Running"},
		},
	} {
		if c.from = 60; c.state == "" {
			c.state = node.Ready
		}
		t.Run(name, c.run)
	}
}

func TestPodIsStuckOnceNoAddressCanComeFree(t *testing.T) {
	for name, end := range map[string]func(*rig){
		"deleted": deletePod("web", 0), "deleted by force": func(r *rig) { r.dropPod("web") }, "terminated": terminate,
	} {
		r := newRig(t, setup{instanceType: "t3.nano", cniEnv: "MAX_ENI=1"})
		r.runUntil(60)
		r.bind("first", always, "")
		r.bind("web", always, "")
		r.runUntil(150)
		end(r)
		r.runUntil(200)
		got := slices.DeleteFunc(r.log, func(line string) bool { return !strings.Contains(line, "stuck") })
		// Two steps of 5s and a cooldown of 30s have passed by the step after 100s.
		if len(got) != 2 || got[0] != "105s web stuck=true" || !strings.HasSuffix(got[1], "web stuck=false") {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

// The simulator's speed rests on this.
func TestIdleNodeSetsNoTimer(t *testing.T) {
	r := newRig(t, setup{})
	r.runUntil(60)
	r.bind("web", always, "")
	r.runUntil(600)
	r.syncs = 0
	if r.runUntil(86400); r.syncs != 1 {
		t.Errorf("a day took %d syncs, want 1", r.syncs)
	}
}

func TestAdoptedNodeKeepsItsObject(t *testing.T) {
	r := newRig(t, setup{faults: fault(scenario.LoseStartupTaints)})
	r.object = &corev1.Node{Spec: corev1.NodeSpec{Taints: []corev1.Taint{{Key: "startup"}, {Key: "team"}}}}
	r.object.UID = "saved"
	r.node = r.factory.Adopt(r.instance, r.object, r)
	r.runUntil(60)
	if diff := cmp.Diff([]string{"0s Ready=True", "10s taints are team"}, r.log); diff != "" {
		t.Errorf("the log (-want +got):\n%s", diff)
	}
}
