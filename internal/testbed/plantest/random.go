package plantest

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

var randomTypes = []string{"c5.large", "m5.large", "r5.large", "c5.xlarge", "m5.xlarge", "r5.2xlarge", "m5.4xlarge", "g4dn.xlarge"}

func (r random) oneIn(n int) bool { return r.IntN(n) == 0 }

func (r random) zone() string { return []string{ZoneA, ZoneB, ZoneC}[r.IntN(3)] }

func (r random) key() string {
	return []string{Zone, Zone, Hostname, Hostname, model.LabelCapacityType}[r.IntN(5)]
}

// RandomCluster returns a small cluster with no nodes: a pool or two, perhaps
// tainted, limited or weighted, and some daemons.
func RandomCluster(seed uint64) *model.Snapshot {
	r := newRandom(seed)
	var pools []*PoolBuilder
	for i := range 1 + r.IntN(2) {
		p := Pool(fmt.Sprint("pool-", i)).Types(randomTypes...).Weight(int32(r.of(0, 0, 10))) //nolint:gosec // The values are small.
		if r.oneIn(3) {
			p.In(model.LabelCapacityType, model.OnDemand, model.Spot).ScalePrices(r.zone(), 0.9)
		}
		if r.oneIn(4) {
			p.In(Zone, ZoneA, r.zone())
		}
		if r.oneIn(4) {
			p.Limit(corev1.ResourceCPU, fmt.Sprint(4+r.IntN(40)))
		}
		if i > 0 && r.oneIn(2) {
			p.Taint("reserved")
		}
		pools = append(pools, p)
	}
	s := Cluster(pools...)
	s.Daemons = Daemons()[:r.IntN(4)]
	if r.oneIn(4) {
		s.Daemons = append(s.Daemons, Workload("zonal").CPU("500m").HostPort(80).Select(Zone, r.zone()).Daemon())
	}
	return s
}

// RandomPods returns the pods of a few workloads named after prefix, whose
// rules of every kind refer to themselves and to each other.
func RandomPods(seed uint64, prefix string) []*model.Pod {
	r := newRandom(seed)
	workloads := 1 + r.IntN(6)
	var pods []*model.Pod
	for i := range workloads {
		w := sized(fmt.Sprint(prefix, i), r.of(0, 100, 500, 1000, 1700, 3000), r.of(0, 256, 1024, 3000, 9000))
		// Any workload may name one of an earlier or later draw.
		app := fmt.Sprint("app-", r.IntN(4))
		w.spec.Labels["app"] = app
		for range r.IntN(3) {
			if r.oneIn(3) {
				app = fmt.Sprint("app-", r.IntN(4))
			}
			r.constrain(w, app)
		}
		pods = append(pods, w.Pods(1+r.IntN(6))...)
	}
	return pods
}

func (r random) constrain(w *WorkloadBuilder, app string) {
	s := w.spec
	switch r.IntN(12) {
	case 0:
		w.Select(Zone, r.zone(), r.zone())
	case 1:
		w.Tolerate("reserved")
	case 2:
		s.HostPorts = []model.HostPort{{Protocol: corev1.ProtocolTCP, Port: 80}}
	case 3, 4:
		w.Avoid(app, r.key())
	case 5, 6:
		w.Beside(app, r.key())
	case 7:
		w.Request("nvidia.com/gpu", "1")
	case 8:
		w.Prefer(10, Zone, r.zone()).Avoid(app, r.key())
		s.AntiAffinity[len(s.AntiAffinity)-1].Weight = 50
	default:
		c := model.Spread{
			Selector: App(app), TopologyKey: r.key(), MaxSkew: 1 + r.IntN(2), MinDomains: 1,
			Soft: r.oneIn(5), HonorAffinity: !r.oneIn(4), HonorTaints: r.oneIn(4),
		}
		if !c.Soft && r.oneIn(4) {
			c.MinDomains = 3
		}
		if !slices.ContainsFunc(s.Spread, func(other model.Spread) bool { return other.TopologyKey == c.TopologyKey }) {
			s.Spread = append(s.Spread, c)
		}
	}
}
