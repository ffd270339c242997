package controller_test

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/controller/nodeclaim/openingtaint"
)

func TestPodsThatMustSpreadAreBoundOnTheNodesReservedForThem(t *testing.T) {
	r := newRig(t, "zone-spread.yaml")
	r.scale(0)
	r.await("no pod is left", func() bool { return len(r.pods()) == 0 })
	var refuse atomic.Bool
	r.start(r.account(), taps{kube: func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(request *http.Request) (*http.Response, error) {
			path := request.URL.Path
			if refuse.Load() && request.Method == http.MethodPatch && strings.Contains(path, "/pods/") && !strings.HasSuffix(path, "/status") {
				return nil, errors.New("pods may not be changed")
			}
			return next.RoundTrip(request)
		})
	}}, "--disable-leader-election")
	spread := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "spread"}}
	settled := func() bool {
		return r.running() == 9 && !slices.ContainsFunc(r.nodes(), func(n corev1.Node) bool { return openingtaint.IsSet(&n) })
	}

	r.patch(spread, `{"spec":{"replicas":9}}`)
	r.await("the pods run on open nodes", settled)
	claimOf := map[string]string{}
	for _, claim := range r.claims() {
		claimOf[claim.Status.NodeName] = claim.Name
	}
	for _, pod := range r.pods() {
		if !slices.Contains(pod.Spec.Tolerations, openingtaint.Toleration(claimOf[pod.Spec.NodeName])) {
			t.Errorf("pod %s is on %s, but tolerates %v", pod.Name, claimOf[pod.Spec.NodeName], pod.Spec.Tolerations)
		}
	}

	r.patch(spread, `{"spec":{"replicas":0}}`)
	r.await("the nodes are gone", func() bool { return len(r.claims()) == 0 })
	refuse.Store(true)
	r.patch(spread, `{"spec":{"replicas":9}}`)
	r.await("the pods run although they cannot be changed", settled)
	if !strings.Contains(r.logged(), "may wait for a second launch") {
		t.Error("the log does not say what is lost")
	}
}
