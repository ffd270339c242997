package controller_test

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/client-go/rest"

	"github.com/dovetail-autoscaler/dovetail/internal/controller"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/options"
)

func TestUnusableClusterGivesOneMessage(t *testing.T) {
	for _, tt := range []struct {
		path   string
		status int
		want   string
	}{
		{"/apis/karpenter.", http.StatusNotFound, "does not serve v1 of nodepools.karpenter.sh, nodeclaims.karpenter.sh, ec2nodeclasses.karpenter.k8s.aws; install"},
		{"/api/v1/pods", http.StatusForbidden, "may not list pods; bind its service account"},
		{"/apis/coordination.", http.StatusForbidden, "may not read the lease ops/mine"},
		{"/", http.StatusUnauthorized, "cannot use the Kubernetes API at http://127.0.0.1"},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if strings.HasPrefix(r.URL.Path, tt.path) {
				w.WriteHeader(tt.status)
				return
			}
			w.Header().Set("Content-Type", "application/json")
			_, _ = w.Write([]byte(`{"kind":"PartialObjectMetadataList","apiVersion":"meta.k8s.io/v1"}`))
		}))
		err := controller.Run(t.Context(), controller.Config{
			Options:  &options.Options{KubeClientQPS: 200, KubeClientBurst: 300, LeaderElectionNamespace: "ops", LeaderElectionName: "mine"},
			REST:     &rest.Config{Host: server.URL},
			Registry: prometheus.NewRegistry(), Log: slog.New(slog.DiscardHandler),
		})
		server.Close()
		if err == nil || !strings.Contains(err.Error(), tt.want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("got %v, want one line with %q", err, tt.want)
		}
	}
}
