package cli

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/dovetail-autoscaler/dovetail/internal/frontend/report"
)

// The scenario applies its two bare pods only in its timeline, and has one subnet.
const plannedScenario = `
version: 1
subnets:
  - {id: subnet-b, zone: us-east-1b, cidr: 10.0.0.0/24}
spotPriceFactors: {us-east-1b: 0.5}
manifests:
  - {apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 2, selector: {matchLabels: {app: web}},
     template: {metadata: {labels: {app: web}}, spec: {containers: [{name: a, image: a}]}}}}
timeline:
  - apply:
      - {apiVersion: v1, kind: Pod, metadata: {name: db}, spec: {containers: [{name: a, image: a}]}}
  - repeat:
      every: 1m
      times: 3
      steps:
        - apply: [{apiVersion: v1, kind: Pod, metadata: {name: again}, spec: {containers: [{name: a, image: a}]}}]
`

func TestPlanTakesAScenariosObjectsAndSubnets(t *testing.T) {
	const fiveReplicas = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 5, template: {spec: {containers: [{name: a}]}}}}"
	file := writeFile(t, t.TempDir(), "scenario.yaml", plannedScenario)
	for name, c := range map[string]struct {
		args []string
		web  int
	}{
		"by --scenario":           {[]string{"--scenario", file}, 2},
		"by -f":                   {[]string{"-f", file}, 2},
		"a file overrides it":     {[]string{"--scenario", file, "-f", "-"}, 5},
		"whichever is read first": {[]string{"-f", "-", "-f", file}, 5},
	} {
		t.Run(name, func(t *testing.T) {
			plan := view[report.Plan](t, fiveReplicas, append([]string{"plan"}, c.args...)...)
			if diff := cmp.Diff(map[string]int{"default/web": c.web, "default/db": 1, "default/again": 1}, digest(&plan).Launch); diff != "" {
				t.Errorf("the pods (-want +got):\n%s", diff)
			}
			for _, launch := range plan.Launch {
				if launch.Subnet != "subnet-b" || launch.Zone != "us-east-1b" {
					t.Errorf("a launch is in %s of %s, want the scenario's subnet", launch.Subnet, launch.Zone)
				}
			}
		})
	}
}

func TestASnapshotOfAScenarioHasItsEmptySubnet(t *testing.T) {
	saved := run(t, "", "snapshot", "-f", writeFile(t, t.TempDir(), "scenario.yaml", plannedScenario))
	wantAll(t, saved, `"zone":"us-east-1b","zoneID":"use1-az1","cidr":"10.0.0.0/24"`, `"free":251`)
}

func TestPlanTakesAScenariosRegion(t *testing.T) {
	file := writeFile(t, t.TempDir(), "scenario.yaml", strings.ReplaceAll(plannedScenario, "us-east-1", "eu-west-1"))
	plan := view[report.Plan](t, "", "plan", "-f", file)
	if got := digest(&plan); !slices.Equal(got.Zones, []string{"eu-west-1b"}) || len(got.Pending) > 0 {
		t.Errorf("launched in %q, and left %v pending", got.Zones, got.Pending)
	}
	wantAll(t, run(t, "", "snapshot", "-f", file), `"zone":"eu-west-1b","zoneID":"euw1-az`)
}

func TestAScenarioThatCannotBePlannedIsRefused(t *testing.T) {
	file := writeFile(t, t.TempDir(), "scenario.yaml", plannedScenario)
	refused(t, "only one scenario can be read at a time", "", "plan", "--scenario", "web", "-f", file)
	refused(t, "each give the subnets", "", "plan", "-f", file, "-f", "testdata/snapshot-v1.json")
	refused(t, "a scenario cannot be read from standard input", plannedScenario, "plan", "-f", "-")
	refused(t, `no built-in scenario is called "absent"`, "", "plan", "--scenario", "absent")
	// A Chart.yaml has a version too.
	refused(t, "found no Kubernetes object", "{apiVersion: v2, name: shop, version: 1.0.0}", "plan", "-f", "-")
}
