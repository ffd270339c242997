package controller_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/scenario"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
)

func TestLeaksAreCollectedButNotAnotherClustersFleet(t *testing.T) {
	r := newRig(t, "empty.yaml")
	r.Account.AddImage(ec2.Image{ID: "ami-stranger", Arch: "amd64"})
	var last ec2.Instance
	for range 4 {
		var err error
		last, err = r.Account.Launch(ec2.LaunchSpec{Type: "m5.large", Subnet: "subnet-1", Data: ec2.LaunchData{ImageID: "ami-stranger"}, Tags: ec2.Tags{
			awsv1.TagNodePool: "default", awsv1.TagNodeClass: "default",
			"eks:eks-cluster-name": scenario.ClusterName, "kubernetes.io/cluster/" + scenario.ClusterName: "owned",
		}})
		must(t, err)
	}
	r.start(r.account(), taps{}, "--disable-leader-election")
	r.await("the collector declines", func() bool { return strings.Contains(r.logged(), "4 instances tagged for this cluster") })
	if n := len(r.Account.Instances()); n != 4 {
		t.Fatalf("%d of 4 instances are left", n)
	}

	must(t, r.Account.Terminate(last.ID))
	r.await("the other three are taken for leaks", func() bool { return len(r.Account.Instances()) == 0 })
}

func TestAnInstanceThatEndsBeforeJoiningCountsAsAFailedLaunch(t *testing.T) {
	r := newRig(t, "two-pods.yaml")
	r.start(r.account(), taps{}, "--disable-leader-election")
	r.await("a claim is given up on", func() bool {
		for _, instance := range r.Account.Instances() {
			must(t, r.Account.Terminate(instance.ID))
		}
		return strings.Contains(r.logged(), "reason=EndedEarly")
	})
	r.await("both pods run", func() bool { return r.running() == 2 })
}

func TestAnInstanceThatIsSlowToShutDownIsDrained(t *testing.T) {
	r := newRig(t, "two-pods.yaml")
	r.forbidEvictions()
	var shuttingDown atomic.Bool
	r.start(r.account(), taps{aws: func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			if !shuttingDown.Load() {
				next.ServeHTTP(w, request)
				return
			}
			answer := httptest.NewRecorder()
			next.ServeHTTP(answer, request)
			w.WriteHeader(answer.Code)
			_, _ = io.WriteString(w, strings.ReplaceAll(answer.Body.String(), "<name>running</name>", "<name>shutting-down</name>"))
		})
	}}, "--disable-leader-election")
	r.await("both pods run", func() bool { return r.running() == 2 })

	claim := &r.claims()[0]
	shuttingDown.Store(true)
	r.await("the claim is drained or ended", func() bool {
		must(t, r.Get(t.Context(), client.ObjectKeyFromObject(claim), claim))
		return claim.Condition(karpv1.ConditionDrained) != nil || claim.IsTrue(karpv1.ConditionInstanceTerminating)
	})
	if claim.IsTrue(karpv1.ConditionInstanceTerminating) || r.running() != 2 {
		t.Errorf("the PDB was not honoured: %d pods run, and the claim has %+v", r.running(), claim.Status.Conditions)
	}
}
