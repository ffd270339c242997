package aws_test

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/cluster/snapshot"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/nodeclaim/registration"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/kubelet"
)

const basePool = `{template: {spec: {nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default},
 requirements: [{key: karpenter.k8s.aws/instance-category, operator: In, values: [c, m]}, {key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}]}},
 disruption: {consolidateAfter: 0s, budgets: [{nodes: 100%}]}}`

// newPool lays fields, in YAML, over those of the usual pool.
func newPool(name string, layers ...string) *karpv1.NodePool {
	pool := &karpv1.NodePool{}
	pool.Name = name
	for _, fields := range append([]string{basePool}, layers...) {
		check(yaml.UnmarshalStrict([]byte(fields), &pool.Spec))
	}
	return pool
}

// A poolCase sets one field of a pool, on top of those that it needs, and gives the
// line of [fixture.story] that this brings about.
type poolCase struct{ field, given, yaml, effect string }

func claimed(fields string) string { return "template: {spec: {" + fields + "}}" }

func requiring(fields string) string {
	return claimed("requirements: [{key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}, {" + fields + "}]")
}

const anyFamily = "key: karpenter.k8s.aws/instance-family, operator: Exists"

func budget(fields string) string { return "disruption: {budgets: [{" + fields + "}]}" }

// The story's second half is at one in the morning.
var poolCases = []poolCase{
	{field: "template.metadata.labels", yaml: "template: {metadata: {labels: {team: a}}}", effect: "label team=a"},
	{field: "template.metadata.annotations", yaml: "template: {metadata: {annotations: {owner: b}}}", effect: "annotation owner=b"},
	{field: "template.spec.taints.key", yaml: claimed("taints: [{key: other, effect: NoSchedule}]"), effect: "pending Untolerated"},
	{field: "template.spec.taints.value", yaml: claimed("taints: [{key: team, value: a, effect: NoSchedule}]"), effect: "taint team=a:NoSchedule"},
	{field: "template.spec.taints.effect", yaml: claimed("taints: [{key: team, effect: NoExecute}]"), effect: "taint team:NoExecute"},
	{field: "template.spec.startupTaints.key", yaml: claimed("startupTaints: [{key: cni, effect: NoSchedule}]"), effect: "taint cni:NoSchedule"},
	{field: "template.spec.startupTaints.value", yaml: claimed("startupTaints: [{key: cni, value: a, effect: NoSchedule}]"), effect: "taint cni=a:NoSchedule"},
	{field: "template.spec.startupTaints.effect", yaml: claimed("startupTaints: [{key: cni, effect: NoExecute}]"), effect: "taint cni:NoExecute"},
	{field: "template.spec.requirements.key", yaml: requiring("key: team, operator: In, values: [a]"), effect: "label team=a"},
	{field: "template.spec.requirements.operator", yaml: requiring("key: karpenter.k8s.aws/instance-cpu, operator: Gte, values: ['4']"), effect: "instance m5.xlarge"},
	{field: "template.spec.requirements.values", yaml: requiring("key: karpenter.k8s.aws/instance-family, operator: In, values: [m5d]"), effect: "instance m5d.large"},
	{field: "template.spec.requirements.minValues", given: requiring(anyFamily), yaml: requiring(anyFamily + ", minValues: 3"), effect: "offered m6g.large"},
	{field: "template.spec.nodeClassRef.name", yaml: claimed("nodeClassRef: {name: small}"), effect: "subnet subnet-small"},
	{field: "template.spec.nodeClassRef.kind", yaml: claimed("nodeClassRef: {kind: Other}"), effect: "pending PoolNotReady"},
	{field: "template.spec.nodeClassRef.group", yaml: claimed("nodeClassRef: {group: example.com}"), effect: "pending PoolNotReady"},
	{field: "template.spec.expireAfter", yaml: claimed("expireAfter: 30m"), effect: "removal Expired"},
	{field: "template.spec.terminationGracePeriod", yaml: claimed("terminationGracePeriod: 4h"), effect: "grace 4h0m0s"},
	{field: "disruption.consolidateAfter", yaml: "disruption: {consolidateAfter: 2h}", effect: "removals 0"},
	{field: "disruption.consolidationPolicy", yaml: "disruption: {consolidationPolicy: WhenEmpty}", effect: "removals 1"},
	{field: "disruption.budgets.nodes", yaml: budget("nodes: '0'"), effect: "removals 0"},
	{field: "disruption.budgets.reasons", given: budget("nodes: '0'"), yaml: budget("nodes: '0', reasons: [Underutilized]"), effect: "removal Empty"},
	{field: "disruption.budgets.schedule", given: budget("nodes: '0', schedule: '0 12 * * *', duration: 2h"), yaml: budget("nodes: '0', schedule: '@daily', duration: 2h"), effect: "removals 0"},
	{field: "disruption.budgets.duration", given: budget("nodes: '0', schedule: '@daily', duration: 30m"), yaml: budget("nodes: '0', schedule: '@daily', duration: 2h"), effect: "removals 0"},
	{field: "limits", yaml: "limits: {cpu: 4}", effect: "pending LimitReached"},
	{field: "weight", yaml: "weight: 50", effect: "label karpenter.sh/nodepool=general"},
	{field: "replicas", yaml: "replicas: 5", effect: "launches 5"},
}

func TestEachFieldOfAPoolHasItsEffect(t *testing.T) {
	// Kubernetes itself sets when a taint was added.
	covered := []string{"template.spec.taints.timeAdded", "template.spec.startupTaints.timeAdded"}
	r := newFixture(t)
	for _, c := range poolCases {
		covered = append(covered, c.field)
		story := func(layers ...string) string {
			pools := []*karpv1.NodePool{newPool("general", layers...)}
			if c.field == "weight" {
				pools = append(pools, newPool("rival", "weight: 10"))
			}
			return r.story(pools)
		}
		if got := story(c.given, c.yaml); !strings.Contains(got, "\n"+c.effect+"\n") {
			t.Errorf("%s: want %q among:%s", c.field, c.effect, got)
		}
		if strings.Contains(story(c.given), "\n"+c.effect+"\n") {
			t.Errorf("%s: %q is so without the field too", c.field, c.effect)
		}
	}
	want(t, "fields that have a case", slices.Sorted(slices.Values(covered)), slices.Sorted(slices.Values(leaves(reflect.TypeFor[karpv1.NodePoolSpec](), ""))))
}

// story buys nodes for three pods that need one each. An hour later the first
// node is empty and the others are nearly so. It returns all that was seen.
func (r *fixture) story(pools []*karpv1.NodePool) string {
	r.t.Helper()
	var text strings.Builder
	say := func(format string, args ...any) { fmt.Fprintf(&text, "\n"+format, args...) }
	small := newClass("subnetSelectorTerms: [{id: subnet-small}]")
	small.Name = "small"
	c := r.cluster([]*awsv1.EC2NodeClass{newClass(""), small}, pools)
	var pods []*corev1.Pod
	for i := range 3 {
		pods = append(pods, newPod(fmt.Sprint("server-", i), "1500m", ""))
		pods[i].Spec.Containers[0].Ports = []corev1.ContainerPort{{ContainerPort: 80, HostPort: 80}}
		c.objects.SetPod(pods[i])
	}

	plan := planner.Provision(c.snapshotAfter(0))
	say("launches %d", len(plan.Launches))
	for _, pending := range plan.Unschedulable {
		say("pending %s", pending.Cause.Reason)
	}
	for _, pod := range pods {
		c.objects.DeletePod(pod)
	}
	for i, launch := range plan.Launches {
		claim, instance := c.buy(launch)
		node := c.join(claim, instance, say)
		if i > 0 {
			idler := newPod(fmt.Sprint("idler-", i), "100m", node)
			idler.OwnerReferences[0].Name = "idler" // A last ready pod would not be moved for so little.
			c.objects.SetPod(idler)
		}
		check(r.account.Terminate(instance.ID)) // the next story needs its addresses
	}

	step := planner.Disrupt(c.snapshotAfter(time.Hour))
	removals := slices.Concat(step.Removals, step.Outlook.Removals)
	say("removals %d", len(removals))
	for _, removal := range removals {
		say("removal %s", removal.Cause.Reason)
	}
	return text.String() + "\n"
}

// join boots an instance from its user data, starts its Node, and returns the Node's name.
func (c *cluster) join(claim *karpv1.NodeClaim, instance ec2.Instance, say func(string, ...any)) string {
	say("instance %s\nsubnet %s", instance.Type.Name, instance.Subnet)
	for key, values := range c.lastCall(createFleet).Params {
		if strings.HasSuffix(key, ".InstanceType") {
			say("offered %s", values[0])
		}
	}
	if grace, ok := claim.Spec.TerminationGracePeriod.Value(); ok {
		say("grace %s", grace)
	}
	now := c.clock.Now()
	booted := must(kubelet.Boot(instance, kubelet.Cluster{Name: clusterName, Endpoint: endpoint}))
	node := booted.Object(instance, now)
	registration.Register(node, claim, now)
	for key, value := range node.Labels {
		say("label %s=%s", key, value)
	}
	for key, value := range node.Annotations {
		say("annotation %s=%s", key, value)
	}
	for _, taint := range node.Spec.Taints {
		say("taint %s", taint.ToString())
	}

	node.Status, _ = booted.UpdatedStatus(node.Status, kubelet.Status{Ready: corev1.ConditionTrue}, now)
	node.Labels[karpv1.LabelInitialized] = "true"
	for _, condition := range []string{karpv1.ConditionLaunched, karpv1.ConditionRegistered, karpv1.ConditionInitialized} {
		claim.SetCondition(condition, metav1.ConditionTrue, "", "", now)
	}
	c.objects.SetNodeClaim(claim)
	c.objects.SetNode(node)
	return node.Name
}

func TestAnotherControllersClaimIsLeftOutOfPlans(t *testing.T) {
	for ref, managed := range map[karpv1.NodeClassReference]bool{
		{Group: "karpenter.k8s.aws", Kind: "EC2NodeClass"}: true,
		{Group: "karpenter.k8s.aws", Kind: "NodeClass"}:    true,
		{Group: "eks.amazonaws.com", Kind: "NodeClass"}:    false,
	} {
		store, claim := snapshot.NewStore(), &karpv1.NodeClaim{}
		claim.Name, claim.Spec.NodeClassRef = "claim", ref
		store.SetNodeClaim(claim)
		want(t, ref.Kind+" of "+ref.Group+" is managed", len(store.Snapshot(time.Time{}).Nodes) == 1, managed)
	}
}
