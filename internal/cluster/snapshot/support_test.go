package snapshot_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
	karpv1alpha1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1alpha1"
	"github.com/dovetail-autoscaler/dovetail/api/unknown"
	"github.com/dovetail-autoscaler/dovetail/internal/cluster/snapshot"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner"
)

// decoded returns an object in which a user has set every unknown field.
func decoded[T any](t *testing.T, fields string) *T {
	t.Helper()
	object := new(T)
	if err := yaml.Unmarshal([]byte("{"+fields+"}"), object); err != nil {
		t.Fatal(err)
	}
	return withOrigin(object, unknown.User)
}

func withOrigin[T any](object T, origin unknown.Origin) T {
	for i := range unknown.Of(object) {
		unknown.Of(object)[i].Origin = origin
	}
	return object
}

func TestWhatEachKindMayDoWithoutAField(t *testing.T) {
	const (
		silent, warned, kept, stopped, unapplied = "0 false false", "1 false false", "1 true false", "1 true true", "1 false true"

		ours    = `metadata: {annotations: {dovetail.sh/subnet: s}}, `
		ignores = `metadata: {annotations: {dovetail.sh/ignore-fields: "spec.weight, spec.disruption.budgets.later"}}, `
		foreign = `nodeClassRef: {group: eks.amazonaws.com, kind: NodeClass}`
	)
	pool, claim, class := decoded[karpv1.NodePool], decoded[karpv1.NodeClaim], decoded[awsv1.EC2NodeClass]
	for _, tc := range []struct {
		object metav1.Object
		want   string
	}{
		{pool(t, `status: {later: 1}`), silent},
		{pool(t, `status: {nodes: many}`), warned},
		{pool(t, `spec: {disruption: {budgets: [{reasons: [Later]}]}}`), kept},
		{pool(t, `spec: {disruption: {budgets: [{duration: 1d}]}}`), kept},
		{pool(t, `spec: {disruptionWindow: 1}`), stopped},
		{pool(t, `spec: {limits: {cpu: half}}`), stopped},
		{pool(t, ignores+`spec: {disruption: {budgets: [{}, {later: 1}]}}`), silent},
		{pool(t, ignores+`spec: {weight: high}`), stopped},
		{pool(t, `spec: {later: 1, template: {spec: {`+foreign+`}}}`), silent},
		{withOrigin(pool(t, `spec: {later: 1}`), unknown.Default), silent},
		{withOrigin(pool(t, `spec: {later: 1}`), ""), warned},
		{withOrigin(pool(t, `spec: {later: 1, weight: high}`), ""), stopped},
		{withOrigin(class(t, `spec: {later: 1}`), unknown.Default), silent},
		{withOrigin(class(t, `spec: {later: 1}`), ""), warned},
		{withOrigin(claim(t, `spec: {later: 1}`), unknown.Default), silent},
		{withOrigin(claim(t, `spec: {later: 1}`), ""), warned},
		{claim(t, `spec: {later: 1}`), unapplied},
		{claim(t, `spec: {later: 1}, status: {providerID: "aws:///z/i-1"}`), warned},
		{claim(t, ours+`spec: {later: 1}`), warned},
		{claim(t, ours+`status: {capacity: 1}`), stopped},
		{claim(t, `spec: {later: 1, `+foreign+`}`), silent},
		{class(t, `status: {subnets: [{later: 1}]}`), silent},
		{class(t, `status: {subnets: [a]}`), stopped},
		{class(t, `spec: {amiSelectorTerms: [{alias: al2027@latest}]}`), stopped},
		{decoded[karpv1alpha1.NodeOverlay](t, `spec: {requirements: [{operator: Later}]}`), unapplied},
	} {
		s := snapshot.SupportOf(tc.object)
		if got := fmt.Sprint(len(s.Notices()), s.KeepsNodes, s.Unusable); got != tc.want {
			t.Errorf("%+v: notices, KeepsNodes and Unusable are %s, want %s", tc.object, got, tc.want)
		}
	}
}

func TestAStaticPoolThatIsNotUnderstoodKeepsItsNodesUntilItIsMended(t *testing.T) {
	const classRef = `nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}`
	store := storeWithPool(t)
	store.SetOptions(model.Options{StaticCapacity: true})
	store.Set(decoded[karpv1.NodeClaim](t, `metadata: {name: c, labels: {karpenter.sh/nodepool: p}}, spec: {`+classRef+`}`))
	for _, tc := range []struct {
		extra    string
		removals int
	}{{"", 1}, {"later: 1", 0}, {"", 1}} {
		store.Set(decoded[karpv1.NodePool](t, `metadata: {name: p}, spec: {replicas: 0, template: {spec: {`+classRef+`}}, `+tc.extra+`}`))
		s := store.Snapshot(time.Time{})
		if plan := planner.Provision(s); len(plan.Removals) != tc.removals || len(s.Notices) != 1-tc.removals {
			t.Errorf("with %q: removals %+v, notices %+v", tc.extra, plan.Removals, s.Notices)
		}
	}
}

func TestAKeptNodeExpiresOnlyOnceAllIsMended(t *testing.T) {
	const classRef = `nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: %s}`
	created := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	store := storeWithPool(t)
	store.Set(decoded[awsv1.EC2NodeClass](t, `metadata: {name: later}, spec: {later: 1}`))
	store.Set(decoded[karpv1.NodeClaim](t, fmt.Sprintf(`metadata: {name: c, creationTimestamp: %q, labels: {karpenter.sh/nodepool: p}},
 spec: {expireAfter: 1h, `+classRef+`}, status: {providerID: "aws:///z/i-1"}`, created.Format(time.RFC3339), "default")))
	for _, tc := range []struct {
		class, extra string
		removals     int
	}{{"default", "", 1}, {"default", "later: 1", 0}, {"default", "", 1}, {"later", "", 0}, {"default", "", 1}, {"default", "disruption: {later: 1}", 0}} {
		store.Set(decoded[karpv1.NodePool](t, fmt.Sprintf(`metadata: {name: p}, spec: {template: {spec: {`+classRef+`}}, %s}`, tc.class, tc.extra)))
		if plan := planner.Disrupt(store.Snapshot(created.Add(2 * time.Hour))); len(plan.Removals) != tc.removals {
			t.Errorf("with the class %s and %q: removals %+v", tc.class, tc.extra, plan.Removals)
		}
	}
}

func TestADumpStopsAPoolOnlyForWhatCannotBeADefault(t *testing.T) {
	for field, want := range map[string]string{
		"later: 1":        "false spec.template.spec.later is an unknown field",
		"expireAfter: {}": "true spec.template.spec.expireAfter has a value that cannot be read",
	} {
		dump := strings.NewReplacer("metadata: {", "metadata: {uid: u, ", "requirements:", field+", requirements:").Replace(generalPool)
		if s := snapshot.SupportOf(read(t, dump)[0]); fmt.Sprint(s.Unusable, " ", s.Problem()) != want {
			t.Errorf("%s: got %+v, want %s", field, s, want)
		}
	}
}
