package scheduling_test

import (
	"slices"
	"testing"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/plantest"
)

// withVolume returns the workload web with a volume that is bound in a zone.
func withVolume(in string) *plantest.WorkloadBuilder {
	return small("web").With(func(s *model.PodSpec) {
		s.NodeRules = append(s.NodeRules, model.NodeRule{Volume: "data", Terms: []model.NodeTerm{{plantest.In(zone, in)}}})
	})
}

func TestVolumeZones(t *testing.T) {
	sharing := func(claim model.SharedClaim) func(*model.PodSpec) {
		return func(s *model.PodSpec) { s.SharedClaims = []model.SharedClaim{claim} }
	}
	unbound, missing := model.SharedClaim{Name: "data"}, &model.Cause{Reason: model.VolumeNotReady, Subject: "data"}
	show := []string{zone}
	run(t, slices.Concat(
		newAndExisting("the volume's zone", pool("default"), withVolume(zoneA), "", ""),
		newAndExisting("a zone that the pool lacks", pool("default").In(zone, zoneA), withVolume(zoneB), model.VolumeConflict, zone),
		newAndExisting("a missing claim", pool("default"), small("web").With(func(s *model.PodSpec) { s.Blocker = missing }), model.VolumeNotReady, ""),
		[]testCase{
			{name: "a node in another zone is passed over", nodes: []node{{name: "a", zone: zoneA}}, pods: withVolume(zoneC).Pods(1), show: show, want: []string{"new us-east-1c: web=1"}},
			{
				name: "pods that share an unbound claim share a zone", nodes: []node{{name: "a", zone: zoneA}},
				pods: append(large("web").With(sharing(unbound)).Pods(1), large("db").With(sharing(unbound)).Select(zone, zoneC).Pods(1)...),
				show: show, want: []string{"new us-east-1c: db=1", "new us-east-1c: web=1"},
			},
			{
				name: "the node selected for a claim sets its zone", nodes: []node{{name: "a", zone: zoneA}, {name: "b", zone: zoneB}},
				pods: large("web").With(sharing(model.SharedClaim{Name: "data", Node: "b"})).Pods(2),
				show: show, want: []string{"b: web=1", "new us-east-1b: web=1"},
			},
		},
	))
}

func TestVolumeAttachmentLimits(t *testing.T) {
	attaching := func(name, volumes string) *plantest.WorkloadBuilder {
		return small(name).Request(model.EBSAttachments, volumes)
	}
	run(t, slices.Concat(
		newAndExisting("at the limit", pool("default"), attaching("web", "4"), "", ""),
		newAndExisting("over the limit", pool("default"), attaching("web", "5"), model.Insufficient, string(model.EBSAttachments)),
		newAndExisting("a driver that states no limit", pool("default"), small("web").Request(model.Attachments("efs.csi.aws.com"), "100"), "", ""),
		[]testCase{
			{name: "pending pods' volumes add up", pods: attaching("web", "2").Pods(4), want: []string{"new: web=2", "new: web=2"}},
			{
				name: "bound pods' volumes count", nodes: []node{{name: "a", zone: zoneA, pods: attaching("db", "3").Pods(1)}},
				pods: attaching("web", "1").Pods(2), want: []string{"a: web=1", "new: web=1"},
			},
		},
	))
}

func TestLocalVolumes(t *testing.T) {
	claim := model.VolumeClaim{VolumeTraits: model.VolumeTraits{Class: "nvme", Bytes: 100}}
	web := small("web").With(func(s *model.PodSpec) { s.LocalClaims, s.Requests[claim.Resource()] = []model.VolumeClaim{claim}, 1 })
	for _, tc := range []struct {
		name   string
		volume model.Volume
		want   []string
	}{
		{"a free volume serves one pod", model.Volume{VolumeTraits: claim.VolumeTraits, Free: true}, []string{"a: web=1", "new: web=1"}},
		{"a bound volume", model.Volume{VolumeTraits: claim.VolumeTraits}, []string{"new: web=2"}},
		{"too small a volume", model.Volume{VolumeTraits: model.VolumeTraits{Class: "nvme", Bytes: 99}, Free: true}, []string{"new: web=2"}},
		{"another storage class", model.Volume{VolumeTraits: model.VolumeTraits{Class: "hdd", Bytes: 100}, Free: true}, []string{"new: web=2"}},
	} {
		publish := func(s *model.Snapshot) { s.LocalVolumes = map[string][]*model.Volume{"a": {&tc.volume}} }
		run(t, []testCase{{name: tc.name, nodes: []node{{name: "a", zone: zoneA}}, change: publish, pods: web.Pods(2), want: tc.want}})
	}
}
