package address_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/address"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/plantest"
)

// Of [plantest.Daemons], two are on the host's network and one needs an address.
const daemons, hostDaemons = 3, 2

// cluster returns a snapshot with the usual daemons and one subnet for each
// count of free addresses, in zones a, b and c in turn.
func cluster(pool *plantest.PoolBuilder, settings string, free ...int) *model.Snapshot {
	s := plantest.Cluster(pool)
	s.Daemons, s.Subnets = plantest.Daemons(), nil
	s.Network = model.Network{CNIs: []*model.CNI{vpcCNI(settings)}, Allocations: map[string][]model.AddressAllocation{}}
	class := *s.Pools[0].Class
	class.Subnets, s.Pools[0].Class = nil, &class
	for i, n := range free {
		zone := []string{plantest.ZoneA, plantest.ZoneB, plantest.ZoneC}[i%3]
		subnet := &model.Subnet{ID: fmt.Sprint("subnet-", i), Zone: zone, Size: max(59, n), Free: n, FreeBlocks: new(n / model.PrefixSize)}
		s.Subnets, class.Subnets = append(s.Subnets, subnet), append(class.Subnets, subnet.ID)
	}
	return s
}

// takes returns the most that a full node with a pod limit takes from its one
// subnet: in blocks where pods take prefixes, and otherwise in addresses.
func takes(s *model.Snapshot, kind *model.InstanceType, maxPods int) (amount int, served bool) {
	cni := s.Network.CNIs[0]
	profile := address.NewProfile(cni, kind.Network, model.ForOwnNodes)
	d := profile.Peak(address.Load{Pods: maxPods - hostDaemons, MaxPods: maxPods})
	amount = d.Primary.Addresses() + d.Secondary.Addresses()
	if cni.Prefixes {
		amount = d.Primary.Singles + d.Primary.Prefixes + d.Secondary.Singles + d.Secondary.Prefixes
	}
	return amount, maxPods-hostDaemons <= profile.Addressable()
}

func supply(s *model.Snapshot, subnet *model.Subnet) int {
	if s.Network.CNIs[0].Prefixes {
		return *subnet.FreeBlocks
	}
	return subnet.Free
}

// checkFits fails if the launches could overdraw a subnet, whichever types EC2
// picks and however full the scheduler makes them.
func checkFits(t *testing.T, name string, s *model.Snapshot, plan model.ProvisionPlan) {
	t.Helper()
	if err := plantest.Check(s, plan, nil); err != nil {
		t.Fatalf("%s: %v", name, err)
	}
	taken := map[string]int{}
	for _, l := range plan.Launches {
		worst := 0
		for _, c := range l.Choices {
			maxPods := int(c.Type.Capacity[corev1.ResourcePods])
			if l.MaxPods > 0 {
				maxPods = min(maxPods, l.MaxPods)
			}
			amount, served := takes(s, c.Type, maxPods)
			if !served {
				t.Errorf("%s: a %s cannot address %d pods", name, c.Type.Name, maxPods)
			}
			worst = max(worst, amount)
		}
		taken[l.Subnet] += worst
	}
	for _, subnet := range s.Subnets {
		if taken[subnet.ID] > supply(s, subnet) {
			t.Errorf("%s: launches could take %d from %s, which has %d", name, taken[subnet.ID], subnet.ID, supply(s, subnet))
		}
	}
}

func placed(plan model.ProvisionPlan) int {
	pods := 0
	for _, l := range plan.Launches {
		pods += len(l.Pods)
	}
	return pods
}

// A fill is one way to load one node.
type fill struct{ small, large, takes int }

func fills(s *model.Snapshot, small, large []*model.Pod) []fill {
	var all []fill
	for _, kind := range s.Pools[0].Class.Types {
		fits := func(a, b int) bool {
			used := model.Resources{}
			for _, d := range s.Daemons {
				used.Add(d.Spec.Requests, 1)
			}
			used.Add(small[0].Spec.Requests, int64(a))
			used.Add(large[0].Spec.Requests, int64(b))
			for name, amount := range used {
				if amount > kind.Allocatable[name] {
					return false
				}
			}
			return true
		}
		for a := 0; a <= len(small) && fits(a, 0); a++ {
			for b := 0; b <= len(large) && fits(a, b); b++ {
				if amount, served := takes(s, kind, daemons+a+b); served && a+b > 0 {
					all = append(all, fill{a, b, amount})
				}
			}
		}
	}
	return all
}

// mostPods tries every fleet that fits the subnets, by dynamic programming over
// the pods placed and the least that they take from the subnet being filled.
func mostPods(s *model.Snapshot, small, large []*model.Pod) int {
	type count struct{ small, large int }
	least := map[count]int{}
	for _, f := range fills(s, small, large) {
		if known, ok := least[count{f.small, f.large}]; !ok || f.takes < known {
			least[count{f.small, f.large}] = f.takes
		}
	}
	const unreached = 1 << 30
	width := len(large) + 1
	spent := make([]int, (len(small)+1)*width)
	for i := 1; i < len(spent); i++ {
		spent[i] = unreached
	}
	most := 0
	for _, subnet := range s.Subnets {
		for i := range spent {
			if spent[i] == unreached {
				continue
			}
			a, b := i/width, i%width
			most = max(most, a+b)
			for c, amount := range least {
				if next := (a+c.small)*width + b + c.large; a+c.small <= len(small) && b+c.large < width && spent[i]+amount <= supply(s, subnet) {
					spent[next] = min(spent[next], spent[i]+amount)
				}
			}
		}
		for i := range spent {
			if spent[i] != unreached {
				spent[i] = 0
			}
		}
	}
	return most
}

func TestRunsNearlyAsManyPodsAsAnyFleetThatFits(t *testing.T) {
	kinds := []string{"t3.medium", "t3.large", "m5.large", "c5.large", "c5.xlarge", "m5.xlarge", "r5.2xlarge", "c5.4xlarge"}
	modes := []string{"", "", "WARM_ENI_TARGET=0", "WARM_IP_TARGET=3", "WARM_IP_TARGET=2 MINIMUM_IP_TARGET=12", "MAX_ENI=2", prefixes + "WARM_PREFIX_TARGET=1"}
	rng := rand.New(rand.NewPCG(5, 5))
	got, possible, worst := 0, 0, 1.0
	for range 150 {
		rng.Shuffle(len(kinds), func(i, j int) { kinds[i], kinds[j] = kinds[j], kinds[i] })
		types, settings := kinds[:1+rng.IntN(4)], modes[rng.IntN(len(modes))]
		free := make([]int, 1+rng.IntN(3))
		for i := range free {
			free[i] = 5 + rng.IntN(70)
		}
		s := cluster(plantest.Pool("default").Types(types...), settings, free...)
		small := plantest.Workload("small").CPU(fmt.Sprint(25<<rng.IntN(4), "m")).Memory("128Mi").Pods(10 + rng.IntN(60))
		large := plantest.Workload("large").CPU(fmt.Sprint(200+100*rng.IntN(8), "m")).Memory("512Mi").Pods(1 + rng.IntN(40))
		s.Pending = slices.Concat(small, large)
		name := fmt.Sprintf("%v, %q, %v free, %d×%dm and %d×%dm", types, settings, free,
			len(small), small[0].Spec.Requests[corev1.ResourceCPU], len(large), large[0].Spec.Requests[corev1.ResourceCPU])

		plan := planner.Provision(s)
		checkFits(t, name, s, plan)
		most := mostPods(s, small, large)
		if placed(plan)*100 < most*95 || placed(plan) > most {
			t.Errorf("%s: runs %d pods, and the best fleet %d", name, placed(plan), most)
		}
		got, possible = got+placed(plan), possible+most
		if most > 0 {
			worst = min(worst, float64(placed(plan))/float64(most))
		}
	}
	t.Logf("ran %d of %d possible pods, and %.1f%% in the worst case", got, possible, 100*worst)
}
