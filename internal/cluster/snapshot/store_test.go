package snapshot_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/dovetail-autoscaler/dovetail/internal/core/planner"
	"github.com/dovetail-autoscaler/dovetail/internal/frontend/manifest"
)

// states returns, for each of some objects that refer to each other, the states that it may be in.
func states(t *testing.T) [][]manifest.Object {
	t.Helper()
	var all [][]manifest.Object
	// Each state is a list of the template's values.
	add := func(template string, values ...[]any) {
		var objects []manifest.Object
		for _, v := range values {
			objects = append(objects, read(t, fmt.Sprintf(template, v...))...)
		}
		all = append(all, objects)
	}
	const labels = `labels: {karpenter.sh/nodepool: default, node.kubernetes.io/instance-type: m5.xlarge, topology.kubernetes.io/zone: us-east-1a,
  karpenter.sh/capacity-type: on-demand, kubernetes.io/hostname: n%[1]d}`
	for n := range 3 {
		add(`{apiVersion: v1, kind: Node, metadata: {name: n%[1]d, `+labels+`}, spec: {providerID: "aws:///us-east-1a/i-%d", unschedulable: %v},
  status: {allocatable: {cpu: 4, memory: 14Gi, pods: 50}, conditions: [{type: Ready, status: "True"}]}}`, []any{n, n, false}, []any{n, n, true}, []any{n, (n + 1) % 3, false})
		add(`{apiVersion: karpenter.sh/v1, kind: NodeClaim, metadata: {name: c%[1]d, `+labels+`}, spec: {nodeClassRef: {name: default}},
  status: {providerID: "aws:///us-east-1a/i-%[1]d", conditions: [{type: Initialized, status: "%s"}]}}`, []any{n, "True"}, []any{n, "False"})
		add(`{apiVersion: storage.k8s.io/v1, kind: CSINode, metadata: {name: n%d}, spec: {drivers: [{name: ebs.csi.aws.com, allocatable: {count: %d}}]}}`, []any{n, 1}, []any{n, 20})
		for _, owner := range []string{"StatefulSet", "DaemonSet", "Node"} {
			add(`{apiVersion: v1, kind: Pod, metadata: {name: %s-%d, labels: {apps.kubernetes.io/pod-index: "%[2]d"}, ownerReferences: [{kind: %s, name: app, controller: true}]},
  spec: {nodeName: "%s", containers: [{name: a, resources: {requests: {cpu: %s}}}], volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]}}`,
				[]any{strings.ToLower(owner), n, owner, "", "1"}, []any{strings.ToLower(owner), n, owner, fmt.Sprint("n", n), "1"}, []any{strings.ToLower(owner), n, owner, "n0", "250m"})
		}
		add(`{apiVersion: v1, kind: Pod, metadata: {name: web-%d, labels: {app: web}, annotations: {karpenter.sh/do-not-disrupt: "%s"}}, spec: {containers: [{name: a, resources: {requests: {cpu: 2}}}],
  affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {%s}}}]}}}}`,
			[]any{n, "true", "app: web"}, []any{n, "perhaps", `apps.kubernetes.io/pod-index: "1"`})
	}
	add(`{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: app}, spec: {template: {spec: {containers: [{name: a, resources: {%s}}]}}}}`, []any{""}, []any{"requests: {cpu: 100m}"})
	add(`{apiVersion: v1, kind: LimitRange, metadata: {name: r}, spec: {limits: [{type: Container, default: {cpu: %s}}]}}`, []any{"500m"}, []any{"1"})
	add(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {%s}}`, []any{"volumeName: v"}, []any{"storageClassName: gp3"})
	add(`{apiVersion: v1, kind: PersistentVolume, metadata: {name: v, labels: {topology.kubernetes.io/zone: %s}}, spec: {csi: {driver: ebs.csi.aws.com}}}`, []any{"us-east-1a"}, []any{"us-east-1b"})
	add(`{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: gp3}, provisioner: %s, volumeBindingMode: %s}`,
		[]any{"ebs.csi.aws.com", "WaitForFirstConsumer"}, []any{"ebs.csi.aws.com", "Immediate"}, []any{noProvisioner, "WaitForFirstConsumer"})
	add(`{apiVersion: v1, kind: PersistentVolume, metadata: {name: disk}, spec: {storageClassName: gp3, local: {path: /d}, claimRef: %s,
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: %s, operator: In, values: [n0]}]}]}}}}`,
		[]any{"null", corev1.LabelHostname}, []any{"null", "rack"}, []any{"{namespace: default, name: data}", corev1.LabelHostname})
	add(`{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: b}, spec: {selector: {matchLabels: {%s}}}}`, []any{"app: web"}, []any{`apps.kubernetes.io/pod-index: "0"`})
	add(`{apiVersion: v1, kind: Namespace, metadata: {name: default, labels: {tier: %s}}}`, []any{"gold"}, []any{"tin"})
	return all
}

func TestUpdatedSnapshotEqualsRebuiltOne(t *testing.T) {
	objects, launches := states(t), 0
	for seed := range uint64(12) {
		random := rand.New(rand.NewPCG(seed, 0))
		updated, current := storeWithPool(t), make([]manifest.Object, len(objects))
		for range 300 {
			i := random.IntN(len(objects))
			if current[i] != nil && random.IntN(4) == 0 {
				updated.Delete(current[i])
				current[i] = nil
			} else {
				current[i] = objects[i][random.IntN(len(objects[i]))]
				updated.Set(current[i])
			}
			if random.IntN(3) == 0 {
				updated.Snapshot(noon)
			}
		}
		rebuilt := storeWithPool(t)
		random.Shuffle(len(current), func(i, j int) { current[i], current[j] = current[j], current[i] })
		for _, object := range slices.DeleteFunc(current, func(o manifest.Object) bool { return o == nil }) {
			rebuilt.Set(object)
		}
		a, b := updated.Snapshot(noon), rebuilt.Snapshot(noon)
		for field, value := range reflect.ValueOf(*a).Fields() {
			if other := reflect.ValueOf(*b).FieldByName(field.Name); !reflect.DeepEqual(value.Interface(), other.Interface()) && value.Len()+other.Len() > 0 {
				t.Errorf("seed %d: the snapshots' %s differ", seed, field.Name)
			}
		}
		provision, disrupt := planner.Provision(a), planner.Disrupt(a)
		launches += len(provision.Launches) + len(disrupt.Launches)
		if !reflect.DeepEqual(provision, planner.Provision(b)) || !reflect.DeepEqual(disrupt, planner.Disrupt(b)) {
			t.Errorf("seed %d: the plans differ", seed)
		}
	}
	if launches == 0 {
		t.Error("no plan launched a node")
	}
}

func TestLateEventsAreIgnored(t *testing.T) {
	at := func(uid types.UID, version, node string) *corev1.Pod {
		return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "p", UID: uid, ResourceVersion: version}, Spec: corev1.PodSpec{NodeName: node}}
	}
	store := storeWithPool(t)
	for _, step := range []struct {
		what    string
		do      func(*corev1.Pod)
		pod     *corev1.Pod
		pending int
	}{
		{"a new pod", store.SetPod, at("first", "1", ""), 1},
		{"its binding", store.SetPod, at("first", "3", "n"), 0},
		{"an older state", store.SetPod, at("first", "2", ""), 0},
		{"its deletion", store.DeletePod, at("first", "4", "n"), 0},
		{"a state of the deleted pod", store.SetPod, at("first", "4", ""), 0},
		{"a successor of its name", store.SetPod, at("second", "5", ""), 1},
		{"the first deletion again", store.DeletePod, at("first", "4", "n"), 1},
	} {
		if step.do(step.pod); len(store.Snapshot(noon).Pending) != step.pending {
			t.Fatalf("after %s, want %d pending", step.what, step.pending)
		}
	}
}

func TestHeartbeatsAreNoChange(t *testing.T) {
	store := storeWithPool(t)
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "n"}}
	node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	store.SetNode(node)
	before, generation := store.Versioned(noon)

	node.Status.Conditions[0].LastHeartbeatTime = metav1.NewTime(noon)
	store.SetNode(node)
	if after, same := store.Versioned(noon); same != generation || after.Nodes[0] != before.Nodes[0] {
		t.Error("a heartbeat changed the snapshot")
	}
	node.Spec.Unschedulable = true
	store.SetNode(node)
	if after, next := store.Versioned(noon); next == generation || len(after.Nodes[0].Taints) != 1 || len(before.Nodes[0].Taints) != 0 {
		t.Error("a cordon must show in a new generation, and leave the earlier snapshot as it was")
	}
}
