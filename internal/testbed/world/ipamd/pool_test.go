package ipamd_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ipamd"
)

const (
	prefixes = "ENABLE_PREFIX_DELEGATION=true "
	custom   = "AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG=true "
	trunk    = "ENABLE_POD_ENI=true "
)

// A setup describes one instance in a VPC with a node subnet and a pod subnet.
type setup struct {
	instanceType string
	maxPods      int
	env          string
	// nodeCIDR defaults to a /20, which is half as large as the pod subnet.
	nodeCIDR      string
	podSubnetTags ec2.Tags
}

type rig struct {
	*ipamd.Pool
	t        *testing.T
	clock    *clocktesting.FakePassiveClock
	account  *ec2.Account
	node     ipamd.Node
	config   ipamd.Config
	podsMade int
}

func newRig(t *testing.T, s setup) *rig {
	t.Helper()
	r := &rig{t: t, clock: clocktesting.NewFakePassiveClock(time.Unix(1e9, 0))}
	r.account = ec2.New(ec2.Options{Clock: r.clock, Seed: 1})
	if s.nodeCIDR == "" {
		s.nodeCIDR = "10.0.0.0/20"
	}
	_, err1 := r.account.AddSubnet(ec2.SubnetSpec{ID: "nodes", Zone: "us-east-1a", CIDR: s.nodeCIDR})
	_, err2 := r.account.AddSubnet(ec2.SubnetSpec{ID: "pods", Zone: "us-east-1a", CIDR: "10.1.0.0/19", Tags: s.podSubnetTags})
	instance, err3 := r.account.Launch(ec2.LaunchSpec{Type: s.instanceType, Subnet: "nodes", Data: ec2.LaunchData{ImageID: r.account.AddImage(ec2.Image{}).ID}})
	if err := errors.Join(err1, err2, err3); err != nil {
		t.Fatal(err)
	}
	var env []corev1.EnvVar
	for pair := range strings.FieldsSeq(s.env) {
		name, value, _ := strings.Cut(pair, "=")
		env = append(env, corev1.EnvVar{Name: name, Value: value})
	}
	r.node, r.config = ipamd.Node{InstanceID: instance.ID, MaxPods: s.maxPods, PodSubnet: "pods"}, ipamd.ParseEnv(env)
	return r
}

func (r *rig) tryStart() (err error) {
	r.Pool, err = ipamd.Start(r.account, r.node, r.config, ipamd.RealTiming())
	return err
}

func (r *rig) start() *rig {
	r.t.Helper()
	if err := r.tryStart(); err != nil {
		r.t.Fatal(err)
	}
	r.wait(time.Minute)
	return r
}

func (r *rig) wait(d time.Duration) {
	for end := r.clock.Now().Add(d); r.clock.Now().Before(end); r.Step() {
		r.clock.SetTime(r.clock.Now().Add(5 * time.Second))
	}
}

// addPods starts pods one at a time, and returns how many got no address.
func (r *rig) addPods(n int) (stuck int) {
	for range n {
		r.podsMade++
		if _, err := r.Assign(fmt.Sprint("pod-", r.podsMade)); err != nil {
			stuck++
		}
		r.wait(15 * time.Second)
	}
	return stuck
}

func (r *rig) held(subnet string) int {
	held := 0
	for _, eni := range r.account.Interfaces() {
		if eni.Subnet == subnet && eni.Instance != "" {
			held += eni.Held()
		}
	}
	return held
}

func (r *rig) wantHeld(when string, want int) {
	r.t.Helper()
	if got := r.held("nodes"); got != want {
		r.t.Errorf("%s the node holds %d addresses, want %d", when, got, want)
	}
}

// The figures follow from the VPC CNI's source and its documented targets.
func TestPoolSettlesWhereTheCNIDoes(t *testing.T) {
	for _, c := range []struct {
		instanceType          string
		maxPods               int
		env                   string
		pods, branches, stuck int
		discovered            bool
		inNodes, inPods       int
	}{
		{instanceType: "m5.large", maxPods: 29, inNodes: 10},
		{instanceType: "m5.large", maxPods: 29, pods: 1, inNodes: 20},
		{instanceType: "m5.large", maxPods: 29, pods: 9, inNodes: 20},
		{instanceType: "m5.large", maxPods: 29, pods: 10, inNodes: 30},
		{instanceType: "t3.small", maxPods: 11, pods: 5, inNodes: 12},
		{instanceType: "m5.4xlarge", maxPods: 234, pods: 100, inNodes: 150},
		{instanceType: "m5.4xlarge", maxPods: 110, pods: 100, inNodes: 120},
		{instanceType: "m5.24xlarge", maxPods: 737, pods: 3, inNodes: 100},
		{instanceType: "m5.large", maxPods: 29, env: "WARM_ENI_TARGET=0", pods: 8, inNodes: 10},
		{instanceType: "m5.large", maxPods: 29, env: "WARM_ENI_TARGET=0", pods: 9, inNodes: 20},
		{instanceType: "m5.xlarge", maxPods: 58, env: "WARM_ENI_TARGET=2", pods: 10, inNodes: 45},
		{instanceType: "m5.4xlarge", maxPods: 234, env: "MAX_ENI=2", pods: 40, inNodes: 60},
		{instanceType: "t3.small", maxPods: 11, env: "WARM_IP_TARGET=2 MINIMUM_IP_TARGET=5", pods: 5, inNodes: 10},
		{instanceType: "m5.4xlarge", maxPods: 234, env: "WARM_IP_TARGET=2 MINIMUM_IP_TARGET=10", pods: 3, inNodes: 11},
		{instanceType: "m5.4xlarge", maxPods: 234, env: "WARM_IP_TARGET=2 MINIMUM_IP_TARGET=10", pods: 28, inNodes: 32},
		{instanceType: "m5.large", maxPods: 29, env: "MINIMUM_IP_TARGET=10", pods: 15, stuck: 5, inNodes: 12},
		{instanceType: "m5.large", maxPods: 110, env: prefixes + "WARM_PREFIX_TARGET=1", inNodes: 17},
		{instanceType: "m5.large", maxPods: 110, env: prefixes + "WARM_PREFIX_TARGET=1", pods: 5, inNodes: 33},
		{instanceType: "m5.large", maxPods: 110, env: prefixes + "WARM_PREFIX_TARGET=1", pods: 100, inNodes: 113},
		{instanceType: "m5.large", maxPods: 29, env: prefixes + "WARM_PREFIX_TARGET=1", pods: 20, inNodes: 33},
		{instanceType: "t3.small", maxPods: 110, env: prefixes + "WARM_PREFIX_TARGET=1", pods: 58, inNodes: 82},
		{instanceType: "m5.large", maxPods: 110, env: prefixes + "WARM_IP_TARGET=5 MINIMUM_IP_TARGET=10", pods: 12, inNodes: 33},
		{instanceType: "m5.large", maxPods: 20, env: custom, inNodes: 1, inPods: 10},
		{instanceType: "m5.large", maxPods: 20, env: custom, pods: 10, inNodes: 1, inPods: 20},
		{instanceType: "m5.large", maxPods: 110, env: custom + prefixes + "WARM_PREFIX_TARGET=1", pods: 20, inNodes: 1, inPods: 49},
		{instanceType: "m5.large", maxPods: 29, env: trunk, pods: 10, branches: 4, inNodes: 25},
		{instanceType: "m5.large", maxPods: 20, env: custom + trunk, pods: 5, branches: 2, inNodes: 1, inPods: 13},
		{instanceType: "m5.large", maxPods: 29, discovered: true, pods: 10, inNodes: 10, inPods: 20},
		{instanceType: "m5.large", maxPods: 110, env: prefixes + "ENABLE_IPv6=true", pods: 50, inNodes: 1},
	} {
		t.Run(fmt.Sprintf("%s with %d of %d pods %s", c.instanceType, c.pods, c.maxPods, c.env), func(t *testing.T) {
			s := setup{instanceType: c.instanceType, maxPods: c.maxPods, env: c.env}
			if c.discovered {
				s.podSubnetTags = ec2.Tags{"kubernetes.io/role/cni": "1"}
			}
			r := newRig(t, s).start()
			stuck := r.addPods(c.pods)
			for i := range c.branches {
				if _, err := r.AssignBranch(fmt.Sprint("branch-", i)); err != nil {
					t.Fatal(err)
				}
			}
			r.wait(5 * time.Minute)
			if got, want := [3]int{r.held("nodes"), r.held("pods"), stuck}, [3]int{c.inNodes, c.inPods, c.stuck}; got != want {
				t.Errorf("node subnet, pod subnet and stuck pods = %v, want %v", got, want)
			}
		})
	}
}

func TestNewInterfaceIsAllOrNothing(t *testing.T) {
	// Of 27 addresses, 10 go to the first interface and 8 to a tenant, which leaves 9.
	r := newRig(t, setup{instanceType: "m5.large", maxPods: 29, nodeCIDR: "10.0.0.0/27"}).start()
	if _, err := r.account.TakeAddresses("nodes", 8); err != nil {
		t.Fatal(err)
	}
	if stuck := r.addPods(10); stuck != 1 {
		t.Errorf("%d pods are stuck, want 1", stuck)
	}
	r.wantHeld("with nine addresses free", 10)

	if _, err := r.account.ReleaseAddresses("nodes", 1); err != nil {
		t.Fatal(err)
	}
	r.wait(2*time.Minute + 5*time.Second)
	r.wantHeld("after the back-off", 20)
}

func TestEndedPodsAddressCoolsDown(t *testing.T) {
	r := newRig(t, setup{instanceType: "m5.large", maxPods: 29, env: "MINIMUM_IP_TARGET=1"}).start()
	r.addPods(1)
	r.Release("pod-1")
	if _, err := r.Assign("next"); !errors.Is(err, ipamd.ErrNoAddress) {
		t.Errorf("at once: %v, want ErrNoAddress", err)
	}
	r.wait(30 * time.Second)
	if _, err := r.Assign("next"); err != nil {
		t.Errorf("after the cool-down: %v", err)
	}
}

func TestSurplusGoesBack(t *testing.T) {
	for env, want := range map[string]int{"": 10, "WARM_IP_TARGET=2": 3, prefixes + "WARM_PREFIX_TARGET=1": 17} {
		r := newRig(t, setup{instanceType: "m5.large", maxPods: 29, env: env}).start()
		r.addPods(8)
		for i := range 8 {
			r.Release(fmt.Sprint("pod-", i+1))
		}
		r.wait(10 * time.Minute)
		r.wantHeld("with no pods left and "+env, want)
	}
}

func TestPoolCannotGrowWhileCordonedOrCutOff(t *testing.T) {
	for name, block := range map[string]func(*rig, bool){
		"cordon": func(r *rig, on bool) { r.SetCordoned(on) },
		"outage": func(r *rig, on bool) { r.account.SetNodeOutage(on) },
	} {
		r := newRig(t, setup{instanceType: "m5.large", maxPods: 29}).start()
		block(r, true)
		r.addPods(5)
		r.wantHeld("during the "+name, 10)
		block(r, false)
		r.wait(time.Minute)
		r.wantHeld("after the "+name, 20)
	}
}

func TestStartFailsWithoutANetwork(t *testing.T) {
	for want, prepare := range map[string]func(*rig){
		"describing":   func(r *rig) { r.account.SetNodeOutage(true) },
		"needs WARM":   func(r *rig) { r.config.PrefixDelegation = true },
		"no ENIConfig": func(r *rig) { r.config.CustomNetworking, r.node.PodSubnet = true, "" },
		"no pod address": func(r *rig) {
			r.config.CustomNetworking = true
			_, _ = r.account.TakeAddresses("pods", 1<<13)
		},
	} {
		r := newRig(t, setup{instanceType: "m5.large", maxPods: 29})
		prepare(r)
		if err := r.tryStart(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestCiliumTakesWhatIsLeftAndSpills(t *testing.T) {
	r := newRig(t, setup{instanceType: "m5.large", maxPods: 29, nodeCIDR: "10.0.0.0/28"})
	r.config = ipamd.Defaults(ipamd.CiliumENI)
	if stuck := r.start().addPods(15); stuck != 0 || r.held("pods") == 0 {
		t.Errorf("%d pods are stuck and %d addresses come from the other subnet, want none and some", stuck, r.held("pods"))
	}
}

func TestNextStepSkipsOnlyIdleTime(t *testing.T) {
	r := newRig(t, setup{instanceType: "m5.large", maxPods: 29}).start()
	follow := func() {
		for next := r.NextStep(); !next.IsZero(); next = r.NextStep() {
			r.clock.SetTime(next)
			r.Step()
		}
	}
	if _, err := r.Assign("pod"); err != nil {
		t.Fatal(err)
	}
	follow()
	r.wantHeld("with a pod", 20)
	r.Release("pod")
	follow()
	r.wantHeld("without it", 10)
}
