package plantest

import (
	"fmt"
	"math/rand/v2"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

const mebi = 1 << 20

// random draws from lists, in which a value that is repeated is more likely.
type random struct{ *rand.Rand }

func newRandom(seed uint64) random { return random{rand.New(rand.NewPCG(seed, 0))} } //nolint:gosec // Fixtures must repeat.

func (r random) of(values ...int64) int64 { return values[r.IntN(len(values))] }

func sized(name string, milliCPU, mebibytes int64) *WorkloadBuilder {
	return Workload(name).With(func(s *model.PodSpec) {
		s.Requests[corev1.ResourceCPU], s.Requests[corev1.ResourceMemory] = milliCPU, mebibytes*mebi
	})
}

// Services returns the pods of random Deployments, about 8 each. If they are
// constrained, half spread over zones and a quarter run one to a node.
func Services(seed uint64, deployments int, constrained bool) []*model.Pod {
	r := newRandom(seed)
	var pods []*model.Pod
	for i := range deployments {
		replicas := r.of(1, 1, 1, 2, 2, 2, 2, 2, 3, 3, 3, 3, 3, 3, 5, 5, 5, 8, 8, 12, 12, 20, 20, r.of(20, 40), r.of(40, 80))
		cpu := r.of(50, 100, 100, 100, 250, 250, 250, 250, 250, 500, 500, 500, 500, 750, 1000, 1000, 1000, 1500, 2000, r.of(2000, 4000))
		memory := max(64, cpu*r.of(1, 2, 2, 4, 4, 4, 8, 16)*1024/1000/64*64)
		w := sized(fmt.Sprintf("service-%d-%05d", seed, i), cpu, memory)
		if constrained && r.IntN(2) == 0 {
			w.SpreadOver(Zone, 1)
		}
		if constrained && replicas <= 8 && r.IntN(10) < 3 {
			w.OnePer(Hostname)
		}
		pods = append(pods, w.Pods(int(replicas))...)
	}
	return pods
}

// Jobs returns the pods of random batch jobs: few pod specs, each a large part of a node.
func Jobs(seed uint64, jobs int) []*model.Pod {
	r := newRandom(seed)
	var pods []*model.Pod
	for i := range jobs {
		w := sized(fmt.Sprintf("job-%d-%05d", seed, i), r.of(4000, 8000, 8000, 10000, 12500, 16000, 16000, 24000, 32000), r.of(8, 15, 16, 24, 30, 32, 48, 56, 61, 64, 96)*1024)
		pods = append(pods, w.Pods(int(r.of(1, 1, 1, 2, 2, 4, 8, 16, 100, 300)))...)
	}
	return pods
}

// MixedConstraints returns a snapshot with the mix that Karpenter benchmarks its own
// scheduler on: 400 made-up types, and bare pods in five equal parts. They are
// unconstrained, spread over zones, spread over nodes, with zonal affinity, and with
// anti-affinity to each other. A spread pod's selector need not match its own label.
func MixedConstraints(seed uint64, pods int) *model.Snapshot {
	s := Cluster(Pool("default").In(model.LabelCapacityType, model.OnDemand, model.Spot).With(func(p *model.Pool) {
		class := *p.Class
		class.Types = syntheticTypes(400)
		p.Class = &class
	}))
	r := newRandom(seed)
	for i := range pods {
		w := sized(fmt.Sprintf("pod-%06d", i), r.of(100, 250, 500, 1000, 1500), r.of(100, 256, 512, 1024, 2048, 4096))
		w.spec.Owner = model.OwnerNone
		addConstraint(w.spec, i%5, r)
		s.Pending = append(s.Pending, w.Pods(1)...)
	}
	return s
}

func addConstraint(s *model.PodSpec, kind int, r random) {
	randomLabel := func(key string) labels.Set { return labels.Set{key: string(rune('a' + r.IntN(7)))} }
	selecting := func(set labels.Set) model.PodSelector {
		return model.PodSelector{Namespaces: []string{"default"}, Labels: labels.SelectorFromSet(set)}
	}
	s.Labels = randomLabel("group")
	switch kind {
	case 1, 2:
		key := map[int]string{1: Zone, 2: Hostname}[kind]
		s.Spread = []model.Spread{{Selector: selecting(randomLabel("group")), TopologyKey: key, MaxSkew: 1, MinDomains: 1, HonorAffinity: true}}
	case 3:
		s.Labels = randomLabel("team")
		s.Affinity = []model.PodTerm{{Selector: selecting(s.Labels), TopologyKey: Zone}}
	case 4:
		s.Labels = labels.Set{"app": "alone"}
		s.AntiAffinity = []model.PodTerm{{Selector: selecting(s.Labels), TopologyKey: Hostname}}
	}
}

// syntheticTypes returns types of 1 to n vCPUs, each with 2 GiB and 10 pods a vCPU.
func syntheticTypes(n int) []*model.InstanceType {
	var types []*model.InstanceType
	for i := range int64(n) {
		cpus := i + 1
		kind := &model.InstanceType{Name: fmt.Sprintf("made-up.%03d", cpus), Network: model.NetworkLimits{ENIs: 15, IPv4PerENI: 300}}
		kind.Labels = map[string]string{corev1.LabelInstanceTypeStable: kind.Name, corev1.LabelArchStable: "amd64", corev1.LabelOSStable: "linux"}
		kind.Capacity = model.Resources{corev1.ResourceCPU: 1000 * cpus, corev1.ResourceMemory: 2048 * mebi * cpus, corev1.ResourcePods: 10 * cpus}
		kind.Allocatable = model.Resources{corev1.ResourceCPU: -100, corev1.ResourceMemory: -10 * mebi}
		kind.Allocatable.Add(kind.Capacity, 1)
		for _, at := range [][2]string{{ZoneA, model.Spot}, {ZoneB, model.Spot}, {ZoneA, model.OnDemand}, {ZoneB, model.OnDemand}, {ZoneC, model.OnDemand}} {
			kind.Offerings = append(kind.Offerings, model.Offering{
				Zone: at[0], CapacityType: at[1], Price: 0.315 * float64(cpus),
				Labels: map[string]string{Zone: at[0], model.LabelCapacityType: at[1]},
			})
		}
		types = append(types, kind)
	}
	return types
}
