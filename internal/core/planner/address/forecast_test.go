package address_test

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/dovetail-autoscaler/dovetail/internal/cluster/snapshot"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/address"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/plantest"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ipamd"
)

const (
	prefixes = "ENABLE_PREFIX_DELEGATION=true "
	custom   = "AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG=true "
	trunk    = "ENABLE_POD_ENI=true "
)

func envOf(settings string) []corev1.EnvVar {
	var env []corev1.EnvVar
	for pair := range strings.FieldsSeq(settings) {
		name, value, _ := strings.Cut(pair, "=")
		env = append(env, corev1.EnvVar{Name: name, Value: value})
	}
	return env
}

// vpcCNI reads aws-node's variables as the controller does. Under custom
// networking, pods go to the subnet "pods".
func vpcCNI(settings string) *model.CNI {
	ds := &appsv1.DaemonSet{ObjectMeta: metav1.ObjectMeta{Namespace: "kube-system", Name: "aws-node"}}
	ds.Spec.Template.Spec.Containers = []corev1.Container{{Name: "aws-node", Env: envOf(settings)}}
	store := snapshot.NewStore()
	store.SetDaemonSet(ds)
	cnis := store.Snapshot(plantest.Now).Network.CNIs
	cni := cnis[len(cnis)-1]
	if cni.Custom != nil {
		cni.Custom.Subnets = map[string]string{"default": "pods"}
	}
	return cni
}

func noDaemons(*model.Node) []*model.PodSpec { return nil }

func TestLaunchingNodeIsChargedWhatTheCNIWillTake(t *testing.T) {
	for i, v := range []struct {
		kind                  string
		maxPods               int64
		settings              string
		pods, branches        int
		discovered            bool
		nodeSubnet, podSubnet int
	}{
		{kind: "m5.large", maxPods: 29, nodeSubnet: 10},
		{kind: "m5.large", maxPods: 29, pods: 1, nodeSubnet: 20},
		{kind: "m5.large", maxPods: 29, pods: 9, nodeSubnet: 20},
		{kind: "m5.large", maxPods: 29, pods: 10, nodeSubnet: 30},
		{kind: "t3.small", maxPods: 11, pods: 5, nodeSubnet: 12},
		{kind: "m5.4xlarge", maxPods: 234, pods: 100, nodeSubnet: 150},
		{kind: "m5.4xlarge", maxPods: 110, pods: 100, nodeSubnet: 120},
		{kind: "m5.24xlarge", maxPods: 737, pods: 3, nodeSubnet: 100},
		{kind: "m5.large", maxPods: 29, settings: "WARM_ENI_TARGET=0", pods: 8, nodeSubnet: 10},
		{kind: "m5.large", maxPods: 29, settings: "WARM_ENI_TARGET=0", pods: 9, nodeSubnet: 20},
		{kind: "m5.xlarge", maxPods: 58, settings: "WARM_ENI_TARGET=2", pods: 10, nodeSubnet: 45},
		{kind: "m5.4xlarge", maxPods: 234, settings: "MAX_ENI=2", pods: 40, nodeSubnet: 60},
		{kind: "t3.small", maxPods: 11, settings: "WARM_IP_TARGET=2 MINIMUM_IP_TARGET=5", pods: 5, nodeSubnet: 10},
		{kind: "m5.4xlarge", maxPods: 234, settings: "WARM_IP_TARGET=2 MINIMUM_IP_TARGET=10", pods: 3, nodeSubnet: 11},
		{kind: "m5.4xlarge", maxPods: 234, settings: "WARM_IP_TARGET=2 MINIMUM_IP_TARGET=10", pods: 28, nodeSubnet: 32},
		{kind: "m5.large", maxPods: 29, settings: "MINIMUM_IP_TARGET=10", pods: 15, nodeSubnet: 12},
		{kind: "m5.large", maxPods: 110, settings: prefixes + "WARM_PREFIX_TARGET=1", nodeSubnet: 17},
		{kind: "m5.large", maxPods: 110, settings: prefixes + "WARM_PREFIX_TARGET=1", pods: 5, nodeSubnet: 33},
		{kind: "m5.large", maxPods: 110, settings: prefixes + "WARM_PREFIX_TARGET=1", pods: 100, nodeSubnet: 113},
		{kind: "m5.large", maxPods: 29, settings: prefixes + "WARM_PREFIX_TARGET=1", pods: 20, nodeSubnet: 33},
		{kind: "t3.small", maxPods: 110, settings: prefixes + "WARM_PREFIX_TARGET=1", pods: 58, nodeSubnet: 82},
		{kind: "m5.large", maxPods: 110, settings: prefixes + "WARM_IP_TARGET=5 MINIMUM_IP_TARGET=10", pods: 12, nodeSubnet: 33},
		{kind: "m5.large", maxPods: 20, settings: custom, nodeSubnet: 1, podSubnet: 10},
		{kind: "m5.large", maxPods: 20, settings: custom, pods: 10, nodeSubnet: 1, podSubnet: 20},
		{kind: "m5.large", maxPods: 110, settings: custom + prefixes + "WARM_PREFIX_TARGET=1", pods: 20, nodeSubnet: 1, podSubnet: 49},
		{kind: "m5.large", maxPods: 29, settings: trunk, pods: 10, branches: 4, nodeSubnet: 25},
		{kind: "m5.large", maxPods: 20, settings: custom + trunk, pods: 5, branches: 2, nodeSubnet: 1, podSubnet: 13},
		{kind: "m5.large", maxPods: 29, discovered: true, pods: 10, nodeSubnet: 10, podSubnet: 20},
		{kind: "m5.large", maxPods: 110, settings: prefixes + "ENABLE_IPv6=true", pods: 50, nodeSubnet: 1},
	} {
		t.Run(fmt.Sprintf("%d %s %s with %d pods", i+1, v.kind, v.settings, v.pods), func(t *testing.T) {
			s := plantest.Cluster(plantest.Pool("default"))
			s.Subnets = []*model.Subnet{{ID: "nodes", Size: 4091, Free: 4091}, {ID: "pods", Size: 8187, Free: 8187}}
			if v.discovered {
				s.Subnets[1].Discovery = model.ForWholeZone
			}
			s.Network = model.Network{CNIs: []*model.CNI{vpcCNI(v.settings)}, Allocations: map[string][]model.AddressAllocation{}}
			n := plantest.Node(s, "n", v.kind, plantest.ZoneA, plantest.Workload("own-groups").Request("vpc.amazonaws.com/pod-eni", "1").Pods(v.branches)...)
			for _, p := range n.Pods {
				p.AwaitsAddress = true
			}
			n.Subnet, n.Phase, n.Planned, n.Capacity = "nodes", model.Registered, map[string]int{"web": v.pods}, maps.Clone(n.Capacity)
			n.Capacity[corev1.ResourcePods] = v.maxPods
			s.Nodes = []*model.Node{n}

			got := map[string]int{}
			for _, use := range address.NewAvailability(s, noDaemons).NewAllocator(address.KeepReserve).SubnetUses() {
				got[use.ID] = use.Promised
			}
			if got["nodes"] != v.nodeSubnet || got["pods"] != v.podSubnet {
				t.Errorf("promised %v, want %d in the node's subnet and %d in the pods'", got, v.nodeSubnet, v.podSubnet)
			}
		})
	}
}

// A trial is one node of the step-by-step model beside its forecast.
type trial struct {
	name    string
	profile address.Profile
	load    address.Load
	custom  bool

	pool    *ipamd.Pool
	account *ec2.Account
	clock   *clocktesting.FakePassiveClock
}

func randomSettings(rng *rand.Rand, maxPods int) string {
	modes := []string{
		fmt.Sprintf("WARM_ENI_TARGET=%d ", rng.IntN(4)),
		fmt.Sprintf("WARM_IP_TARGET=%d ", 1+rng.IntN(20)),
		fmt.Sprintf("WARM_IP_TARGET=%d MINIMUM_IP_TARGET=%d ", 1+rng.IntN(8), 1+rng.IntN(maxPods)),
		fmt.Sprintf("MINIMUM_IP_TARGET=%d ", 1+rng.IntN(maxPods)),
	}
	settings := modes[rng.IntN(len(modes))]
	for _, option := range []string{fmt.Sprintf("%sWARM_PREFIX_TARGET=%d ", prefixes, 1+rng.IntN(3)), custom, trunk, fmt.Sprintf("MAX_ENI=%d ", 3+rng.IntN(3))} {
		if rng.IntN(3) == 0 {
			settings += option
		}
	}
	return settings
}

func newTrial(t *testing.T, rng *rand.Rand, cni func(maxPods int) (*model.CNI, ipamd.Config, string)) *trial {
	t.Helper()
	kinds := []string{"t3.small", "t3.large", "m4.xlarge", "m5.large", "c6a.xlarge", "m5.4xlarge", "r6i.16xlarge"}
	kind := plantest.Pool("default").Build().Class.Type(kinds[rng.IntN(len(kinds))])
	maxPods := 4 + rng.IntN(120)
	forecast, config, settings := cni(maxPods)
	tr := &trial{profile: address.NewProfile(forecast, kind.Network, model.ForOwnNodes), custom: config.CustomNetworking}
	tr.load = address.Load{MaxPods: maxPods, Pods: rng.IntN(1 + min(maxPods, tr.profile.Addressable()))}
	if config.Mode == ipamd.Windows {
		tr.load.Pods %= kind.Network.IPv4PerENI
	}
	if config.PodENI && kind.Network.Trunk {
		tr.load.Branches = rng.IntN(4)
	}
	tr.name = fmt.Sprintf("%s, %s, %+v", kind.Name, settings, tr.load)

	tr.clock = clocktesting.NewFakePassiveClock(plantest.Now)
	tr.account = ec2.New(ec2.Options{Clock: tr.clock, Seed: rng.Uint64()})
	_, err1 := tr.account.AddSubnet(ec2.SubnetSpec{ID: "nodes", Zone: plantest.ZoneA, CIDR: "10.0.0.0/20"})
	_, err2 := tr.account.AddSubnet(ec2.SubnetSpec{ID: "pods", Zone: plantest.ZoneA, CIDR: "10.1.0.0/20"})
	instance, err3 := tr.account.Launch(ec2.LaunchSpec{Type: kind.Name, Subnet: "nodes", Data: ec2.LaunchData{ImageID: tr.account.AddImage(ec2.Image{}).ID}})
	pool, err4 := ipamd.Start(tr.account, ipamd.Node{InstanceID: instance.ID, MaxPods: maxPods, PodSubnet: "pods"}, config, ipamd.RealTiming())
	if err := errors.Join(err1, err2, err3, err4); err != nil {
		t.Fatalf("%s: %v", tr.name, err)
	}
	tr.pool = pool
	tr.settle(func() {})
	for i := range tr.load.Branches {
		if _, err := pool.AssignBranch(fmt.Sprint("branch-", i)); err != nil {
			t.Fatalf("%s: %v", tr.name, err)
		}
	}
	return tr
}

func randomVPCCNI(rng *rand.Rand) func(int) (*model.CNI, ipamd.Config, string) {
	return func(maxPods int) (*model.CNI, ipamd.Config, string) {
		settings := randomSettings(rng, maxPods)
		return vpcCNI(settings), ipamd.ParseEnv(envOf(settings)), settings
	}
}

// settle steps the pool until it stands still, and calls look after each step.
func (tr *trial) settle(look func()) {
	for changed := true; changed; look() {
		tr.clock.SetTime(tr.clock.Now().Add(5 * time.Second))
		changed = tr.pool.Step()
	}
}

// taken returns what is gone from the node's subnet and from the pods'.
func (tr *trial) taken() (taken [2]int) {
	for i, subnet := range tr.account.Subnets() {
		taken[i] = 4091 - subnet.Free
	}
	return taken
}

func (tr *trial) bySubnet(d address.Usage) [2]int {
	if tr.custom {
		return [2]int{d.Primary.Addresses(), d.Secondary.Addresses()}
	}
	return [2]int{d.Primary.Addresses() + d.Secondary.Addresses()}
}

func (tr *trial) growPodByPod(t *testing.T) {
	t.Helper()
	for i := range tr.load.Pods {
		if _, err := tr.pool.Assign(fmt.Sprint(i)); err != nil {
			t.Fatalf("%s: pod %d of %d addressable: %v", tr.name, i+1, tr.profile.Addressable(), err)
		}
		tr.settle(func() {})
	}
}

func TestForecastAgreesWithTheStepByStepModel(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	exact := 0
	const trials = 1500
	for range trials {
		tr := newTrial(t, rng, randomVPCCNI(rng))
		tr.growPodByPod(t)
		got, settled, peak := tr.taken(), tr.bySubnet(tr.profile.Settled(tr.load)), tr.bySubnet(tr.profile.Peak(tr.load))
		// The two forecasts differ only where a step may cross the pod limit.
		if got[0] < settled[0] || got[1] < settled[1] || got[0] > peak[0] || got[1] > peak[1] {
			t.Errorf("%s: took %v, want from %v to %v", tr.name, got, settled, peak)
		}
		if got == settled {
			exact++
		}
	}
	t.Logf("%d of %d nodes settled at exactly the forecast", exact, trials)
	if exact < trials*95/100 {
		t.Errorf("only %d of %d nodes settled at exactly the forecast", exact, trials)
	}
}

func TestNoBurstOrChurnTakesMoreThanThePeak(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	for range 600 {
		tr := newTrial(t, rng, randomVPCCNI(rng))
		peak := tr.bySubnet(tr.profile.Peak(tr.load))
		for range 12 {
			for range tr.load.Pods {
				// A pod that finds no address tries again in a later round.
				_, _ = tr.pool.Assign(fmt.Sprint(rng.IntN(tr.load.Pods)))
			}
			tr.settle(func() {
				if got := tr.taken(); got[0] > peak[0] || got[1] > peak[1] {
					t.Fatalf("%s: took %v, over the peak of %v", tr.name, got, peak)
				}
			})
			for range rng.IntN(1 + tr.load.Pods/2) {
				tr.pool.Release(fmt.Sprint(rng.IntN(tr.load.Pods)))
			}
		}
	}
}

func TestAPodBeyondTheAddressableGetsNoAddress(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 3))
	checked := 0
	for range 300 {
		tr := newTrial(t, rng, randomVPCCNI(rng))
		if tr.load.Pods = tr.profile.Addressable(); tr.load.Pods >= tr.load.MaxPods {
			continue
		}
		checked++
		tr.growPodByPod(t)
		if _, err := tr.pool.Assign("one more"); !errors.Is(err, ipamd.ErrNoAddress) {
			t.Errorf("%s: pod %d got %v, want no address", tr.name, tr.load.Pods+1, err)
		}
	}
	if checked < 50 {
		t.Errorf("only %d nodes had more slots than addresses", checked)
	}
}

func TestOtherPluginsAgreeWithTheirModels(t *testing.T) {
	for _, plugin := range []struct {
		name string
		cni  model.CNI
		mode ipamd.Mode
		// over is what the forecast may add: Cilium's own two addresses, and an interface for them.
		over int
	}{
		{"Windows", model.CNI{Kind: model.CNIWindows, WarmIPs: 3, MinimumIPs: 3}, ipamd.Windows, 0},
		{"Cilium", model.CNI{Kind: model.CNICilium, WarmIPs: 8}, ipamd.CiliumENI, 3},
		{"overlay", model.CNI{Kind: model.CNIOverlay}, ipamd.Overlay, 0},
	} {
		rng := rand.New(rand.NewPCG(4, 4))
		for range 100 {
			tr := newTrial(t, rng, func(int) (*model.CNI, ipamd.Config, string) {
				return &plugin.cni, ipamd.Defaults(plugin.mode), plugin.name
			})
			tr.growPodByPod(t)
			if got, want := tr.taken()[0], tr.bySubnet(tr.profile.Settled(tr.load))[0]; got > want || got < want-plugin.over {
				t.Errorf("%s: took %d, forecast %d", tr.name, got, want)
			}
		}
	}
}
