package scheduling_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/plantest"
)

func requirement(key string, op corev1.NodeSelectorOperator, values ...string) model.Requirement {
	return model.Requirement{Key: key, Operator: op, Values: values}
}

// withAffinity returns the workload web with a required node affinity.
func withAffinity(terms ...model.NodeTerm) *plantest.WorkloadBuilder {
	return small("web").With(func(s *model.PodSpec) { s.NodeRules = append(s.NodeRules, model.NodeRule{Terms: terms}) })
}

func TestNodeAffinityOperators(t *testing.T) {
	// Nodes have the label tier=2, and no label team.
	labelled := pool("default").With(func(p *model.Pool) { p.Labels["tier"] = "2" })
	for _, tc := range []struct {
		requirement model.Requirement
		fits        bool
	}{
		{requirement("tier", corev1.NodeSelectorOpIn, "1", "2"), true},
		{requirement("tier", corev1.NodeSelectorOpIn, "1", "3"), false},
		{requirement("team", corev1.NodeSelectorOpIn, ""), false},
		{requirement("tier", corev1.NodeSelectorOpNotIn, "1"), true},
		{requirement("tier", corev1.NodeSelectorOpNotIn, "1", "2"), false},
		{requirement("team", corev1.NodeSelectorOpNotIn, "a"), true},
		{requirement("tier", corev1.NodeSelectorOpExists), true},
		{requirement("team", corev1.NodeSelectorOpExists), false},
		{requirement("team", corev1.NodeSelectorOpDoesNotExist), true},
		{requirement("tier", corev1.NodeSelectorOpDoesNotExist), false},
		{requirement("tier", corev1.NodeSelectorOpGt, "1"), true},
		{requirement("tier", corev1.NodeSelectorOpGt, "2"), false},
		{requirement("tier", corev1.NodeSelectorOpLt, "10"), true},
		{requirement("tier", corev1.NodeSelectorOpLt, "2"), false},
		{requirement("team", corev1.NodeSelectorOpLt, "10"), false},
		{requirement(family, corev1.NodeSelectorOpGt, "0"), false},
		{requirement(model.LabelInitialized, corev1.NodeSelectorOpIn, "true"), true},
	} {
		reason := model.LabelConflict
		if tc.fits {
			reason = ""
		}
		run(t, newAndExisting(tc.requirement.String(), labelled, withAffinity(model.NodeTerm{tc.requirement}), reason, tc.requirement.Key))
	}
}

func TestNodeSelectorTerms(t *testing.T) {
	threeTypes := pools(pool("default", "c5.large", "m5.large", "m5.xlarge"))
	m5, r5 := plantest.In(family, "m5"), plantest.In(family, "r5")
	bigger := requirement("karpenter.k8s.aws/instance-cpu", corev1.NodeSelectorOpGt, "2")
	show := []string{instanceType}
	run(t, []testCase{
		{name: "no selector takes the cheapest type", pools: threeTypes, pods: small("web").Pods(1), show: show, want: []string{"new c5.large: web=1"}},
		{name: "a selector narrows the types", pools: threeTypes, pods: small("web").Select(family, "m5").Pods(1), show: show, want: []string{"new m5.large: web=1"}},
		{name: "one term is enough", pools: threeTypes, pods: withAffinity(model.NodeTerm{r5}, model.NodeTerm{m5}, model.NodeTerm{bigger}).Pods(1), show: show, want: []string{"new m5.large: web=1"}},
		{name: "a term needs all its requirements", pools: threeTypes, pods: withAffinity(model.NodeTerm{m5, bigger}).Pods(1), show: show, want: []string{"new m5.xlarge: web=1"}},
		{
			name: "selector and affinity must both hold", pools: threeTypes, pods: withAffinity(model.NodeTerm{bigger}).Select(family, "c5").Pods(1),
			want: []string{pending("web=1", model.LabelConflict, family)},
		},
		{name: "no terms match no node", pods: withAffinity().Pods(1), want: []string{pending("web=1", model.LabelConflict, "")}},
		{
			name: "an existing node that does not match is passed over", nodes: []node{{name: "a", zone: zoneA}},
			pods: small("web").Select(zone, zoneB).Pods(1), show: []string{zone}, want: []string{"new us-east-1b: web=1"},
		},
		{
			name: "a hostname selects an existing node", nodes: []node{{name: "a", zone: zoneA}, {name: "b", zone: zoneA}},
			pods: small("web").Select(hostname, "b").Pods(1), want: []string{"b: web=1"},
		},
		{name: "no new node has a given hostname", pods: small("web").Select(hostname, "b").Pods(1), want: []string{pending("web=1", model.LabelConflict, hostname)}},
		{
			name: "a pool's custom label takes each pod's value", pools: pools(pool("default").In("team", "x", "y")),
			pods: append(small("web").Select("team", "x").Pods(1), small("db").Select("team", "y").Pods(1)...),
			show: []string{"team"}, want: []string{"new x: web=1", "new y: db=1"},
		},
		{
			name: "a pool's custom label takes no other value", pools: pools(pool("default").In("team", "x", "y")),
			pods: small("web").Select("team", "z").Pods(1), want: []string{pending("web=1", model.LabelConflict, "team")},
		},
	})
}

func TestTaints(t *testing.T) {
	const noSchedule, noExecute = corev1.TaintEffectNoSchedule, corev1.TaintEffectNoExecute
	const exists = corev1.TolerationOpExists
	// Nodes have the taint dedicated=db with the effect.
	for _, tc := range []struct {
		name        string
		effect      corev1.TaintEffect
		tolerations []corev1.Toleration
		want        model.Reason
	}{
		{"NoSchedule", noSchedule, nil, model.Untolerated},
		{"NoExecute", noExecute, nil, model.Untolerated},
		{"PreferNoSchedule", corev1.TaintEffectPreferNoSchedule, nil, ""},
		{"equal value", noSchedule, []corev1.Toleration{{Key: "dedicated", Value: "db"}}, ""},
		{"other value", noSchedule, []corev1.Toleration{{Key: "dedicated", Value: "web"}}, model.Untolerated},
		{"any value", noSchedule, []corev1.Toleration{{Key: "dedicated", Operator: exists}}, ""},
		{"other key", noSchedule, []corev1.Toleration{{Key: "gpu", Operator: exists}}, model.Untolerated},
		{"any key", noExecute, []corev1.Toleration{{Operator: exists}}, ""},
		{"equal effect", noExecute, []corev1.Toleration{{Operator: exists, Effect: noExecute}}, ""},
		{"other effect", noExecute, []corev1.Toleration{{Operator: exists, Effect: noSchedule}}, model.Untolerated},
	} {
		withTaint := pool("default").With(func(p *model.Pool) { p.Taints = []corev1.Taint{{Key: "dedicated", Value: "db", Effect: tc.effect}} })
		web := small("web").With(func(s *model.PodSpec) { s.Tolerations = tc.tolerations })
		run(t, newAndExisting(tc.name, withTaint, web, tc.want, "dedicated"))
	}
	run(t, newAndExisting("one of two taints", pool("default").Taint("a").Taint("b"), small("web").Tolerate("a"), model.Untolerated, "b"))
	run(t, []testCase{
		{
			name: "only the tolerating pod takes a tainted node", nodes: []node{{name: "a", zone: zoneA, change: tainted}},
			pods: append(small("web").Pods(1), small("db").Tolerate("dedicated").Pods(1)...), want: []string{"a: db=1", "new: web=1"},
		},
		{
			name:  "startup taints need no toleration",
			pools: pools(pool("default").With(func(p *model.Pool) { p.StartupTaints = []corev1.Taint{{Key: "cni", Effect: noSchedule}} })),
			pods:  small("web").Pods(1), want: []string{"new: web=1"},
		},
	})
}
