package doctor

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/dovetail-autoscaler/dovetail/internal/cluster/capacityquota"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/options"
	"github.com/dovetail-autoscaler/dovetail/internal/frontend/capture"
	"github.com/dovetail-autoscaler/dovetail/internal/frontend/capture/live"
	"github.com/dovetail-autoscaler/dovetail/internal/frontend/report"
)

// A quotaCluster says whether the CRD is installed, what the autoscaler may list, and what the user may not.
type quotaCluster struct {
	installed          bool
	granted, forbidden string
}

func (c quotaCluster) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body := `{}`
	switch name := path.Base(r.URL.Path); {
	case name == c.forbidden:
		w.WriteHeader(http.StatusForbidden)
		return
	case name == "clusterroles":
		body = fmt.Sprintf(`{"items":[{"metadata":{"name":"r"},"rules":[{"apiGroups":["*"],"resources":[%q],"verbs":["list"]}]}]}`, c.granted)
	case name == "clusterrolebindings":
		body = `{"items":[{"roleRef":{"apiGroup":"rbac.authorization.k8s.io","kind":"ClusterRole","name":"r"},"subjects":[{"kind":"ServiceAccount","name":"a"}]}]}`
	case !c.installed:
		w.WriteHeader(http.StatusNotFound)
		return
	case name == "v1beta1":
		body = `{"resources":[{"name":"capacityquotas"}]}`
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write([]byte(body))
}

func TestCapacityQuotasThatWouldNotBeHonoured(t *testing.T) {
	const sound, dovetail, karpenter = `limits: {resources: {cpu: 4}}`, "example.com/dovetail:0.1.0", "karpenter/controller:1.15.2"
	readable := quotaCluster{installed: true, granted: "capacityquotas"}
	for name, tc := range map[string]struct {
		cluster           quotaCluster
		image, spec, want string
	}{
		"a sound quota":            {readable, dovetail, sound, "ok: every field"},
		"an invalid selector":      {readable, dovetail, sound + `, selector: {matchExpressions: [{key: a, operator: Near}]}`, "warning: CapacityQuota q is not applied"},
		"a spec of another type":   {readable, dovetail, `limits: many`, "warning: CapacityQuota q is not applied"},
		"the controller's right":   {quotaCluster{installed: true}, dovetail, sound, "failed: service account n/a may not list capacityquotas"},
		"no right, and no CRD":     {quotaCluster{}, dovetail, sound, "ok: every field"},
		"Karpenter needs no right": {quotaCluster{installed: true}, karpenter, sound, "ok: every field"},
		"the user's right":         {quotaCluster{true, "*", "capacityquotas"}, dovetail, sound, "unknown: capacityquotas cannot be listed"},
		"roles cannot be read":     {quotaCluster{true, "*", "clusterroles"}, dovetail, sound, "unknown: whether the controller may list"},
	} {
		t.Run(name, func(t *testing.T) {
			server := httptest.NewServer(tc.cluster)
			defer server.Close()
			var quota unstructured.Unstructured
			if err := yaml.Unmarshal([]byte(`{apiVersion: autoscaling.x-k8s.io/v1beta1, kind: CapacityQuota, metadata: {name: q}, spec: {`+tc.spec+`}}`), &quota); err != nil {
				t.Fatal(err)
			}
			captured := &capture.Capture{Recording: capture.Recording{Settings: capture.DefaultSettings(), Time: time.Now()}}
			captured.Add(capacityquota.Decode(&quota))
			captured.AssumeRest("")
			e := &checker{
				Cluster: Cluster{Capture: captured, Options: &options.Options{}, Installations: []live.Installation{{Namespace: "n", ServiceAccount: "a", Image: tc.image}}},
				kube:    kubernetes.NewForConfigOrDie(&rest.Config{Host: server.URL, QPS: -1}),
			}
			e.REST = &rest.Config{Host: server.URL}
			if got := e.settings(t.Context(), report.Decide(captured)); len(got) != 1 || !strings.HasPrefix(fmt.Sprint(got[0].Status, ": ", got[0].Message), tc.want) {
				t.Errorf("got %+v, want %s", got, tc.want)
			}
		})
	}
}
