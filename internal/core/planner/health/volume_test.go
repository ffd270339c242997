package health_test

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/plantest"
)

func TestNodesWithoutTheirLocalVolumeBackOffAlthoughOtherPodsUseThem(t *testing.T) {
	claim := model.VolumeClaim{VolumeTraits: model.VolumeTraits{Class: "local", Bytes: 100}}
	volumeOf := func(bytes int64) []*model.Volume {
		return []*model.Volume{{VolumeTraits: model.VolumeTraits{Class: "local", Bytes: bytes}, Free: true}}
	}
	for name, published := range map[string][]*model.Volume{"none": nil, "too small": volumeOf(99)} {
		t.Run(name, func(t *testing.T) {
			db := plantest.Workload("db").CPU("1200m").With(func(s *model.PodSpec) {
				s.LocalClaims, s.Requests[claim.Resource()] = []model.VolumeClaim{claim}, 1
			})
			l := newLoop(t, oneChoice(), db.Pods(2)...)
			l.LocalVolumes = map[string][]*model.Volume{}
			other := plantest.Workload("other").CPU("100m")
			start := func(n *model.Node, volumes []*model.Volume) {
				l.join(n, model.Initialized)
				n.Pods, n.Labels[corev1.LabelHostname], l.LocalVolumes[n.Name] = other.Pods(1), n.Name, volumes
			}
			for range 2 {
				for _, n := range l.settle() {
					start(n, published)
				}
				l.Now = l.Now.Add(5 * time.Minute)
			}
			if more := l.settle(); len(more) > 0 || len(l.Nodes) != 4 {
				t.Fatalf("%d nodes, %d of them bought after the second failure", len(l.Nodes), len(more))
			}
			if message := l.plan.Unschedulable[0].Cause.Message(); !strings.Contains(message, "no local volume of storage class local") {
				t.Errorf("the pods are told %q", message)
			}

			l.awaitAction()
			probe := l.buyOne()
			if start(probe, nil); len(l.settle()) > 0 {
				t.Error("a second node was bought while the first had time to publish")
			}
			l.LocalVolumes[probe.Name] = volumeOf(100)
			l.buyOne()
		})
	}
}
