package state

import (
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"

	"github.com/dovetail-autoscaler/dovetail/internal/cluster/snapshot"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/loop"
)

func TestQuotasHoldOnceTheirKindExistsAndMayBeListed(t *testing.T) {
	var installed, allowed, refused atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch discovery := strings.Count(r.URL.Path, "/") == 3; {
		case discovery && installed.Load():
			_, _ = io.WriteString(w, `{"resources": [{"name": "capacityquotas"}]}`)
		case discovery:
			w.WriteHeader(http.StatusNotFound)
		case allowed.Load() && strings.HasSuffix(r.URL.Path, "/capacityquotas") && !r.URL.Query().Has("watch"):
			_, _ = io.WriteString(w, `{"apiVersion": "autoscaling.x-k8s.io/v1beta1", "kind": "CapacityQuotaList", "items": [
				{"apiVersion": "autoscaling.x-k8s.io/v1beta1", "kind": "CapacityQuota", "metadata": {"name": "all"}, "spec": {"limits": {"resources": {"cpu": 8}}}}]}`)
		default:
			refused.CompareAndSwap(false, strings.HasSuffix(r.URL.Path, "/capacityquotas"))
			w.WriteHeader(http.StatusForbidden)
		}
	}))
	t.Cleanup(server.Close)
	log, config := slog.New(slog.DiscardHandler), &rest.Config{Host: server.URL, QPS: -1}
	in := &Informers{cluster: &Cluster{store: snapshot.NewStore()}, supervisor: loop.NewSupervisor(prometheus.NewRegistry(), clock.RealClock{}, log)}
	if err := in.WatchSettings(kubernetes.NewForConfigOrDie(config), dynamic.NewForConfigOrDie(config), "autoscaler", log); err != nil {
		t.Fatal(err)
	}
	watches, err := in.startSettingsWatches(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	await := func(what string, held bool) {
		t.Helper()
		for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(5 * time.Millisecond) {
			done := len(in.cluster.store.Snapshot(time.Now()).Caps()) > 0 == held && refused.Load() == installed.Load()
			for _, settled := range watches {
				done = done && settled()
			}
			if done {
				return
			}
			if time.Now().After(deadline) {
				t.Fatalf("%s: want held to be %v", what, held)
			}
		}
	}
	await("without the CRD", false)
	installed.Store(true)
	await("with the CRD and without the right", false)
	allowed.Store(true)
	await("with both", true)
}
