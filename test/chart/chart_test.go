// Package chart_test tries the Helm chart with Helm itself and a real API server.
package chart_test

import (
	"bytes"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/yaml"

	chart "github.com/dovetail-autoscaler/dovetail/charts/dovetail"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sandbox/controlplane/controlplanetest"
)

const (
	chartDir   = "../../charts/dovetail"
	everyValue = "--values=testdata/every-value.yaml"
	named      = "--set=settings.clusterName=demo"
)

var server = controlplanetest.Server{CRDs: os.DirFS("testdata/operator")}

func TestMain(m *testing.M) { os.Exit(server.Run(m)) }

// tryHelm returns Helm's standard output and standard error. It gives Helm a
// home of its own, so the user's cluster and plugins stay out of reach.
func tryHelm(t *testing.T, args ...string) (stdout, stderr string, err error) {
	t.Helper()
	var out, errs bytes.Buffer
	cmd := exec.CommandContext(t.Context(), "helm", args...)
	cmd.Env, cmd.Stdout, cmd.Stderr = []string{"HOME=" + t.TempDir()}, &out, &errs
	if cmd.Err != nil {
		t.Fatalf("%v; make test installs it", cmd.Err)
	}
	err = cmd.Run()
	return out.String(), errs.String(), err
}

func helm(t *testing.T, args ...string) string {
	t.Helper()
	stdout, stderr, err := tryHelm(t, args...)
	if err != nil {
		t.Fatalf("helm %s: %v\n%s%s", strings.Join(args, " "), err, stdout, stderr)
	}
	return stdout
}

func renderPod(t *testing.T, values ...string) corev1.PodTemplateSpec {
	t.Helper()
	text := helm(t, append([]string{"template", "dovetail", chartDir, "--show-only=templates/deployment.yaml"}, values...)...)
	var deployment appsv1.Deployment
	if err := yaml.UnmarshalStrict([]byte(text), &deployment); err != nil {
		t.Fatalf("%v in\n%s", err, text)
	}
	return deployment.Spec.Template
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestLintPasses(t *testing.T) {
	helm(t, "lint", "--strict", chartDir, named)
	helm(t, "lint", "--strict", chartDir, everyValue)
}

func TestInstallUpgradeAndUninstall(t *testing.T) {
	const namespace = "autoscaler"
	ctx, plane := t.Context(), server.Get(t)
	kube := kubernetes.NewForConfigOrDie(plane.Config())
	restricted := map[string]string{"pod-security.kubernetes.io/enforce": "restricted"}
	must(kube.CoreV1().Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace, Labels: restricted}}, metav1.CreateOptions{}))
	release := func(verb string, args ...string) {
		t.Helper()
		helm(t, append([]string{verb, "dovetail", "--kubeconfig", plane.Kubeconfig(), "--namespace", namespace}, args...)...)
	}

	release("install", chartDir, named)
	template := must(kube.AppsV1().Deployments(namespace).Get(ctx, "dovetail", metav1.GetOptions{})).Spec.Template
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "controller"}, Spec: template.Spec}
	if _, err := kube.CoreV1().Pods(namespace).Create(ctx, pod, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}); err != nil {
		t.Errorf("the restricted Pod Security Standard refuses the controller: %v", err)
	}
	budget := must(kube.PolicyV1().PodDisruptionBudgets(namespace).Get(ctx, "dovetail", metav1.GetOptions{}))
	if diff := cmp.Diff(template.Labels, budget.Spec.Selector.MatchLabels); diff != "" {
		t.Errorf("(-pod +budget):\n%s", diff)
	}
	account := []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: namespace, Name: template.Spec.ServiceAccountName}}
	for _, role := range chart.Roles(namespace) {
		rules, subjects := installed(t, kube, role.Namespace, "dovetail"+role.Suffix)
		if diff := cmp.Diff(role.Rules, rules) + cmp.Diff(account, subjects); diff != "" {
			t.Errorf("the sandbox and Helm grant different rights (-sandbox +Helm):\n%s", diff)
		}
	}

	release("upgrade", chartDir, everyValue)
	for _, resource := range []string{"servicemonitors", "prometheusrules"} {
		must(kube.RESTClient().Get().AbsPath("/apis/monitoring.coreos.com/v1/namespaces", namespace, resource, "dovetail").DoRaw(ctx))
	}

	// Removing the CRDs would delete every NodeClaim, and so every node.
	release("uninstall")
	must(kube.RESTClient().Get().AbsPath("/apis/karpenter.sh/v1/nodeclaims").DoRaw(ctx))
}

func installed(t *testing.T, kube kubernetes.Interface, namespace, name string) ([]rbacv1.PolicyRule, []rbacv1.Subject) {
	t.Helper()
	ctx, rbac, get := t.Context(), kube.RbacV1(), metav1.GetOptions{}
	if namespace == "" {
		binding := must(rbac.ClusterRoleBindings().Get(ctx, name, get))
		return must(rbac.ClusterRoles().Get(ctx, binding.RoleRef.Name, get)).Rules, binding.Subjects
	}
	binding := must(rbac.RoleBindings(namespace).Get(ctx, name, get))
	return must(rbac.Roles(namespace).Get(ctx, binding.RoleRef.Name, get)).Rules, binding.Subjects
}

func TestMistakenValuesAreNamed(t *testing.T) {
	for values, want := range map[string]string{
		"settings.clusterName=":                              "settings.clusterName is required",
		"commitments=none":                                   "commitments must hold the fields",
		"settings.interuptionQueue=q":                        "settings.interuptionQueue is not a setting",
		"controller.image.repository=r/karpenter/controller": "names Karpenter's image",

		"settings.enableDRA=true,settings.ignoreDRARequests=true":                        "decides settings.ignoreDRARequests",
		"settings.enableDRA=true,settings.awsFeatureGates.draEFA=false":                  "decides settings.awsFeatureGates.draEFA",
		"settings.legacyNodeRepair=true,settings.featureGates.terminateFirstRepair=true": "turn one of the two off",
		"settings.laterThing=3":                    "leave it out with --set settings.laterThing=null",
		"settings.awsFeatureGates.laterGate=maybe": "settings.awsFeatureGates.laterGate must be true or false",
	} {
		if _, stderr, err := tryHelm(t, "template", chartDir, named, "--set", values); err == nil || !strings.Contains(stderr, want) {
			t.Errorf("--set %s: got %v and %q, want a failure with %q", values, err, stderr, want)
		}
	}
}
