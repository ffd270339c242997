package plantest

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

var randomTypes = []string{"c5.large", "m5.large", "r5.large", "c5.xlarge", "m5.xlarge", "r5.2xlarge", "m5.4xlarge", "g4dn.xlarge"}

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

func (d dice) zone() string { return []string{ZoneA, ZoneB, ZoneC}[d.IntN(3)] }

func (d dice) key() string {
	return []string{Zone, Zone, Hostname, Hostname, model.LabelCapacityType}[d.IntN(5)]
}

// RandomCluster returns a small cluster with no nodes: a pool or two, perhaps
// tainted, limited or weighted, and some daemons.
func RandomCluster(seed uint64) *model.Snapshot {
	d := newDice(seed)
	var pools []*PoolBuilder
	for i := range 1 + d.IntN(2) {
		p := Pool(fmt.Sprint("pool-", i)).Types(randomTypes...).Weight(int32(d.of(0, 0, 10))) //nolint:gosec // The values are small.
		if d.oneIn(3) {
			p.In(model.LabelCapacityType, model.OnDemand, model.Spot).ScalePrices(d.zone(), 0.9)
		}
		if d.oneIn(4) {
			p.In(Zone, ZoneA, d.zone())
		}
		if d.oneIn(4) {
			p.Limit(corev1.ResourceCPU, fmt.Sprint(4+d.IntN(40)))
		}
		if i > 0 && d.oneIn(2) {
			p.Taint("reserved")
		}
		pools = append(pools, p)
	}
	s := Cluster(pools...)
	s.Daemons = Daemons()[:d.IntN(4)]
	if d.oneIn(4) {
		s.Daemons = append(s.Daemons, Workload("zonal").CPU("500m").HostPort(80).Select(Zone, d.zone()).Daemon())
	}
	return s
}

// RandomPods returns the pods of a few workloads named after prefix, whose
// rules of every kind refer to themselves and to each other.
func RandomPods(seed uint64, prefix string) []*model.Pod {
	d := newDice(seed)
	workloads := 1 + d.IntN(6)
	var pods []*model.Pod
	for i := range workloads {
		w := sized(fmt.Sprint(prefix, i), d.of(0, 100, 500, 1000, 1700, 3000), d.of(0, 256, 1024, 3000, 9000))
		// Any workload may name one of an earlier or later draw.
		app := fmt.Sprint("app-", d.IntN(4))
		w.shape.Labels["app"] = app
		for range d.IntN(3) {
			if d.oneIn(3) {
				app = fmt.Sprint("app-", d.IntN(4))
			}
			d.constrain(w, app)
		}
		pods = append(pods, w.Pods(1+d.IntN(6))...)
	}
	return pods
}

func (d dice) constrain(w *WorkloadBuilder, app string) {
	s := w.shape
	switch d.IntN(12) {
	case 0:
		w.Select(Zone, d.zone(), d.zone())
	case 1:
		w.Tolerate("reserved")
	case 2:
		s.HostPorts = []model.HostPort{{Protocol: corev1.ProtocolTCP, Port: 80}}
	case 3, 4:
		w.Avoid(app, d.key())
	case 5, 6:
		w.Beside(app, d.key())
	case 7:
		w.Request("nvidia.com/gpu", "1")
	case 8:
		w.Prefer(10, Zone, d.zone()).Avoid(app, d.key())
		s.AntiAffinity[len(s.AntiAffinity)-1].Weight = 50
	default:
		c := model.Spread{
			Selector: App(app), TopologyKey: d.key(), MaxSkew: 1 + d.IntN(2), MinDomains: 1,
			Soft: d.oneIn(5), HonorAffinity: !d.oneIn(4), HonorTaints: d.oneIn(4),
		}
		if !c.Soft && d.oneIn(4) {
			c.MinDomains = 3
		}
		if !slices.ContainsFunc(s.Spread, func(other model.Spread) bool { return other.TopologyKey == c.TopologyKey }) {
			s.Spread = append(s.Spread, c)
		}
	}
}
