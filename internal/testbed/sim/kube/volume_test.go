package kube_test

import (
	"testing"
	"time"
)

func storageClass(mode, more string) string {
	return `{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: gp3, annotations: {storageclass.kubernetes.io/is-default-class: "true"}},
  provisioner: ebs.csi.aws.com, volumeBindingMode: ` + mode + ", " + more + "}"
}

func claim(spec string) string {
	return "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {" + spec + "}}"
}

func volume(labels, spec string) string {
	return "{apiVersion: v1, kind: PersistentVolume, metadata: {name: disk, labels: {" + labels + "}}, spec: {" + spec + "}}"
}

const (
	zoneKey    = "topology.kubernetes.io/zone"
	onlyZoneB  = "allowedTopologies: [{matchLabelExpressions: [{key: " + zoneKey + ", values: [b]}]}]"
	inZoneB    = "nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: " + zoneKey + ", operator: In, values: [b]}]}]}}"
	ownVolumes = "volumeClaimTemplates: [{metadata: {name: data}}]"
)

func TestAVolumeDecidesItsPodsZone(t *testing.T) {
	named := claim("volumeName: disk")
	for name, c := range map[string]struct {
		objects []string
		runsInB bool
	}{
		"node affinity":                  {[]string{named, volume("", inZoneB)}, true},
		"a zone label":                   {[]string{named, volume(zoneKey+": b", "")}, true},
		"an old label with two zones":    {[]string{named, volume("failure-domain.beta.kubernetes.io/zone: b__c", "")}, true},
		"a volume that names its claim":  {[]string{storageClass("WaitForFirstConsumer", ""), claim(""), volume("", "claimRef: {namespace: default, name: data}, "+inZoneB)}, true},
		"a free volume with no class":    {[]string{claim(`storageClassName: ""`), volume("", inZoneB)}, true},
		"allowedTopologies":              {[]string{storageClass("WaitForFirstConsumer", onlyZoneB), claim("")}, true},
		"allowedTopologies, immediately": {[]string{storageClass("Immediate", onlyZoneB), claim("")}, true},
		"a missing volume":               {[]string{named}, false},
		"another claim's volume":         {[]string{named, volume("", "claimRef: {namespace: default, name: other}")}, false},
		"a missing class":                {[]string{claim("storageClassName: gp2")}, false},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, "a1")
			r.apply(append(c.objects, barePod("volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]"))...)
			r.want("a1:0")
			r.addNode("b1")
			r.wait(time.Minute)
			r.want(map[bool]string{true: "a1:0 b1:1", false: "a1:0 b1:0"}[c.runsInB])
		})
	}
}

func TestAnEvictedStatefulPodReturnsToItsVolumesZone(t *testing.T) {
	for _, mode := range []string{"WaitForFirstConsumer", "Immediate"} {
		r := newRig(t)
		r.apply(storageClass(mode, ""), workload("StatefulSet", "app", ownVolumes))
		r.addNode("a1")
		r.wait(time.Minute)
		r.want("a1:1")
		r.addNode("b1")
		r.must(r.Drain("a1"))
		r.want("a1:0 b1:0")
		r.addNode("a2")
		r.wait(time.Minute)
		r.want("a1:0 a2:1 b1:0")
	}
}

func TestImmediateVolumesOfAStatefulSetTakeTheZonesInTurn(t *testing.T) {
	r := newRig(t, "a1", "a2", "a3", "b1")
	r.apply(storageClass("Immediate", ""), workload("StatefulSet", "app", "replicas: 6, "+ownVolumes))
	r.want("a1:1 a2:1 a3:1 b1:3")
}
