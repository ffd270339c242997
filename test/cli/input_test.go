package cli

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/dovetail-autoscaler/dovetail/internal/frontend/report"
)

// jsonDeployment has no header, since a comment would make it YAML.
func jsonDeployment(t *testing.T, replicas string) string {
	_, text, _ := strings.Cut(readFile(t, "testdata/plan/a-whole-number-may-be-written-as-a-float.yaml"), "\n")
	return strings.Replace(strings.TrimSpace(text), "3.0", replicas, 1)
}

func TestWholeNumbersInJSONAreReadHoweverWritten(t *testing.T) {
	saved := run(t, jsonDeployment(t, "3"), "snapshot", "-f", "-")
	floats := integer.ReplaceAllString(saved, "$1.0$2")
	if floats == saved {
		t.Fatal("the snapshot has no integer")
	}
	for name, text := range map[string]string{
		"a fraction of zero": jsonDeployment(t, "3.0"),
		"an exponent":        jsonDeployment(t, "30e-1"),
		"in a list":          `{"apiVersion": "v1", "kind": "List", "items": [` + jsonDeployment(t, "3.0") + `]}`,
		"other fields":       strings.Replace(jsonDeployment(t, `3, "minReadySeconds": 1e2`), `"image"`, `"ports": [{"containerPort": 80.0}], "image"`, 1),
		"a snapshot":         floats,
	} {
		t.Run(name, func(t *testing.T) {
			plan := view[report.Plan](t, text, "plan", "-f", "-")
			if got := digest(&plan).Launch["default/w"]; got != 3 {
				t.Errorf("launched for %d pods, want 3", got)
			}
		})
	}
	for _, replicas := range []string{"3.5", "1e20", "1e999"} {
		refused(t, "Deployment default/w: spec.replicas: ", jsonDeployment(t, replicas), "plan", "-f", "-")
	}
}

var integer = regexp.MustCompile(`(?m)(": ?\d{1,9})([,}]|$)`)

func TestAScenarioInJSONIsReadAsJSON(t *testing.T) {
	text := `{"version": 1.0, "description": "\ud83d\ude80 a\/b", "manifests": [` + jsonDeployment(t, "2.0") + `],
		"timeline": [{"patch": {"kind": "Deployment", "name": "w", "merge": {"spec": {"replicas": 3.0}}}}], "expect": {"within": "1m", "pending": 3}}`
	run(t, "", "simulate", writeFile(t, t.TempDir(), "scenario.json", text))
	refused(t, `duplicate field "seed"`, "", "simulate", writeFile(t, t.TempDir(), "scenario.json", `{"version": 1, "seed": 1, "seed": 2}`))
}

func TestFaultsOfYAMLNameTheirLine(t *testing.T) {
	for fault, want := range map[string]string{
		"x: .nan":                     "line 6: .nan is not a finite number",
		"x: [1,\n  -.Inf,\n  2]":      "line 7: -.Inf is not a finite number",
		"x: *absent":                  "line 6: unknown anchor 'absent'",
		"x: {a: '*b',\n  b: *b,\n  }": "line 7: unknown anchor 'b'",
		"? [a]\n: 1":                  "line 6: a key must be text",
		"x: !!int three":              "line 6: cannot decode",
		"x: \x1b[0m":                  "line 6: control characters",
	} {
		dir := t.TempDir()
		objects := writeFile(t, dir, "objects.yaml", fmt.Sprintf("{apiVersion: v1, kind: Namespace, metadata: {name: a}}\n---\n# .nan\nkind: Pod\ny: '.nan'\n%s\nz: 1\n", fault))
		refused(t, "objects.yaml: yaml: "+want, "", "plan", "-f", objects)
		refused(t, "objects.yaml: yaml: "+want, "", "simulate", writeFile(t, dir, "outer.yaml", "version: 1\nmanifests: [objects.yaml]"))
		refused(t, "own.yaml: yaml: "+want, "", "simulate", writeFile(t, dir, "own.yaml", "# a\n---\nversion: 1\n\n\n"+fault+"\nseed: 1\n"))
	}
}

func TestTheSimulatorRefusesWhatAClusterWould(t *testing.T) {
	const file = "testdata/an-invalid-pool.scenario.yaml"
	refused(t, "spec.disruption.consolidateAfter", "", "simulate", file)
	refused(t, "spec.disruption.budgets[0].reasons[0]", "", "simulate", file)

	valid := strings.NewReplacer("1d", "1h", "Underutilised", "Underutilized").Replace(readFile(t, file))
	patch := "  - patch: {kind: EC2NodeClass, name: default, merge: {spec: {ipPrefixCount: -1}}}\n"
	refused(t, "spec.ipPrefixCount", "", "simulate", writeFile(t, t.TempDir(), "patched.yaml", valid+patch))
}

func classWith(spec string) string {
	return "{apiVersion: karpenter.k8s.aws/v1, kind: EC2NodeClass, metadata: {name: default}, spec: {" + spec + "}}"
}

func TestABadAmountNamesItsFieldInPlainWords(t *testing.T) {
	const (
		budget = "{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: a}, spec: {%s}}"
		pool   = "{apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {name: a}, spec: {template: {spec: {nodeClassRef: {group: g, kind: k, name: c}}}, disruption: {%s}}}"
	)
	for _, c := range []struct{ text, want string }{
		{classWith("kubelet: {evictionHard: {memory.available: -100Mi}}"), `evictionHard.memory.available: "-100Mi" cannot be negative`},
		{classWith("kubelet: {evictionHard: {memory.available: -5%}}"), `evictionHard.memory.available: "-5%" is neither a quantity nor a percentage`},
		{classWith("kubelet: {systemReserved: {memory: 1GB}}"), `systemReserved.memory: want a quantity such as 500m, 2 or 512Mi, or a CEL expression`},
		{classWith("blockDeviceMappings: [{deviceName: a, ebs: {volumeSize: 50}}]"), "ebs.volumeSize: want a whole number of Gi"},
		{fmt.Sprintf(pool, "budgets: [{nodes: '-1'}]"), "budgets[0].nodes: want a whole number, or a percentage"},
		{fmt.Sprintf(pool, "consolidateAfter: 1d"), "consolidateAfter: want Never, or a duration"},
		{fmt.Sprintf(budget, "maxUnavailable: -1"), `spec.maxUnavailable: Invalid value: "-1": must not be negative`},
		{fmt.Sprintf(budget, "minAvailable: 1, maxUnavailable: 1"), "cannot be set together with minAvailable"},
		{"{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {overhead: {cpu: -4}, containers: [{name: c}]}}", "spec.overhead.cpu: Invalid value"},
		{"{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: a}, overhead: {podFixed: {cpu: -4}}}", "overhead.podFixed.cpu: Invalid value"},
	} {
		refused(t, c.want, c.text, "plan", "-f", "-")
	}
}

func TestSelectorsThatATemplateLeftEmptyAreNoError(t *testing.T) {
	run(t, classWith("subnetSelectorTerms: [], securityGroupSelectorTerms: [{tags: {karpenter.sh/discovery: ''}}]"), "plan", "-f", "-")
	refused(t, "spec.amiSelectorTerms[0].alias", classWith("amiSelectorTerms: [{alias: al2024@latest}]"), "plan", "-f", "-")
}

func TestASnapshotOpensAlthoughTodaysRulesRefuseItsClass(t *testing.T) {
	saved := run(t, classWith("kubelet: {kubeReserved: {cpu: 123m}}"), "snapshot", "-f", "-")
	negative := strings.Replace(saved, `"123m"`, `"-123m"`, 1)
	if negative == saved {
		t.Fatal("the snapshot lacks the reservation")
	}
	run(t, negative, "plan", "-f", "-")
}

func TestEmptyInputBesideOtherFilesGetsAWarning(t *testing.T) {
	wantAll(t, try(t, "", "plan", "-f", "testdata/pool.yaml", "-f", "-").stderr, "Warning: standard input: found no Kubernetes object")
}
