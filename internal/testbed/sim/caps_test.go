package sim_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/core/english"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sim"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sim/kube"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
)

var capSeeds = flag.Int("cap-seeds", 6, "how many random runs TestEveryCapHoldsAtEveryMoment makes")

// A machine is an instance, or one that EC2 may yet launch for a NodeClaim.
type machine struct {
	instanceType, zone string
	vCPUs              int
	price              float64
}

// A judgedCap is a cap as this test works it out, from EC2's instances and the API's objects.
type judgedCap struct {
	name  string
	limit float64
	share func(machine) float64
	// staying is the use at the last look, without the nodes that are on their way out.
	staying float64
	// overlapped reports that old and new nodes together have passed the cap.
	overlapped bool
}

// machines returns, for each node, the machines that it is or may become, and whether it is on its way out.
func machines(account *ec2.Account, cluster *kube.Cluster) (nodes map[string][]machine, leaving map[string]bool) {
	nodes, leaving = map[string][]machine{}, map[string]bool{}
	account.VisitInstances(func(i *ec2.Instance) {
		if claim := i.Tags["karpenter.sh/nodeclaim"]; i.Alive() {
			if nodes[claim] != nil {
				claim = i.ID // a second instance of one NodeClaim counts too
			}
			nodes[claim] = []machine{{i.Type.Name, i.Zone, i.Type.VCPUs, i.Price}}
		}
	})
	tainted := map[string]bool{}
	for _, node := range kube.List[*corev1.Node](cluster, "Node") {
		tainted[node.Name] = slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == "karpenter.sh/disrupted" })
	}
	for _, claim := range kube.List[*karpv1.NodeClaim](cluster, "NodeClaim") {
		leaving[claim.Name] = claim.DeletionTimestamp != nil || tainted[claim.Status.NodeName]
		if nodes[claim.Name] != nil || claim.Status.ProviderID != "" {
			continue
		}
		allowed := map[string][]string{}
		for _, r := range claim.Spec.Requirements {
			allowed[r.Key] = r.Values
		}
		zone := allowed[corev1.LabelTopologyZone][0]
		for _, name := range allowed[corev1.LabelInstanceTypeStable] {
			price := account.Price(name, zone, allowed[karpv1.LabelCapacityType][0])
			kind, _ := account.Catalog().Type(name)
			nodes[claim.Name] = append(nodes[claim.Name], machine{name, zone, kind.VCPUs, price})
		}
	}
	return nodes, leaving
}

// judge returns how the nodes break the cap, if they do.
func (c *judgedCap) judge(nodes map[string][]machine, leaving map[string]bool) string {
	const rounding = 1e-4
	all := 0.0
	c.staying = 0
	for name, possible := range nodes {
		worst := 0.0
		for _, m := range possible {
			worst = max(worst, c.share(m))
		}
		if all += worst; !leaving[name] {
			c.staying += worst
		}
	}
	c.overlapped = c.overlapped || all > c.limit+rounding
	if c.staying > c.limit+rounding || all > 2*c.limit+rounding {
		return fmt.Sprintf("%s is %v, but the nodes that stay take %.4f, and all nodes %.4f", c.name, c.limit, c.staying, all)
	}
	return ""
}

func quotaText(name, selector, resources string) string {
	return fmt.Sprintf("  - {apiVersion: autoscaling.x-k8s.io/v1beta1, kind: CapacityQuota, metadata: {name: %s}, spec: {selector: {%s}, limits: {resources: {%s}}}}\n",
		name, selector, resources)
}

// cappedScenario returns a random scenario whose load outgrows its caps. The first three caps
// select all nodes, and the seed decides which of them is reached first.
func cappedScenario(seed int) (string, []*judgedCap) {
	random := rand.New(rand.NewPCG(uint64(seed), 18))
	vCPUs := func(m machine) float64 { return float64(m.vCPUs) }
	where := func(selected func(machine) bool) func(machine) float64 {
		return func(m machine) float64 {
			if selected(m) {
				return vCPUs(m)
			}
			return 0
		}
	}
	caps := []*judgedCap{
		{name: "the cap on cost", limit: 3, share: func(m machine) float64 { return m.price }},
		{name: "the cap on cpu", limit: 96, share: vCPUs},
		{name: "the cap on nodes", limit: 24, share: func(machine) float64 { return 1 }},
		{name: "the cap on zone a", limit: 12, share: where(func(m machine) bool { return m.zone == "us-east-1a" })},
		{name: "the cap on category m", limit: 8, share: where(func(m machine) bool { return m.instanceType[0] == 'm' })},
	}
	caps[seed%3].limit = []float64{0.7, 32, 6}[seed%3] + float64(random.IntN(4))*[]float64{0.1, 3, 1}[seed%3]

	var b strings.Builder
	fmt.Fprintf(&b, "version: 1\nseed: %d\ncontroller: {cacheLag: %dms, env: {MAX_COST_PER_HOUR: '%v', FEATURE_GATES: 'StaticCapacity=true,SpotToSpotConsolidation=true'}}\n",
		seed+1, random.IntN(3)*600, caps[0].limit)
	b.WriteString("nodes: {bootTime: 20s, podStopTime: 5s}\nmanifests:\n  - $HERE/../../../test/e2e/testdata/manifests/apps.yaml\n  - $HERE/testdata/capped-cluster.yaml\n")
	b.WriteString(quotaText("all", "", fmt.Sprintf("cpu: %v, nodes: %v", caps[1].limit, caps[2].limit)))
	b.WriteString(quotaText("zone-a", "matchLabels: {topology.kubernetes.io/zone: us-east-1a}", "cpu: 12"))
	b.WriteString(quotaText("m", "matchLabels: {karpenter.k8s.aws/instance-category: m}", "cpu: 8"))
	b.WriteString("timeline:\n  - scale: {name: core, replicas: 10}\n  - wait: {until: running}\n")
	for round := range 16 {
		steps := []string{
			fmt.Sprintf("scale: {name: core, replicas: %d}", 5+random.IntN(60)),
			fmt.Sprintf("scale: {name: medium, replicas: %d}", random.IntN(60)),
			fmt.Sprintf("scale: {name: solo, replicas: %d}", random.IntN(10)),
			fmt.Sprintf("shortage: {instanceTypes: ['%s']}, for: 3m", []string{"c*", "c6*", "*a.*", "*.xlarge"}[random.IntN(4)]),
			"shortage: {capacityType: spot}, for: 2m",
			fmt.Sprintf("restart: {kill: %v}", random.IntN(3) > 0),
			fmt.Sprintf("patch: {kind: NodePool, merge: {spec: {template: {metadata: {labels: {round: r%d}}}}}}", round),
			fmt.Sprintf("patch: {kind: NodePool, name: fixed, merge: {spec: {replicas: %d}}}", random.IntN(4)),
			"delete: {kind: NodeClaim, count: 1}",
		}
		fmt.Fprintf(&b, "  - {after: %dms, %s}\n", []int{300, 1500, 20_000, 90_000}[random.IntN(4)], steps[random.IntN(len(steps))])
	}
	// The run ends with a load that no cap has room for, and with an upgrade under that load.
	b.WriteString(`  - recover: true
  - scale: {name: core, replicas: 120}
  - scale: {name: solo, replicas: 30}
  - {after: 4m, patch: {kind: NodePool, merge: {spec: {template: {metadata: {labels: {round: last}}}}}}}
  - wait: {for: 15m}
expect: {pending: {min: 1}, events: [{reason: FailedScheduling, text: caps}]}
`)
	return b.String(), caps
}

func TestEveryCapHoldsAtEveryMoment(t *testing.T) {
	for seed := range *capSeeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { checkCaps(t, seed) })
	}
}

func checkCaps(t *testing.T, seed int) {
	text, caps := cappedScenario(seed)
	var opts sim.Options
	if *showLog {
		t.Log(text)
		opts.Log = t.Output()
	}
	var kept []model.KeptNode
	opts.Planner.Disrupt = func(s *model.Snapshot) model.DisruptionPlan {
		plan := planner.Disrupt(s)
		kept = plan.Kept
		if avoided := s.Memory.Observations.Avoided; len(avoided) > 0 && !t.Failed() {
			t.Errorf("at %s every node works, yet some are blamed: %+v", s.Now.Sub(sim.DefaultStart), avoided)
		}
		return plan
	}
	outdated := 0
	result, err := sim.RunWatched(t.Context(), loadText(t, text), opts, func(account *ec2.Account, cluster *kube.Cluster) {
		nodes, leaving := machines(account, cluster)
		for _, c := range caps {
			if fault := c.judge(nodes, leaving); fault != "" && !t.Failed() {
				t.Errorf("at %s, %s", account.Now().Sub(sim.DefaultStart), fault)
			}
		}
		outdated = len(slices.DeleteFunc(slices.Clone(kube.List[*karpv1.NodeClaim](cluster, "NodeClaim")), func(c *karpv1.NodeClaim) bool {
			return c.Labels["round"] == "last"
		}))
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, v := range result.Missed() {
		t.Errorf("%s: want %s, got %s", v.Field, v.Want, v.Got)
	}
	if !slices.ContainsFunc(caps[:3], func(c *judgedCap) bool { return c.staying >= 0.9*c.limit && c.overlapped }) {
		t.Errorf("pods are pending, yet no cap is nine tenths used and has let a replacement pass: %+v, %+v, %+v", *caps[0], *caps[1], *caps[2])
	}
	if outdated > 0 {
		t.Errorf("the upgrade has stalled at the cap, with %s left", english.Count(outdated, "node"))
		for _, k := range kept {
			t.Logf("%s %s in %s, %s: %s", k.Node.Claim, k.Node.InstanceType(), k.Node.Zone(), k.Drift, k.Cause.Message())
		}
	}
}
