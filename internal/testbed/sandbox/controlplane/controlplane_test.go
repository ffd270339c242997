package controlplane_test

import (
	"os"
	"strings"
	"testing"
	"testing/fstest"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sandbox/controlplane"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sandbox/controlplane/controlplanetest"
)

const widgetCRD = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Cluster
  names: {kind: Widget, plural: widgets}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
`

var server = controlplanetest.Server{
	CRDs:    fstest.MapFS{"crds/widget.yaml": {Data: []byte(widgetCRD)}},
	Options: controlplane.Options{Audit: true},
}

func TestMain(m *testing.M) { os.Exit(server.Run(m)) }

func TestCRDsAreServed(t *testing.T) {
	client := kubernetes.NewForConfigOrDie(server.Get(t).Config())
	if err := client.RESTClient().Get().AbsPath("/apis/example.com/v1/widgets").Do(t.Context()).Error(); err != nil {
		t.Error(err)
	}
	if err := server.Get(t).InstallCRDs(t.Context(), fstest.MapFS{}); err == nil {
		t.Error("a folder with no CRD was accepted")
	}
}

func TestServiceAccountIsRefusedAndAudited(t *testing.T) {
	plane := server.Get(t)
	path, err := plane.KubeconfigFor(controlplane.ServiceAccount("default", "nobody"))
	if err != nil {
		t.Fatal(err)
	}
	config, err := clientcmd.BuildConfigFromFlags("", path)
	if err != nil {
		t.Fatal(err)
	}
	// The second request is sent after the first one's audit event is written.
	for range 2 {
		_, err = kubernetes.NewForConfigOrDie(config).CoreV1().Nodes().List(t.Context(), metav1.ListOptions{})
		if !apierrors.IsForbidden(err) {
			t.Errorf("listing nodes with no role: got %v, want Forbidden", err)
		}
	}
	log, err := os.ReadFile(plane.AuditLog())
	if err != nil || !strings.Contains(string(log), "system:serviceaccount:default:nobody") {
		t.Errorf("the audit log does not name the user (read error: %v)", err)
	}
}

func TestRestartKeepsObjects(t *testing.T) {
	plane := server.Get(t)
	maps := kubernetes.NewForConfigOrDie(plane.Config()).CoreV1().ConfigMaps("default")
	made, err := maps.Create(t.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{GenerateName: "kept-"}}, metav1.CreateOptions{})
	if err != nil {
		t.Fatal(err)
	}
	if err := plane.RestartAPIServer(t.Context()); err != nil {
		t.Fatal(err)
	}
	if _, err := maps.Get(t.Context(), made.Name, metav1.GetOptions{}); err != nil {
		t.Error(err)
	}
}
