package controller_test

import (
	"context"
	"io/fs"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/spf13/pflag"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
	chart "github.com/dovetail-autoscaler/dovetail/charts/dovetail"
	"github.com/dovetail-autoscaler/dovetail/internal/controller"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/options"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sandbox"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sandbox/cluster"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sandbox/controlplane"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/scenario"
)

const patience = 4 * time.Minute

func TestMain(m *testing.M) {
	ctrllog.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
	os.Exit(m.Run())
}

// A rig is a sandbox whose controller runs in the test's own process, under the
// chart's roles, so that every request of it can be seen.
type rig struct {
	*sandbox.Sandbox
	client.Client
	t   *testing.T
	log *os.File
}

func newRig(t *testing.T, scenarioFile string) *rig {
	t.Helper()
	return newRigWithCRDs(t, scenarioFile, chart.CRDs())
}

func newRigWithCRDs(t *testing.T, scenarioFile string, crds fs.FS) *rig {
	t.Helper()
	s, err := scenario.LoadFile(filepath.Join("testdata", scenarioFile))
	must(t, err)
	box, err := sandbox.Start(t.Context(), sandbox.Options{Scenario: s, CRDs: crds})
	must(t, err)
	t.Cleanup(box.Stop)
	for name, value := range box.Environment() {
		t.Setenv(name, value)
	}
	t.Setenv("AWS_CONFIG_FILE", os.DevNull)
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", os.DevNull)

	r := &rig{Sandbox: box, t: t}
	scheme, err := controller.NewScheme()
	must(t, err)
	r.Client, err = client.New(box.Plane.Config(), client.Options{Scheme: scheme})
	must(t, err)
	r.log, err = os.Create(filepath.Join(t.TempDir(), "controller.log"))
	must(t, err)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(r.logged())
		}
		must(t, r.log.Close())
	})
	return r
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// logged returns the controllers' log, less the libraries' chatter.
func (r *rig) logged() string {
	text, err := os.ReadFile(r.log.Name())
	must(r.t, err)
	var kept strings.Builder
	for line := range strings.Lines(string(text)) {
		if !strings.Contains(line, "level=INFO") || !strings.Contains(line, `msg="St`) && !strings.Contains(line, " controller=") {
			kept.WriteString(line)
		}
	}
	return kept.String()
}

// A replica is one run of the controller.
type replica struct {
	metrics *prometheus.Registry
	cancel  context.CancelFunc
	done    chan struct{}
	err     error
}

// taps stand between a replica and the two APIs or the planner. Any may be nil.
type taps struct {
	kube    func(http.RoundTripper) http.RoundTripper
	aws     func(http.Handler) http.Handler
	planner planner.Entrypoints
}

func (r *rig) account() *rest.Config {
	config, err := r.Plane.ConfigFor(controlplane.ServiceAccount(sandbox.Namespace, "dovetail"))
	must(r.t, err)
	return config
}

func (r *rig) start(config *rest.Config, taps taps, args ...string) *replica {
	var o options.Options
	flags := pflag.NewFlagSet("controller", pflag.ContinueOnError)
	o.Bind(flags)
	must(r.t, flags.Parse(append([]string{"--cluster-name", scenario.ClusterName, "--metrics-port=0", "--health-probe-port=0"}, args...)))
	must(r.t, o.Complete(flags, func(string) string { return "" }))

	var aws http.Handler = r.AWS
	if taps.aws != nil {
		aws = taps.aws(aws)
	}
	server := httptest.NewServer(aws)
	r.t.Setenv("AWS_ENDPOINT_URL", server.URL)
	config.Wrap(taps.kube)

	ctx, cancel := context.WithCancel(context.Background())
	p := &replica{metrics: prometheus.NewRegistry(), cancel: cancel, done: make(chan struct{})}
	go func() {
		defer close(p.done)
		defer server.Close()
		defer server.CloseClientConnections()
		defer cancel()
		p.err = controller.Run(ctx, controller.Config{
			Options: &o, REST: config, Version: "test", Registry: p.metrics, Clock: clock.RealClock{}, Log: slog.New(slog.NewTextHandler(r.log, nil)),
			Planner: taps.planner,
		})
	}()
	r.t.Cleanup(p.stop)
	return p
}

func (p *replica) stop() {
	p.cancel()
	<-p.done
}

func (r *rig) await(what string, holds func() bool) {
	r.t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func (r *rig) nodes() []corev1.Node {
	var list corev1.NodeList
	must(r.t, r.Client.List(r.t.Context(), &list))
	return list.Items
}

func (r *rig) claims() []karpv1.NodeClaim {
	var list karpv1.NodeClaimList
	must(r.t, r.Client.List(r.t.Context(), &list))
	return list.Items
}

func (r *rig) pods() []corev1.Pod {
	var list corev1.PodList
	must(r.t, r.Client.List(r.t.Context(), &list, client.InNamespace("default")))
	return list.Items
}

// running counts the workload's pods that are ready and staying.
func (r *rig) running() (n int) {
	for _, pod := range r.pods() {
		if cluster.PodReady(&pod) && pod.DeletionTimestamp == nil {
			n++
		}
	}
	return n
}

func (r *rig) patch(object client.Object, patch string) {
	r.t.Helper()
	must(r.t, r.Patch(r.t.Context(), object, client.RawPatch(types.MergePatchType, []byte(patch))))
}

func (r *rig) scale(replicas int) {
	var web appsv1.Deployment
	web.Namespace, web.Name = "default", "web"
	r.patch(&web, `{"spec":{"replicas":`+strconv.Itoa(replicas)+`}}`)
}

func (r *rig) forbidEvictions() {
	must(r.t, r.Create(r.t.Context(), &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "web"},
		Spec:       policyv1.PodDisruptionBudgetSpec{MaxUnavailable: new(intstr.FromInt32(0)), Selector: &metav1.LabelSelector{}},
	}))
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }
