package snapshot_test

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/api/dovetail"
	"github.com/dovetail-autoscaler/dovetail/internal/cluster/snapshot"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

func replica(t *testing.T, volumes string) *corev1.Pod {
	t.Helper()
	return read(t, `{apiVersion: v1, kind: Pod, metadata: {name: my-web-5d4f-x, namespace: default, labels: {app: web, pod-template-hash: 5d4f},
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: my-web-5d4f, uid: "1", controller: true}]},
  spec: {nodeName: a, containers: [{name: app}], volumes: [`+volumes+`]}}`)[0].(*corev1.Pod)
}

func seen(t *testing.T, pod *corev1.Pod, documents ...string) *model.Pod {
	t.Helper()
	store := snapshot.NewStore()
	store.SetPod(pod)
	for _, object := range read(t, append(documents, "{apiVersion: v1, kind: Node, metadata: {name: a}}")...) {
		store.Set(object)
	}
	return store.Snapshot(noon).Nodes[0].Pods[0]
}

func TestAReleasedPodKeepsItsWorkloadAndItsRecord(t *testing.T) {
	pod, surge := replica(t, ""), model.Surge{Since: noon, Deadline: noon.Add(10 * time.Minute), Replicas: 1}
	snapshot.Release(pod, surge)
	const stored = `{"version":1,"since":"2026-03-04T12:00:00Z","deadline":"2026-03-04T12:10:00Z","replicas":1}`
	if got := pod.Annotations[dovetail.AnnotationReleased]; got != stored {
		t.Errorf("the stored format has changed to %s", got)
	}
	got := seen(t, pod)
	if diff := cmp.Diff(&surge, got.Released); diff != "" || got.Movable() || got.Spec.WorkloadID() != (model.WorkloadID{Kind: model.OwnerDeployment, Name: "default/my-web"}) {
		t.Errorf("got a pod of %v, whose surge differs by %q", got.Spec.WorkloadID(), diff)
	}

	pod.Annotations[dovetail.AnnotationReleased] = "{"
	if got := seen(t, pod).Released; got == nil || !got.Deadline.IsZero() {
		t.Errorf("a broken record is read as %v", got)
	}
	failures := model.FailedSurges{Count: 2, Last: noon}
	snapshot.GiveBack(pod, &failures)
	if got := seen(t, pod); got.Released != nil || got.FailedSurges != failures || got.Spec.Key != seen(t, replica(t, "")).Spec.Key {
		t.Errorf("the pod that was given back is %+v", got)
	}
}

func TestAnOwnedPodWithACopiedRecordIsNotReleased(t *testing.T) {
	pod := replica(t, "")
	pod.Annotations = map[string]string{dovetail.AnnotationReleased: `{"version":1}`}
	if got := seen(t, pod).Released; got != nil {
		t.Errorf("it is released, with %v", got)
	}
}

func TestVolumesThatOnlyOneNodeCanMount(t *testing.T) {
	const claimed = "{name: v, persistentVolumeClaim: {claimName: data}}"
	for _, tt := range []struct{ volume, modes, want string }{
		{claimed, "ReadWriteOnce", "data"},
		{claimed, "ReadWriteOncePod", "data"},
		{claimed, "ReadWriteOnce, ReadOnlyMany", "data"},
		{claimed, "ReadWriteMany", ""},
		{claimed, "ReadOnlyMany", ""},
		{"{name: v, awsElasticBlockStore: {volumeID: vol-1}}", "ReadWriteMany", "v"},
		{"{name: data, ephemeral: {volumeClaimTemplate: {spec: {accessModes: [ReadWriteOnce]}}}}", "ReadWriteOnce", ""},
	} {
		claim := "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, namespace: default}, spec: {accessModes: [" + tt.modes + "]}}"
		if got := seen(t, replica(t, tt.volume), claim).SingleNodeVolume; got != tt.want {
			t.Errorf("%s with %s: got %q, want %q", tt.volume, tt.modes, got, tt.want)
		}
	}
}
