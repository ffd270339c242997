package state

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/dovetail-autoscaler/dovetail/internal/cluster/snapshot"
)

func TestAConfigMapThatMayNotBeReadIsNamedAndHoldsNothingUp(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) }))
	t.Cleanup(server.Close)
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = log.Close() })

	awsNode := &appsv1.DaemonSet{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: "aws-node"}}
	source := &corev1.ConfigMapEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: "own-settings"}}
	awsNode.Spec.Template.Spec.Containers = []corev1.Container{{Name: "aws-node", EnvFrom: []corev1.EnvFromSource{{ConfigMapRef: source}}}}
	c, config := &Informers{cluster: &Cluster{store: snapshot.NewStore()}}, &rest.Config{Host: server.URL}
	c.cluster.store.SetDaemonSet(awsNode)
	if err := c.WatchSettings(kubernetes.NewForConfigOrDie(config), dynamic.NewForConfigOrDie(config), "autoscaler", slog.New(slog.NewTextHandler(log, nil))); err != nil {
		t.Fatal(err)
	}
	watches, err := c.startSettingsWatches(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(5 * time.Millisecond) {
		text, _ := os.ReadFile(log.Name())
		done := strings.Contains(string(text), "cannot read ConfigMap kube-system/own-settings") &&
			strings.Contains(string(text), "cannot read ConfigMap autoscaler/dovetail-commitments, so nodes are planned at list prices")
		for _, settled := range watches {
			done = done && settled()
		}
		if done {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("the watches have not settled; the log is %q", text)
		}
	}
}
