package crds_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dovetail-autoscaler/dovetail/internal/frontend/manifest"
)

// A rule is some fields, and part of the reason why the API server refuses them.
type rule struct{ fields, refusal string }

const accepted = ""

func checkRules(t *testing.T, base, path string, rules []rule) {
	t.Helper()
	c := connect(t)
	for _, r := range rules {
		r.check(t, c.Create(t.Context(), set(t, object(t, base), path, r.fields), client.DryRunAll))
		if base != buffer && base != claim && !slices.Contains(harmlessOffline, r.fields) {
			r.checkOffline(t, set(t, object(t, base), path, r.fields))
		}
	}
}

func (r rule) check(t *testing.T, err error) {
	t.Helper()
	switch {
	case r.refusal == accepted && err != nil:
		t.Errorf("%.200s: refused: %v", r.fields, err)
	case r.refusal != accepted && (!apierrors.IsInvalid(err) || !strings.Contains(err.Error(), r.refusal)):
		t.Errorf("%.200s: got %v, want a refusal with %q", r.fields, err, r.refusal)
	}
}

// harmlessOffline lists what a plan can be made with although a cluster refuses it.
var harmlessOffline = []string{
	`requirements: null`, `consolidateAfter: 0s, budgets: [{reasons: [Empty, Empty]}]`, `role: null`, `role: ""`,
}

// checkOffline holds the reader of files to the API server's verdict.
func (r rule) checkOffline(t *testing.T, o *unstructured.Unstructured) {
	t.Helper()
	text, err := o.MarshalJSON()
	if err != nil {
		t.Fatal(err)
	}
	var in manifest.Input
	err = in.Add("file", bytes.NewReader(text))
	if complains := err != nil || len(in.Warnings) > 0; complains != (r.refusal != accepted) {
		t.Errorf("%s %.200s: offline got %v and the warnings %q, want the refusal %q", o.GetKind(), r.fields, err, in.Warnings, r.refusal)
	}
}

func list(n int, item string) string { return "[" + strings.Repeat(item+",", n) + "]" }

// nodeRules hold of a claim's spec and of a pool's template alike.
var nodeRules = []rule{
	{`nodeClassRef: null`, "nodeClassRef: Required"},
	{`nodeClassRef: {group: g, kind: k}`, "name: Required"},
	{`nodeClassRef: {group: g, kind: "", name: c}`, "kind: Invalid"},
	{`nodeClassRef: {group: karpenter.k8s.aws/v1, kind: k, name: c}`, "group: Invalid"},
	{`requirements: null`, "requirements: Required"},
	{`requirements: ` + list(100, `{key: a, operator: Exists}`), accepted},
	{`requirements: ` + list(101, `{key: a, operator: Exists}`), "Too many"},
	{`requirements: [{key: "a b", operator: Exists}]`, "key: Invalid"},
	{`requirements: [{key: ` + strings.Repeat("a", 317) + `, operator: Exists}]`, "Too long"},
	{`requirements: [{key: kubernetes.io/hostname, operator: Exists}]`, "restricted"},
	{`requirements: [{key: karpenter.sh/custom, operator: Exists}]`, "restricted"},
	{`requirements: [{key: sub.karpenter.k8s.aws/instance-cpu, operator: Exists}]`, "restricted"},
	{`requirements: [{key: karpenter.sh/capacity-type, operator: Exists}, {key: karpenter.k8s.aws/instance-tenancy, operator: Exists}]`, accepted},
	{`requirements: [{key: node-role.kubernetes.io/gpu, operator: DoesNotExist}]`, accepted},
	{`requirements: [{key: a, operator: Like}]`, "Unsupported"},
	{`requirements: [{key: a, operator: In}]`, "at least one value"},
	{`requirements: [{key: a, operator: NotIn}]`, accepted},
	{`requirements: [{key: a, operator: Gte, values: ["0"]}]`, accepted},
	{`requirements: [{key: a, operator: Gt, values: ["-1"]}]`, "exactly one value"},
	{`requirements: [{key: a, operator: Lt, values: ["1", "2"]}]`, "exactly one value"},
	{`requirements: [{key: a, operator: Lte, values: [many]}]`, "exactly one value"},
	{`requirements: [{key: a, operator: In, values: [b, c], minValues: 2}]`, accepted},
	{`requirements: [{key: a, operator: In, values: [b, c], minValues: 3}]`, "minValues cannot exceed"},
	{`requirements: [{key: a, operator: Exists, minValues: 0}]`, "minValues: Invalid"},
	{`requirements: [{key: a, operator: Exists, minValues: 51}]`, "minValues: Invalid"},
	{`taints: [{key: example.com/a, value: b, effect: PreferNoSchedule}]`, accepted},
	{`taints: [{key: a, effect: Never}]`, "Unsupported"},
	{`taints: [{key: "", effect: NoSchedule}]`, "key: Invalid"},
	{`taints: [{key: a}]`, "effect: Required"},
	{`startupTaints: [{key: a, value: "b c", effect: NoExecute}]`, "value: Invalid"},
	{`expireAfter: Never, terminationGracePeriod: 1h30m`, accepted},
	{`expireAfter: 30d`, "expireAfter: Invalid"},
	{`terminationGracePeriod: Never`, "terminationGracePeriod: Invalid"},
}

func TestNodeClaimRules(t *testing.T) {
	checkRules(t, claim, "spec", nodeRules)
	checkRules(t, claim, "spec", []rule{{`requirements: [{key: karpenter.sh/nodepool, operator: Exists}]`, accepted}})
}

func TestNodePoolRules(t *testing.T) {
	checkRules(t, pool, "spec.template.spec", nodeRules)
	checkRules(t, pool, "spec.template.spec", []rule{{`requirements: [{key: karpenter.sh/nodepool, operator: Exists}]`, "restricted"}})
	checkRules(t, pool, "spec.template.metadata.labels", []rule{
		{`team: a, empty: "", karpenter.sh/capacity-type: spot, node.kubernetes.io/lifecycle: spot`, accepted},
		{`karpenter.sh/nodepool: a`, "restricted"},
		{`kubernetes.io/hostname: a`, "restricted"},
		{`karpenter.k8s.aws/custom: a`, "restricted"},
		{`team: "a b"`, "labels.team: Invalid"},
		{`team: ` + strings.Repeat("a", 64), "Too long"},
	})
	checkRules(t, pool, "spec", []rule{
		{`template: null`, "template: Required"},
		{`weight: 100, limits: {cpu: 1000, memory: 1Ti, nodes: 5}`, accepted},
		{`weight: 0`, "weight: Invalid"},
		{`weight: 101`, "weight: Invalid"},
		{`limits: {cpu: lots}`, "limits.cpu: Invalid"},
		{`replicas: 0, limits: {nodes: 5}`, accepted},
		{`replicas: -1`, "replicas: Invalid"},
		{`replicas: 1, weight: 1`, "cannot have a weight"},
		{`replicas: 1, limits: {nodes: 5, cpu: 8}`, "only nodes"},
		{`disruption: {consolidationPolicy: WhenEmpty}`, accepted},
		{`disruption: {consolidateAfter: soon}`, "consolidateAfter: Invalid"},
		{`disruption: {consolidateAfter: Never, consolidationPolicy: Balanced}`, accepted},
		{`disruption: {consolidateAfter: 0s, consolidationPolicy: WhenUnderutilized}`, "Unsupported"},
	})
	budgets := []rule{
		{`[{nodes: "0"}, {nodes: 100%, reasons: [Empty, Drifted, Unhealthy]}]`, accepted},
		{`[{schedule: "0 9 * * mon-fri", duration: 8h30m0s}, {schedule: "@daily", duration: 10m}]`, accepted},
		{list(51, `{}`), "Too many"},
		{`[{nodes: 101%}]`, "nodes: Invalid"},
		{`[{nodes: "-1"}]`, "nodes: Invalid"},
		{`[{reasons: [Expired]}]`, "Unsupported"},
		{`[{reasons: [Empty, Empty]}]`, "Duplicate"},
		{`[{schedule: "@daily"}]`, "set together"},
		{`[{duration: 1h}]`, "set together"},
		{`[{schedule: "* * *", duration: 1h}]`, "schedule: Invalid"},
		{`[{schedule: "@daily", duration: 30s}]`, "duration: Invalid"},
	}
	for i := range budgets {
		budgets[i].fields = "consolidateAfter: 0s, budgets: " + budgets[i].fields
	}
	checkRules(t, pool, "spec.disruption", budgets)
}

func TestEC2NodeClassSelectorRules(t *testing.T) {
	checkRules(t, class, "spec", []rule{
		{`subnetSelectorTerms: []`, "subnetSelectorTerms: Invalid"},
		{`subnetSelectorTerms: ` + list(31, `{id: subnet-1}`), "Too many"},
		{`subnetSelectorTerms: [{}]`, "needs id or tags"},
		{`subnetSelectorTerms: [{id: net-1}]`, "id: Invalid"},
		{`subnetSelectorTerms: [{tags: {a: ""}}]`, "both a key and a value"},
		{`subnetSelectorTerms: [{id: subnet-1, tags: {a: b}}]`, "cannot be combined"},
		// Karpenter accepts such a term beside a sound one, so clusters hold them.
		{`subnetSelectorTerms: [{id: subnet-1, tags: {a: b}}, {tags: {a: "*"}}]`, accepted},
		{`securityGroupSelectorTerms: null`, "securityGroupSelectorTerms: Required"},
		{`securityGroupSelectorTerms: [{id: sg-1, name: a}]`, "id cannot be combined"},
		{`securityGroupSelectorTerms: [{name: a, tags: {a: b}}]`, "name cannot be combined"},
		{`amiSelectorTerms: [{id: ami-1}]`, "amiFamily is required"},
		{`amiFamily: AL2, amiSelectorTerms: [{id: ami-1}, {name: "eks-*", owner: self}, {ssmParameter: /image}]`, accepted},
		{`amiFamily: AL2, amiSelectorTerms: [{owner: self}]`, "a term needs"},
		{`amiFamily: AL2, amiSelectorTerms: [{id: ami-1, name: a}]`, "id cannot be combined"},
		{`amiSelectorTerms: [{alias: al2@latest, owner: self}]`, "alias cannot be combined"},
		{`amiSelectorTerms: [{alias: al2@latest}, {id: ami-1}]`, "the only term"},
		{`amiSelectorTerms: [{alias: ubuntu@latest}]`, "an alias is"},
		{`amiSelectorTerms: [{alias: al2023}]`, "an alias is"},
		{`amiSelectorTerms: [{alias: windows2022@v1}]`, "must end in @latest"},
		{`amiFamily: AL2`, "the alias's family or Custom"},
		{`amiFamily: AL2023`, accepted},
		{`amiFamily: Custom`, accepted},
		{`amiFamily: Ubuntu`, "Unsupported"},
		{`capacityReservationSelectorTerms: [{id: cr-1}, {tags: {a: b}, ownerID: "123456789012"}, {instanceMatchCriteria: open}]`, accepted},
		{`capacityReservationSelectorTerms: [{ownerID: "123456789012"}]`, "each term needs"},
		{`capacityReservationSelectorTerms: [{id: cr-1, tags: {a: b}}]`, "cannot be combined"},
		{`capacityReservationSelectorTerms: [{tags: {a: b}, ownerID: "1"}]`, "ownerID: Invalid"},
		{`placementGroupSelector: {}`, "exactly one"},
		{`placementGroupSelector: {id: pg-1, name: a}`, "exactly one"},
	})
}

func TestEC2NodeClassInstanceRules(t *testing.T) {
	const primary = `{networkCardIndex: 0, deviceIndex: 0, interfaceType: interface}`
	efa := func(device string) string {
		return `{networkCardIndex: 1, deviceIndex: ` + device + `, interfaceType: efa-only}`
	}
	checkRules(t, class, "spec", []rule{
		{`role: null`, "exactly one of role"},
		{`role: ""`, "role: Invalid"},
		{`instanceProfile: p`, "exactly one of role"},
		{`instanceProfile: p, role: null`, accepted},
		{`tags: {Name: a, karpenter.sh/discovery: b}`, accepted},
		{`tags: {"": a}`, "cannot be empty"},
		{`tags: {kubernetes.io/cluster/prod: owned}`, "restricted"},
		{`tags: {"eks:eks-cluster-name": a}`, "restricted"},
		{`tags: {karpenter.sh/nodeclaim: a}`, "restricted"},
		{`blockDeviceMappings: [{rootVolume: true, ebs: {volumeSize: 59000Gi}}, {ebs: {snapshotID: s, volumeInitializationRate: 100}}]`, accepted},
		{`blockDeviceMappings: [{rootVolume: true}, {rootVolume: true}]`, "only one mapping"},
		{`blockDeviceMappings: [{ebs: {volumeType: gp3}}]`, "volumeSize or snapshotID"},
		{`blockDeviceMappings: [{ebs: {volumeSize: 500Mi}}]`, "volumeSize: Invalid"},
		{`blockDeviceMappings: [{ebs: {volumeSize: 65T}}]`, "volumeSize: Invalid"},
		{`blockDeviceMappings: [{ebs: {volumeSize: 1Gi, volumeType: gp4}}]`, "Unsupported"},
		{`blockDeviceMappings: [{ebs: {volumeSize: 1Gi, volumeInitializationRate: 100}}]`, "needs snapshotID"},
		{`blockDeviceMappings: [{ebs: {snapshotID: s, volumeInitializationRate: 301}}]`, "volumeInitializationRate: Invalid"},
		{`instanceStorePolicy: RAID1`, "Unsupported"},
		{`metadataOptions: {httpPutResponseHopLimit: 65}`, "httpPutResponseHopLimit: Invalid"},
		{`metadataOptions: {httpTokens: never}`, "Unsupported"},
		{`networkInterfaces: [` + primary + `,` + efa("0") + `]`, accepted},
		{`networkInterfaces: [` + efa("0") + `]`, "device 0 of card 0"},
		{`networkInterfaces: ` + list(2, primary), "only once"},
		{`networkInterfaces: [` + primary + `,` + efa("0") + `,` + efa("1") + `]`, "only one efa-only"},
		{`connectionTracking: {}`, "at least one"},
		{`connectionTracking: {udpTimeout: 61}`, "udpTimeout: Invalid"},
		{`cpuOptions: {nestedVirtualization: maybe}`, "Unsupported"},
		{`ipPrefixCount: -1`, "ipPrefixCount: Invalid"},
	})
	checkRules(t, class, "spec", []rule{
		{`enclaveOptions: {enabled: false}`, accepted},
		{`kubelet: 5`, "must be of type object"},
		{`kubelet: {maxPods: "min(110, max_pods)", kubeReserved: {cpu: vcpus * 10}, failSwapOn: false}`, accepted},
	})
}

func TestNodeOverlayRules(t *testing.T) {
	checkRules(t, overlay, "spec", []rule{
		{`price: "0.5", capacity: {example.com/dongle: 2}, weight: 10000`, accepted},
		{`priceAdjustment: -100%, requirements: [{key: karpenter.sh/nodepool, operator: In, values: [a]}]`, accepted},
		{`priceAdjustment: "+.05"`, accepted},
		{`priceAdjustment: 10%`, "priceAdjustment: Invalid"},
		{`priceAdjustment: -101%`, "priceAdjustment: Invalid"},
		{`price: "-1"`, "price: Invalid"},
		{`price: "1", priceAdjustment: "+1"`, "at most one"},
		{`capacity: {cpu: 2}`, "cannot be overlaid"},
		{`weight: 10001`, "weight: Invalid"},
		{`requirements: [{key: a, operator: NotIn}]`, "at least one value"},
		{`requirements: [{key: kubernetes.io/hostname, operator: Exists}]`, "restricted"},
	})
}

func TestCapacityBufferRules(t *testing.T) {
	checkRules(t, buffer, "spec", []rule{
		{`podTemplateRef: {name: a}, replicas: 2`, accepted},
		{`podTemplateRef: {name: a}, limits: {cpu: 8}`, accepted},
		{`scalableRef: {apiGroup: apps, kind: Deployment, name: a}, percentage: 20`, accepted},
		{`podTemplateRef: {name: a}, percentage: 20`, "needs replicas or limits"},
		{`podTemplateRef: {name: a}, scalableRef: {kind: Deployment, name: a}, replicas: 1`, "at most one"},
		{`replicas: -1`, "replicas: Invalid"},
	})
}

func TestEditRules(t *testing.T) {
	c := connect(t)
	for _, tc := range []struct {
		base, before, path string
		after              rule
	}{
		{claim, `expireAfter: 720h`, "spec", rule{`expireAfter: 720h0m0s`, "immutable"}},
		{pool, ``, "spec", rule{`replicas: 1`, "added to or removed"}},
		{pool, `replicas: 1`, "spec", rule{`replicas: null`, "added to or removed"}},
		{pool, `replicas: 1`, "spec", rule{`replicas: 2`, accepted}},
		{pool, ``, "spec.template.spec.nodeClassRef", rule{`kind: Other`, "immutable"}},
		{pool, ``, "spec.template.spec.nodeClassRef", rule{`group: other`, "immutable"}},
		{pool, ``, "spec.template.spec.nodeClassRef", rule{`name: other`, accepted}},
		{class, ``, "spec", rule{`role: null, instanceProfile: p`, accepted}},
	} {
		o := set(t, object(t, tc.base), tc.path, tc.before)
		if err := c.Create(t.Context(), o); err != nil {
			t.Fatal(err)
		}
		tc.after.check(t, c.Update(t.Context(), set(t, o, tc.path, tc.after.fields)))
	}
}

func TestClaimConditionsOfEarlyKarpenterReleasesStayWritable(t *testing.T) {
	c, o := connect(t), object(t, claim)
	if err := c.Create(t.Context(), o); err != nil {
		t.Fatal(err)
	}
	const rest = `status: "True", lastTransitionTime: "2024-08-01T00:00:00Z"`
	set(t, o, "status", `conditions: [{type: Launched, `+rest+`}, {type: Registered, reason: "", `+rest+`}]`)
	if err := c.Status().Update(t.Context(), o); err != nil {
		t.Error(err)
	}
}
