package controller_test

import (
	"errors"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
)

func TestALaunchWaitsUntilAnEditedClassIsResolved(t *testing.T) {
	r := newRig(t, "two-pods.yaml")
	var unresolved atomic.Bool
	var refusals, tries atomic.Int32
	r.start(r.account(), taps{kube: func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(request *http.Request) (*http.Response, error) {
			switch path := request.URL.Path; {
			case unresolved.Load() && strings.HasSuffix(path, "/ec2nodeclasses/default/status"):
				refusals.Add(1)
				return nil, errors.New("the status is held back")
			case request.Method == http.MethodGet && strings.HasSuffix(path, "/nodeclaims/third"):
				tries.Add(1) // each try at a launch reads the claim afresh
			}
			return next.RoundTrip(request)
		})
	}}, "--disable-leader-election")
	r.await("both pods run", func() bool { return r.running() == 2 })

	unresolved.Store(true)
	// This edit drifts no node, so nothing else is launched.
	r.patch(&awsv1.EC2NodeClass{ObjectMeta: metav1.ObjectMeta{Name: "default"}}, `{"spec":{"subnetSelectorTerms":[{"tags":{"karpenter.sh/discovery":"*"}}]}}`)
	r.await("the controller has seen the edit", func() bool { return refusals.Load() > 0 })
	claim := &karpv1.NodeClaim{ObjectMeta: metav1.ObjectMeta{Name: "third"}, Spec: r.claims()[0].Spec}
	must(t, r.Create(t.Context(), claim))
	launched := func() bool {
		must(t, r.Get(t.Context(), client.ObjectKeyFromObject(claim), claim))
		return claim.Status.ProviderID != ""
	}
	r.await("the launch has been tried three times", func() bool { return launched() || tries.Load() >= 3 })
	if n := len(r.Account.Instances()); n != 2 {
		t.Fatalf("%d instances run before the class is resolved, want 2", n)
	}

	unresolved.Store(false)
	r.await("the claim is launched", launched)
}
