package capture_test

import (
	"bytes"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/frontend/capture"
	"github.com/dovetail-autoscaler/dovetail/internal/frontend/manifest"
)

const podWithUnboundClaims = `
{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: local}, provisioner: kubernetes.io/no-provisioner, volumeBindingMode: WaitForFirstConsumer}
---
{apiVersion: v1, kind: PersistentVolume, metadata: {name: disk}, spec: {storageClassName: local, capacity: {storage: 2Gi}, accessModes: [ReadWriteOnce], local: {path: /d},
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [one]}]}]}}}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {storageClassName: local, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: log, annotations: {volume.kubernetes.io/selected-node: one}}, spec: {storageClassName: gp3}}
---
{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: a}],
  volumes: [{name: a, persistentVolumeClaim: {claimName: data}}, {name: b, persistentVolumeClaim: {claimName: log}}]}}`

func TestASavedSnapshotKeepsWhatUnboundClaimsDependOn(t *testing.T) {
	read := func(from io.Reader) *capture.Capture {
		c, err := capture.Read(capture.Request{Paths: []string{manifest.Stdin}, Stdin: from, Now: time.Unix(1e9, 0)})
		if err != nil {
			t.Fatal(err)
		}
		return c
	}
	var saved bytes.Buffer
	if err := read(strings.NewReader(podWithUnboundClaims)).Save(&saved); err != nil {
		t.Fatal(err)
	}
	s := read(&saved).Snapshot()
	shape, disks := s.Pending[0].Spec, s.LocalVolumes["one"]
	if len(shape.LocalClaims) != 1 || len(disks) != 1 || !shape.LocalClaims[0].Suits(disks[0]) {
		t.Errorf("the claims %+v do not suit the volumes %+v", shape.LocalClaims, disks)
	}
	if want := (model.SharedClaim{Name: "log", Node: "one"}); len(shape.SharedClaims) != 1 || shape.SharedClaims[0] != want {
		t.Errorf("shared claims %+v, want %+v", shape.SharedClaims, want)
	}
}
