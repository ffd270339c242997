package crddefaults_test

import (
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
	"github.com/dovetail-autoscaler/dovetail/api/unknown"
	chart "github.com/dovetail-autoscaler/dovetail/charts/dovetail"
	"github.com/dovetail-autoscaler/dovetail/internal/cluster/crddefaults"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sandbox/controlplane"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sandbox/controlplane/controlplanetest"
)

var server = controlplanetest.Server{CRDs: chart.CRDs()}

func TestMain(m *testing.M) { os.Exit(server.Run(m)) }

// laterSpec is a NodePool's spec with a default in each place where a CRD can put one.
const laterSpec = `{type: object, properties: {
 plain: {type: string},
 number: {type: integer, default: 3},
 list: {type: array, items: {type: string}, default: [a]},
 nested: {type: object, default: {}, properties: {mode: {type: string, default: "<A>"}, strict: {type: boolean, default: false}}},
 template: {type: object, x-kubernetes-preserve-unknown-fields: true},
 disruption: {type: object, default: {window: all}, properties: {
  window: {type: string},
  budgets: {type: array, default: [{nodes: 10%, scope: pool}], items: {type: object, properties: {
   nodes: {type: string}, scope: {type: string}, order: {type: string, default: age}}}}}}}}`

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func object(t *testing.T, format string, args ...any) *unstructured.Unstructured {
	o := &unstructured.Unstructured{}
	must(t, yaml.Unmarshal(fmt.Appendf(nil, format, args...), o))
	return o
}

func pool(t *testing.T, name, spec string) *unstructured.Unstructured {
	return object(t, `{apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {name: %s}, spec: {%s}}`, name, spec)
}

// upgrade gives NodePools the [laterSpec], and waits until the pool "old" is served with its defaults.
func upgrade(t *testing.T, kube client.Client) {
	crd := object(t, `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: nodepools.karpenter.sh},
 spec: {versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {spec: %s}}}}]}}`, laterSpec)
	must(t, kube.Patch(t.Context(), crd, client.Merge))
	must(t, wait.ExponentialBackoff(wait.Backoff{Duration: 50 * time.Millisecond, Steps: 1200}, func() (bool, error) {
		var old karpv1.NodePool
		err := kube.Get(t.Context(), client.ObjectKey{Name: "old"}, &old)
		return len(old.Unknown) > 0, err
	}))
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

func TestOrigins(t *testing.T) {
	plane, scheme := server.Get(t), runtime.NewScheme()
	must(t, karpv1.AddToScheme(scheme))
	kube, err := client.New(plane.Config(), client.Options{Scheme: scheme})
	must(t, err)
	must(t, kube.Create(t.Context(), pool(t, "old", `template: {spec: {requirements: [], nodeClassRef: {group: g, kind: K, name: c}}}`)))
	upgrade(t, kube)
	must(t, kube.Create(t.Context(), pool(t, "new", "")))
	must(t, kube.Create(t.Context(), pool(t, "same", "number: 3")))
	must(t, kube.Create(t.Context(), pool(t, "set", `plain: x, number: 4, list: [], nested: {mode: B}, template: {open: 1},
 disruption: {window: night, budgets: [{nodes: "1"}, {nodes: "1", order: price, scope: zone}]}`)))

	clk := clocktesting.NewFakePassiveClock(time.Now())
	reader := func(config *rest.Config) *crddefaults.Reader {
		r, err := crddefaults.NewReader(config, clk, slog.New(slog.DiscardHandler))
		must(t, err)
		return r
	}
	check := func(when string, r *crddefaults.Reader, want string) {
		t.Helper()
		var pools karpv1.NodePoolList
		must(t, kube.List(t.Context(), &pools))
		r.SetOrigins(t.Context(), &pools)
		counts := map[string]map[unknown.Origin]int{}
		for _, p := range pools.Items {
			counts[p.Name] = map[unknown.Origin]int{}
			for _, f := range p.Unknown {
				counts[p.Name][f.Origin]++
			}
		}
		if got := fmt.Sprint(counts); got != want {
			t.Errorf("%s, the origins are\n%s, want\n%s", when, got, want)
		}
	}

	requests, down, config := 0, false, plane.Config()
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(request *http.Request) (*http.Response, error) {
			if requests++; down {
				return nil, os.ErrClosed
			}
			return next.RoundTrip(request)
		})
	})
	const told = "map[new:map[default:6] old:map[default:4] same:map[default:6] set:map[default:1 user:8]]"
	r := reader(config)
	check("with the CRD", r, told)
	first := requests
	if check("asked again", r, told); requests != first {
		t.Errorf("the same fields took %d more requests", requests-first)
	}
	down = true
	clk.SetTime(clk.Now().Add(time.Hour))
	if check("after a failed read", r, told); requests == first {
		t.Error("the CRD is never read again")
	}

	unprivileged, err := plane.ConfigFor(controlplane.ServiceAccount("default", "nobody"))
	must(t, err)
	check("without the right", reader(unprivileged), "map[new:map[:6] old:map[:4] same:map[:6] set:map[:9]]")
}
