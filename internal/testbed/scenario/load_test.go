package scenario_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/dovetail-autoscaler/dovetail/internal/testbed/scenario"
)

const sample, weekSample = "testdata/version1.yaml", "testdata/version1-week.yaml"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// parse loads a scenario that has the manifest file m.yaml beside it.
func parse(text, manifest string) (*scenario.Scenario, error) {
	return scenario.Load(fstest.MapFS{"s.yaml": {Data: []byte(text)}, "m.yaml": {Data: []byte(manifest)}}, "s.yaml")
}

// With the week's, the sample uses every field of version 1. It must never be edited to pass.
func TestVersion1IsStillRead(t *testing.T) {
	s, err := scenario.LoadFile(sample)
	must(t, err)
	var steps []string
	for i := range s.Timeline {
		steps = append(steps, s.Timeline[i].String())
	}
	want := []string{
		"wait until poolsReady", "measure from here", "apply version1-pool.yaml, ConfigMap late in 2 waves", "scale Deployment web to 3",
		"patch NodePool default", "patch every Deployment tier=web", "delete 2 Node", "drain the median node",
		"interrupt 2 spot with 30s of notice", "price of spot in us-east-1b times 0.5", "restart the apiserver",
		"outage of ec2:Describe* (throttled)", "shortage of m5.* in us-east-1a", "tenant in subnet-small", "zoneFailure in us-east-1b",
		"stopController", "recover from every fault", "wait for 1m0s", "wait until settled", "report afterwards", "expect",
	}
	if diff := cmp.Diff(want, steps); diff != "" {
		t.Errorf("steps (-want +got):\n%s", diff)
	}
	if s.Name != "everything" || s.Seed != 7 || s.Subnets[1].ID != "subnet-2" || len(s.Subnets[1].Tags) != 0 || s.Nodes.BootTime.Std() != 70*time.Second {
		t.Errorf("got %+v", s)
	}
}

func TestWeekOfVersion1IsStillRead(t *testing.T) {
	s, err := scenario.LoadFile(weekSample)
	must(t, err)
	var steps []string
	for i := range s.Timeline {
		steps = append(steps, s.Timeline[i].String())
	}
	want := []string{
		"load on 1 Deployment tier=front with at least 8 replicas", "rollout of Deployment web",
		"repeat every 1h0m0s on average, 100 times, for 5d", "wait for 7d",
	}
	if diff := cmp.Diff(want, steps); diff != "" {
		t.Errorf("steps (-want +got):\n%s", diff)
	}
	objects, err := s.Objects(s.Manifests)
	must(t, err)
	if after, _, _ := unstructured.NestedString(objects[0].Object, "spec", "disruption", "consolidateAfter"); after != "36h0m0s" {
		t.Errorf("the pool's consolidateAfter is %q, want 36h0m0s", after)
	}
}

func TestDefaultsMakeAScenarioOfOneLine(t *testing.T) {
	s, err := parse("version: 1", "")
	must(t, err)
	if s.Name != "s" || s.Seed != 1 || s.Nodes.BootTime == 0 || len(s.Subnets) != 3 || s.Subnets[2].Tags[scenario.DiscoveryTag] != scenario.ClusterName {
		t.Errorf("got %+v", s)
	}
}

func TestPoolEditsChangeCopiesOfEveryPool(t *testing.T) {
	s, err := scenario.LoadFile(sample)
	must(t, err)
	_, err = s.Objects(s.Manifests)
	must(t, err)
	objects, err := s.Objects(s.Manifests)
	must(t, err)
	pool := objects[0]
	requirements, _, _ := unstructured.NestedSlice(pool.Object, "spec", "template", "spec", "requirements")
	var got []string
	for _, r := range requirements {
		fields := r.(map[string]any)
		got = append(got, fields["key"].(string)+" "+fields["operator"].(string)+" "+fields["values"].([]any)[0].(string))
	}
	want := []string{
		"kubernetes.io/os In linux", "karpenter.sh/capacity-type In spot", "kubernetes.io/arch In arm64", "karpenter.k8s.aws/instance-cpu Lt 17",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("requirements (-want +got):\n%s", diff)
	}
	after, _, _ := unstructured.NestedString(pool.Object, "spec", "disruption", "consolidateAfter")
	if after != "5m" || pool.GetAnnotations()["dovetail.sh/zone-balance"] != "Required" {
		t.Errorf("got %v", pool.Object)
	}
}

func TestFilesAsEditorsSaveThemReadAlike(t *testing.T) {
	const text = "---\nversion: 1\ndescription: café\nmanifests: [m.yaml]\n"
	const manifest = "# two objects\n---\n---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n---\n" +
		"apiVersion: v1\nkind: List\nitems: [{apiVersion: v1, kind: ConfigMap, metadata: {name: b}}]\n"
	for name, save := range map[string]func(string) string{
		"plain": func(s string) string { return s },
		"CRLF":  func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") },
		"BOM":   func(s string) string { return "\ufeff" + s },
		"UTF-16": func(s string) string {
			saved, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(s)
			must(t, err)
			return saved
		},
	} {
		t.Run(name, func(t *testing.T) {
			s, err := parse(save(text), save(manifest))
			must(t, err)
			objects, err := s.Objects(s.Manifests)
			must(t, err)
			if s.Description != "café" || len(objects) != 2 || objects[1].GetName() != "b" {
				t.Errorf("got %q and %v", s.Description, objects)
			}
		})
	}
}

func TestBadScenarioIsRefusedByFileAndField(t *testing.T) {
	const v1 = "version: 1\n"
	step := func(text string) string { return v1 + "timeline: [" + text + "]" }
	for _, tt := range []struct{ text, manifest, want string }{
		{text: "", want: `starts with "version: 1"`},
		{text: "version: 2\nfuture: true", want: `starts with "version: 1"`},
		{text: "- a list", want: "the file: want a mapping"},
		{text: v1 + "seed: [", want: "line 2"},
		{text: v1 + "seed: 1\nseed: 2", want: `"seed" already set`},
		{text: v1 + "---\ntimeline: []", want: "one YAML document"},
		{text: v1 + "nodes: {bootTme: 1s}", want: `unknown field "nodes.bootTme"`},
		{text: v1 + "nodes: {bootTime: 5}", want: "nodes.bootTime: want a duration such as 90s or 1d12h, up to 100 years, not 5"},
		{text: v1 + "nodes: {bootTime: -1s}", want: "want a duration"},
		{text: v1 + "nodes: {devicesPerSlice: 129}", want: "nodes.devicesPerSlice: must be from 1 to 128"},
		{text: v1 + "nodes: {faults: [{first: 1}]}", want: "nodes.faults[0].never"},
		{text: v1 + "nodes: {faults: [devices: {driver: gpu, missing: 1}]}", want: `nodes.faults[0].devices.driver: "gpu" is not one of`},
		{text: v1 + "nodes: {faults: [devices: {driver: dra.net}]}", want: "needs missing, attributes or capacity"},
		{text: v1 + "nodes: {faults: [devices: {driver: dra.net, attributes: {a: {}}}]}", want: "devices.attributes.a: needs exactly one of"},
		{text: v1 + "nodes: {faults: [{never: boot}]}", want: `nodes.faults[0].never: "boot" is not one of`},
		{text: v1 + "controller: {env: {DISABLE_DRY_RUN: true}}", want: "want text (quote it)"},
		{text: v1 + "controller: {serviceAccount: me}", want: "want namespace/name"},
		{text: v1 + "spotPriceFactors: {us-east-1a: 0}", want: "spotPriceFactors.us-east-1a: must be above 0"},
		{text: v1 + "region: us-east-1\nsubnets: [{zone: eu-west-1a, cidr: 10.0.0.0/24}]", want: "subnets[0].zone"},
		{text: v1 + "subnets: [{zone: us-east-1a, cidr: 10.0.0.1/24}]", want: "subnets[0].cidr: want an IPv4 range"},
		{text: v1 + "subnets: [{zone: us-east-1a, cidr: 10.0.0.0/16}, {zone: us-east-1b, cidr: 10.0.4.0/24}]", want: "overlaps 10.0.0.0/16"},
		{text: v1 + "manifests: [absent.yaml]", want: "manifests[0]: open absent.yaml"},
		{text: v1 + "manifests: [3]", want: "want a file name or a Kubernetes object"},
		{text: v1 + "manifests: [m.yaml]", manifest: "{apiVersion: v1, kind: Pod, metadata: {name: a}}\n---\nkind: Pod", want: "m.yaml: document 2: an object needs"},
		{text: v1 + "manifests: [m.yaml]", manifest: "words", want: "not a Kubernetes object"},
		{text: v1 + "manifests: [m.yaml]", manifest: "# nothing", want: "m.yaml holds no object"},
		{text: v1 + "expect: {within: 1m}", want: "expect: expects nothing"},
		{text: v1 + "expect: {events: []}", want: "expect: expects nothing"},
		{text: v1 + "expect: {running: {min: 2, max: 1}}", want: "expect.running: want a number, or a min and a max"},
		{text: v1 + "expect: {events: [{kind: Pod}]}", want: "needs a reason or a text"},
		{text: v1 + "expect: {zoneShares: {us-east-1: {max: 0.4}}}", want: `expect.zoneShares: "us-east-1" is not one of`},
		{text: v1 + "expect: {evictionsByCause: {Drift: {max: 0}}}", want: `expect.evictionsByCause: "Drift" is not one of ["Deleted" "Drifted"`},
		{text: step("{measure: true}, {wait: {for: 1w}}"), want: `timeline[1].wait.for: want a duration such as 90s or 1d12h, up to 100 years, not "1w"`},
		{text: step("{repeat: {steps: [restart: {}, scale: {name: 3}]}}"), want: "timeline[0].repeat.steps[1].scale.name: want text"},
		{text: step("{expect: {running: {min: 2, max: 1}}}"), want: "timeline[0].expect.running: want a number"},
		{text: step("{after: 1s}"), want: "timeline[0]: a step takes exactly one action, and this has 0"},
		{text: step("{measure: true, recover: true}"), want: "this has 2"},
		{text: step("{at: 1s, after: 1s, measure: true}"), want: "set at or after, not both"},
		{text: step("{for: 1s, measure: true}"), want: "only a fault has a length"},
		{text: step("{measure: true}, {scale: {name: web}}"), want: "timeline[1].scale.replicas"},
		{text: step("{patch: {kind: Node}}"), want: "exactly one of merge and json"},
		{text: step("{delete: {kind: Node, selector: '=='}}"), want: "timeline[0].delete.selector"},
		{text: step("{wait: {until: done}}"), want: `"done" is not one of`},
		{text: step("{shortage: {zones: [eu-*]}}"), want: "matches none of"},
		{text: step("{outage: {calls: ['[']}}"), want: "not a valid pattern"},
		{text: step("{tenant: {subnet: subnet-9}}"), want: `no subnet has the ID "subnet-9"`},
		{text: step("{load: {}}"), want: "timeline[0].load: needs a cycle, points"},
		{text: step("{load: {kind: Job, noise: 0.1}}"), want: "timeline[0].load.kind"},
		{text: step("{load: {noise: 12}}"), want: "load.noise: want a number from 0 to 1"},
		{text: step("{load: {utilization: 0.6}}"), want: "load.utilization: want a percentage"},
		{text: step("{load: {cycle: {swing: 0.4}}}"), want: "load.cycle.period: is required"},
		{text: step("{load: {cycle: {period: 1d, swing: 40}}}"), want: "load.cycle.swing"},
		{text: step("{load: {points: [{at: 1h}]}}"), want: "load.points[0].level"},
		{text: step("{load: {points: [{at: 1h, level: 1}, {at: 1h, level: 2}]}}"), want: "load.points[1].at"},
		{text: step("{load: {noise: 0.1, autoscale: {minReplicas: 3, maxReplicas: 2}}}"), want: "load.autoscale"},
		{text: step("{rollout: {kind: Job}}"), want: "timeline[0].rollout.kind"},
		{text: step("{repeat: {steps: [restart: {}]}}"), want: "repeat.every: want at least 1s"},
		{text: step("{repeat: {every: 1h}}"), want: "repeat.steps: is required"},
		{text: step("{repeat: {every: 1h, steps: [restart: {}, scale: {}]}}"), want: "timeline[0].repeat.steps[1].scale.replicas"},
		{text: step("{repeat: {every: 1h, steps: [measure: true]}}"), want: "steps[0].measure: cannot be repeated"},
		{text: step("{repeat: {every: 1h, steps: [wait: {until: running}]}}"), want: "steps[0].wait.until"},
		{text: step("{repeat: {every: 1h, steps: [expect: {within: 1m, running: 1}]}}"), want: "steps[0].expect.within"},
		{text: step("{repeat: {every: 1h, steps: [apply: [absent.yaml]]}}"), want: "timeline[0].repeat.steps[0].apply[0]: open absent.yaml"},
		{text: step("{repeat: {every: 1s, steps: [restart: {}]}}, {wait: {for: 7d}}"), want: "timeline[0].repeat: it brings the run to about 604803 steps"},
		{text: step("{repeat: {every: 1m, steps: [repeat: {every: 1m, steps: [restart: {}]}]}}, {wait: {for: 1d}}"), want: "more than the limit of 100000"},
		{text: step("{wait: {for: 36500d}}, {wait: {for: 36500d}}, {wait: {for: 36500d}}"), want: "timeline: it lasts longer than the limit"},
		{text: step("{apply: [m.yaml], waves: {count: 99999, every: 36500d}}"), manifest: services, want: "timeline: it lasts longer than the limit"},
		{text: step("{apply: [{apiVersion: batch/v1, kind: Job, metadata: {generateName: a}}]}"), want: "in a repeat, metadata.generateName"},
		{text: step(strings.Repeat("repeat: {every: 1h, steps: [", 4) + "restart: {}" + strings.Repeat("]}", 4)), want: "nested at most 3 deep"},
		{text: v1 + "manifests: [m.yaml]", manifest: webHPA("web", "maxReplicas: 0"), want: "HorizontalPodAutoscaler web: spec.maxReplicas"},
		{text: v1 + "subnets: [" + strings.Repeat("{},", scenario.MaxSubnets+1) + "]", want: "more than the limit of 200"},
	} {
		_, err := parse(tt.text, tt.manifest)
		if err == nil || !strings.HasPrefix(err.Error(), "s.yaml: ") || !strings.Contains(err.Error(), tt.want) {
			t.Errorf("%.100q: got %v, want an error with %q", tt.text, err, tt.want)
		}
	}
}

func TestARunTimeThatNoPodWouldGetIsRefused(t *testing.T) {
	const (
		annotation = "annotations: {dovetail.sh/run-time: 5m}"
		template   = "{template: {metadata: {" + annotation + "}}}"
	)
	for _, tt := range []struct{ object, belongs string }{
		{"kind: Job, metadata: {name: a, " + annotation + "}", "spec.template.metadata.annotations"},
		{"kind: CronJob, metadata: {name: a, " + annotation + "}", "spec.jobTemplate.spec.template.metadata.annotations"},
		{"kind: CronJob, metadata: {name: a}, spec: {jobTemplate: {metadata: {" + annotation + "}}}", "spec.jobTemplate.spec.template.metadata.annotations"},
		{"kind: Job, metadata: {name: a, " + annotation + "}, spec: " + template, ""},
		{"kind: CronJob, metadata: {name: a, " + annotation + "}, spec: {jobTemplate: {spec: " + template + "}}", ""},
	} {
		_, err := parse(header, "{apiVersion: batch/v1, "+tt.object+"}")
		if (err == nil) != (tt.belongs == "") || err != nil && !strings.Contains(err.Error(), "move it to "+tt.belongs) {
			t.Errorf("%s: got %v, want the place %q", tt.object, err, tt.belongs)
		}
	}
}

func TestEveryMistakeIsNamedAtOnce(t *testing.T) {
	_, err := parse("version: 1\npools: {maxVCPUs: -1}\ntimeline: [{price: {zone: us-east-1a}}]", "")
	if err == nil || !strings.Contains(err.Error(), "pools.maxVCPUs") || !strings.Contains(err.Error(), "timeline[0].price.factor") {
		t.Errorf("got %v", err)
	}
}

func TestOversizedFileIsRefusedUnparsed(t *testing.T) {
	name := filepath.Join(t.TempDir(), "huge.yaml")
	must(t, os.WriteFile(name, nil, 0o600))
	must(t, os.Truncate(name, scenario.MaxBytes+1))
	if _, err := scenario.LoadFile(name); err == nil || !strings.Contains(err.Error(), "at most 64 MiB") {
		t.Errorf("got %v", err)
	}
}
