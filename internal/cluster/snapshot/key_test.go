package snapshot_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/dovetail-autoscaler/dovetail/internal/cluster/snapshot"
)

// NodeClaims and the saved memory name equivalent pods by their spec's key. It is
// a digest of the spec's JSON, so renaming a field would change every stored key.
func TestAPodSpecKeepsItsReleasedKey(t *testing.T) {
	var pod corev1.Pod
	err := yaml.UnmarshalStrict([]byte(`
metadata: {namespace: shop, name: web, labels: {app: web}}
spec:
  nodeSelector: {kubernetes.io/arch: arm64}
  tolerations: [{key: team, operator: Exists}]
  containers: [{name: app, ports: [{containerPort: 80, hostPort: 80}], resources: {requests: {cpu: 500m}}}]
  affinity:
    nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, preference: {matchExpressions: [{key: disk, operator: Exists}]}}]}
    podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: web}}}]}
  topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web}}}]
status: {conditions: [{type: PodScheduled, status: "False", reason: Unschedulable}]}`), &pod)
	if err != nil {
		t.Fatal(err)
	}
	store := snapshot.NewStore()
	store.SetPod(&pod)
	if got, want := store.Snapshot(time.Time{}).Pending[0].Spec.Key, "1a6d97e455aefdac"; got != want {
		t.Errorf("got the key %s, want %s", got, want)
	}
}
