package doctor

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/frontend/capture/live"
)

// wantFindings takes, for each finding in order, its status, a colon and a part of its message.
func wantFindings(t *testing.T, name string, got findings, want ...string) {
	t.Helper()
	if !slices.EqualFunc(got, want, func(f Finding, want string) bool {
		status, part, _ := strings.Cut(want, ": ")
		return string(f.Status) == status && strings.Contains(f.Message, part)
	}) {
		t.Errorf("%s: got %q, want %q", name, got, want)
	}
}

func TestKubernetesVersions(t *testing.T) {
	for version, want := range map[string]string{
		"v1.28.15-eks-abc": "failed: older than 1.29",
		"v1.29.0":          "ok: is supported",
		"v1.34.3-eks-abc":  "ok: is supported",
		"v1.35.0":          "warning: newer than 1.34",
		"main":             `unknown: version is "main"`,
	} {
		wantFindings(t, version, kubernetesVersion(version), want)
	}
}

func TestKarpenterVersions(t *testing.T) {
	for image, want := range map[string]string{
		"karpenter/controller:0.37.7":             "failed: upgrade it to 1.0",
		"karpenter/controller:1.11.2":             "warning: lacks ec2:DescribeInstanceStatus",
		"karpenter/controller:1.12.0@sha256:1234": "ok: runs Karpenter 1.12.0;",
		"registry:5000/controller:v1.14.1":        "ok: runs Karpenter v1.14.1;",
		"karpenter/controller:1.15.3":             "ok: runs Karpenter 1.15.3;",
		"karpenter/controller:1.16.0":             "warning: has the features of 1.15",
		"karpenter/controller:latest":             "unknown: cannot be told",
		"10.0.0.1:5000/controller":                "unknown: cannot be told",
	} {
		wantFindings(t, image, karpenterVersion("kube-system/karpenter", image), want)
	}
}

func TestAutoscalersThatWouldActAtOnceFail(t *testing.T) {
	type installed = []live.Installation
	karpenter := live.Installation{Namespace: "karpenter", Name: "karpenter", Image: "controller:1.14.0", Running: true}
	dovetail := func(namespace string, running bool, env map[string]string) live.Installation {
		return live.Installation{Namespace: namespace, Name: "dovetail", Image: "dovetail:0.1.0", Running: running, Env: env}
	}
	const runsKarpenter, runsDovetail = "ok: runs Karpenter", "ok: runs Dovetail"
	for _, c := range []struct {
		name      string
		installed installed
		want      []string
	}{
		{"none", nil, []string{"unknown: found no Deployment"}},
		{"one namespace", installed{karpenter, dovetail("karpenter", true, nil)}, []string{runsKarpenter, runsDovetail}},
		{"two namespaces", installed{karpenter, dovetail("other", true, nil)}, []string{runsKarpenter, runsDovetail, "failed: namespaces karpenter, other"}},
		{"one is a shadow", installed{karpenter, dovetail("other", true, map[string]string{"SHADOW": "true"})}, []string{runsKarpenter, runsDovetail}},
		{"one is stopped", installed{karpenter, dovetail("other", false, nil)}, []string{runsKarpenter, "ok: scaled to zero"}},
		{"no lease", installed{dovetail("other", true, map[string]string{"DISABLE_LEADER_ELECTION": "true"})}, []string{runsDovetail, "failed: leader election turned off"}},
	} {
		wantFindings(t, c.name, autoscalers(c.installed), c.want...)
	}
}

func TestCRDs(t *testing.T) {
	type crd = apiextensionsv1.CustomResourceDefinition
	for _, c := range []struct {
		name string
		edit func(*crd)
		want []string
	}{
		{"v1 alone", func(*crd) {}, nil},
		{"v1 is not served", func(d *crd) { d.Spec.Versions[0].Served = false }, []string{"failed: does not serve v1"}},
		{"an old stored version", func(d *crd) { d.Status.StoredVersions = []string{"v1beta1", "v1"} }, []string{"failed: stored as v1beta1, v1"}},
		{"a webhook", func(d *crd) {
			d.Spec.Conversion = &apiextensionsv1.CustomResourceConversion{Strategy: apiextensionsv1.WebhookConverter}
		}, []string{"warning: conversion webhook"}},
	} {
		var d crd
		d.Spec.Versions, d.Status.StoredVersions = []apiextensionsv1.CustomResourceDefinitionVersion{{Name: "v1", Served: true}}, []string{"v1"}
		c.edit(&d)
		wantFindings(t, c.name, definition(&d), c.want...)
	}
}

func TestWhichSubjectsBindAServiceAccount(t *testing.T) {
	in := live.Installation{Namespace: "karpenter", ServiceAccount: "controller"}
	for subject, want := range map[rbacv1.Subject]bool{
		{Kind: "ServiceAccount", Namespace: "karpenter", Name: "controller"}: true,
		{Kind: "ServiceAccount", Namespace: "other", Name: "controller"}:     false,
		{Kind: "ServiceAccount", Namespace: "karpenter", Name: "other"}:      false,
		{Kind: "Group", Name: "system:serviceaccounts:karpenter"}:            true,
		{Kind: "Group", Name: "system:serviceaccounts:other"}:                false,
		{Kind: "Group", Name: "system:authenticated"}:                        true,
		{Kind: "User", Name: "system:serviceaccount:karpenter:controller"}:   true,
		{Kind: "User", Name: "controller"}:                                   false,
	} {
		if got := binds([]rbacv1.Subject{subject}, in); got != want {
			t.Errorf("%+v: got %t", subject, got)
		}
	}
}

func TestASelectorsAnswerIsComparedWithTheStatus(t *testing.T) {
	type ids = []string
	for _, c := range []struct {
		name                 string
		status, found, after ids
		err                  error
		want                 []string
	}{
		{name: "the same in another order", status: ids{"a", "b"}, found: ids{"b", "a"}, after: ids{"b", "a"}},
		{name: "not resolved before", found: ids{"a"}, after: ids{"a"}},
		{name: "changed", status: ids{"a", "b"}, found: ids{"b", "c"}, after: ids{"b", "c"}, want: []string{"warning: new [c], gone [a]"}},
		{name: "nothing matches", status: ids{"a"}, after: ids{"a"}, err: &cloud.Unusable{}, want: []string{"failed: would have no subnets"}},
		{name: "denied", status: ids{"a"}, after: ids{"a"}, err: errors.New("denied"), want: []string{"unknown: cannot be read: denied"}},
	} {
		find := func(context.Context, *awsv1.EC2NodeClass) (ids, error) { return c.found, c.err }
		wantFindings(t, c.name, reselect(t.Context(), &awsv1.EC2NodeClass{}, "subnets", find, &c.status, func(id string) string { return id }), c.want...)
		if !slices.Equal(c.status, c.after) {
			t.Errorf("%s: the status is %q, want %q", c.name, c.status, c.after)
		}
	}
}

func TestAReportPutsTheWorstFirstAndNamesOnlyFailures(t *testing.T) {
	r := Report{Notes: []string{"assumed"}, Checks: []Check{
		newCheck("AWS", findings{{OK, "read"}, {Failed, "denied\x1b[2J"}, {Unknown, "untried"}}),
		newCheck("CNI", findings{{Warning, "unusual"}}),
	}}
	var text strings.Builder
	if err := r.WriteText(&text); err != nil {
		t.Fatal(err)
	}
	const want = "AWS   failed   denied\ufffd[2J\n      unknown  untried\n      ok       read\nCNI   warning  unusual\nNote           assumed\n"
	if text.String() != want || !slices.Equal(r.Failures(), []string{"AWS"}) {
		t.Errorf("got the failures %q and:\n%s", r.Failures(), &text)
	}
}

func TestALaterKarpentersSettingIsNamed(t *testing.T) {
	later := live.Installation{Namespace: "ops", Name: "karpenter", Env: map[string]string{"CLUSTER_NAME": "c", "LATER_THING": "3"}}
	wantFindings(t, "a later setting", unknownSettings([]live.Installation{later}), "warning: ops/karpenter: --later-thing (LATER_THING) is unknown")
}
