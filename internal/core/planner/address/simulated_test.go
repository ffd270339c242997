package address_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/scenario"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sim"
)

var randomRuns = flag.Int("runs", 14, "how many random scenarios to simulate")

// manifests returns the example cluster with aws-node's variables replaced, an
// ENIConfig for each zone, and three workloads with no replicas.
func manifests(t *testing.T, settings string) []byte {
	t.Helper()
	cluster, err := os.ReadFile("../../../../examples/workloads/cluster.yaml")
	if err != nil {
		t.Fatal(err)
	}
	var env []string
	for _, v := range envOf(settings) {
		env = append(env, fmt.Sprintf("{name: %s, value: %q}", v.Name, v.Value))
	}
	const usual = `{name: WARM_ENI_TARGET, value: "1"}`
	if !strings.Contains(string(cluster), usual) {
		t.Fatalf("the example cluster no longer sets %s", usual)
	}
	text := strings.Replace(string(cluster), usual, strings.Join(env, ", "), 1)
	if strings.Contains(settings, prefixes) {
		text = strings.Replace(text, "  instanceProfile:", "  kubelet: {maxPods: 110}\n  instanceProfile:", 1)
	}
	for _, zone := range "abc" {
		text += fmt.Sprintf("---\n{apiVersion: crd.k8s.amazonaws.com/v1alpha1, kind: ENIConfig, metadata: {name: us-east-1%c}, spec: {subnet: subnet-pods%[1]c}}\n", zone)
	}
	for _, w := range [][3]string{{"tiny", "10m", "16Mi"}, {"small", "100m", "192Mi"}, {"large", "900m", "2Gi"}} {
		text += fmt.Sprintf(`---
apiVersion: apps/v1
kind: Deployment
metadata: {name: %s}
spec:
  replicas: 0
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}}
    spec: {containers: [{name: app, image: example.com/app:1, resources: {requests: {cpu: %s, memory: %s}}}]}
`, w[0], w[1], w[2])
	}
	return []byte(text)
}

// simulate runs a scenario at a real node's pace. It fails for each missed expectation,
// and whenever more than a fifth of the nodes have the hard address taint.
func simulate(t *testing.T, settings, body string) {
	t.Helper()
	text := "version: 1\nmanifests: [cluster.yaml]\nnodes: {bootTime: 45s, cniTimeFactor: 1}\n" + body
	s, err := scenario.Load(fstest.MapFS{"s.yaml": {Data: []byte(text)}, "cluster.yaml": {Data: manifests(t, settings)}}, "s.yaml")
	if err != nil {
		t.Fatal(err)
	}
	result, err := sim.Run(t.Context(), s, sim.Options{Planner: planner.Entrypoints{Addresses: func(s *model.Snapshot) model.AddressPlan {
		plan := planner.Addresses(s)
		taints := map[*model.Node]model.AddressTaint{}
		for _, n := range s.Nodes {
			taints[n] = n.AddressTaint
		}
		for _, c := range plan.Taints {
			taints[c.Node] = c.To
			if tainted := countHardTainted(taints); c.To == model.HardAddressTaint && tainted > (len(s.Nodes)+4)/5 {
				t.Errorf("%d of %d nodes have the hard taint", tainted, len(s.Nodes))
			}
		}
		return plan
	}}})
	if err != nil {
		t.Fatal(err)
	}
	for _, v := range result.Verdicts {
		if !v.Met {
			t.Errorf("%s: got %s, want %s", v.Field, v.Got, v.Want)
		}
	}
	if t.Failed() {
		t.Logf("with %s:\n%s", settings, text)
	}
}

func countHardTainted(taints map[*model.Node]model.AddressTaint) (tainted int) {
	for n, closure := range taints {
		if closure == model.HardAddressTaint && n.Deleted.IsZero() {
			tainted++
		}
	}
	return tainted
}

const byZone = custom + "ENI_CONFIG_LABEL_DEF=topology.kubernetes.io/zone "

var simulatedModes = []string{
	"", prefixes + "WARM_PREFIX_TARGET=1", byZone, "WARM_IP_TARGET=4", byZone + prefixes + "WARM_PREFIX_TARGET=1", "WARM_ENI_TARGET=0", trunk,
}

// subnets gives each zone a subnet with that mask for its pods. Under custom
// networking the nodes get a /27 of their own.
func subnets(settings string, masks ...int) string {
	text := "subnets:\n"
	for i, mask := range masks {
		tags := ""
		if strings.Contains(settings, custom) {
			text += fmt.Sprintf("  - {zone: us-east-1%c, cidr: 10.0.%d.0/27}\n", 'a'+i, i)
			tags = ", tags: {}"
		}
		text += fmt.Sprintf("  - {id: subnet-pods%c, zone: us-east-1%[1]c, cidr: 10.%d.0.0/%d%s}\n", 'a'+i, 1+i, mask, tags)
	}
	return text
}

func TestNoPodIsStuckAsWorkloadsComeAndGoInSmallSubnets(t *testing.T) {
	for seed := range *randomRuns {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			rng := rand.New(rand.NewPCG(uint64(seed), 6))
			settings := simulatedModes[seed%len(simulatedModes)]
			// Half of the clusters have one subnet with room for everything.
			roomy, last := rng.IntN(2) == 0, 24+rng.IntN(3)
			if roomy {
				last = 21
			}
			body := fmt.Sprintf("seed: %d\npools: {capacityTypes: [spot], maxVCPUs: 16}\nspotPriceFactors: {us-east-1a: 0.7}\n%stimeline:\n",
				1+seed, subnets(settings, 25+rng.IntN(2), 24+rng.IntN(3), last))
			replicas := map[string]int{}
			for range 6 {
				name := []string{"tiny", "small", "large"}[rng.IntN(3)]
				replicas[name] = rng.IntN(120)
				body += fmt.Sprintf("  - {after: %ds, scale: {name: %s, replicas: %d}}\n", 5+rng.IntN(200), name, replicas[name])
			}
			body += "  - wait: {for: 10m}\nexpect: {peakStuck: 0"
			if roomy {
				body += fmt.Sprint(", within: 2m, running: ", replicas["tiny"]+replicas["small"]+replicas["large"])
			}
			simulate(t, settings, body+"}\n")
		})
	}
}

func TestFullSubnetsLaunchNothingUselessAndSayWhy(t *testing.T) {
	simulate(t, "", subnets("", 26, 26)+`
pools: {consolidateAfter: Never}
timeline:
  - scale: {name: small, replicas: 200}
  - wait: {for: 5m}
  - expect:
      peakStuck: 0
      running: {min: 100}
      events:
        - {kind: Pod, text: "subnet subnet-pods"}
        - {kind: EC2NodeClass, reason: SubnetLow}
  - measure: true
  - wait: {for: 30m}
expect: {peakStuck: 0, launches: 0}
`)
}

func TestEveryPodRunsAfterATenantDrainsASubnet(t *testing.T) {
	for _, settings := range simulatedModes[:4] {
		t.Run(settings, func(t *testing.T) {
			simulate(t, settings, subnets(settings, 21, 21, 21)+`
pools: {consolidateAfter: Never, maxVCPUs: 8}
timeline:
  - scale: {name: large, replicas: 90}
  - wait: {until: running}
  - {after: 2m, tenant: {subnet: subnet-podsa}}
  - scale: {name: tiny, replicas: 400}
  - expect: {within: 20m, running: 490, mostEvictionsOfOnePod: {max: 3}}
  - recover: true
expect: {within: 10m, noTaints: true, running: 490}
`)
		})
	}
}

func TestAnOutageMovesNoPodInCircles(t *testing.T) {
	simulate(t, "WARM_IP_TARGET=4", subnets("", 21, 21, 21)+`
pools: {consolidateAfter: Never, maxVCPUs: 8}
timeline:
  - scale: {name: large, replicas: 90}
  - wait: {until: running}
  - {after: 2m, outage: {calls: [], nodes: true}}
  - scale: {name: tiny, replicas: 400}
  - wait: {for: 1h}
  - expect: {stuck: {min: 1}, mostEvictionsOfOnePod: {max: 1}, events: [{reason: TooManyClosed}]}
  - recover: true
expect: {within: 20m, noTaints: true, running: 490}
`)
}
