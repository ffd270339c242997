package nodeclass_test

import (
	"context"
	"errors"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/record"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud/fleet"
	"github.com/dovetail-autoscaler/dovetail/internal/cluster/snapshot"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/nodeclass"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/loop"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/memory"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/state"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// An account finds something for every selector.
type account struct {
	cloud.Classes
	cloud.InventoryCache
	dryRun error
	// groupReads counts the reads of security groups.
	groupReads int
	// tried is the last dry run.
	tried cloud.LaunchSpec
}

type class = *awsv1.EC2NodeClass

func (*account) ResolveSubnets(context.Context, class) ([]awsv1.Subnet, error) {
	return []awsv1.Subnet{{ID: "subnet-a", Zone: "us-east-1a"}}, nil
}

func (a *account) ResolveSecurityGroups(context.Context, class) ([]awsv1.SecurityGroup, error) {
	a.groupReads++
	return []awsv1.SecurityGroup{{ID: "sg-nodes"}}, nil
}

func (*account) ResolveImages(context.Context, class) ([]awsv1.AMI, error) {
	return []awsv1.AMI{{ID: "ami-1"}}, nil
}

func (*account) ResolvePlacementGroup(context.Context, class) error   { return nil }
func (*account) EnsureProfile(context.Context, class) (string, error) { return "node", nil }
func (*account) ReportStale(string, []cloud.Staleness)                {}
func (*account) Inventory() *cloud.Inventory {
	return &cloud.Inventory{Cluster: cloud.Cluster{CABundle: "Y2E="}}
}

func (a *account) DryRun(_ context.Context, spec cloud.LaunchSpec) error {
	a.tried = spec
	return a.dryRun
}

func (*account) OnChange(func()) {}

// An idleRunner runs nothing: the tests call the reconciler themselves.
type idleRunner struct{ loop.Runner }

func (idleRunner) Hold() func() { return func() {} }

// A rig reconciles one class in the test's synctest bubble, so its time is virtual.
type rig struct {
	*nodeclass.Reconciler
	t    *testing.T
	kube client.Client
}

func newRig(t *testing.T, a *account) *rig {
	scheme := runtime.NewScheme()
	if err := errors.Join(awsv1.AddToScheme(scheme), karpv1.AddToScheme(scheme)); err != nil {
		t.Fatal(err)
	}
	object := &awsv1.EC2NodeClass{ObjectMeta: metav1.ObjectMeta{Name: "default"}}
	kube := fake.NewClientBuilder().WithScheme(scheme).WithObjects(object).WithStatusSubresource(object).Build()
	log, clk := slog.New(slog.DiscardHandler), clock.RealClock{}
	return &rig{t: t, kube: kube, Reconciler: nodeclass.New(nodeclass.Options{
		Cluster: state.New(idleRunner{}, state.API{Cached: kube, Live: kube, Writer: state.ClientWriter{Client: kube}}, snapshot.NewStore(), a, clk),
		Classes: a, Inventory: a, Memory: memory.NewStore(nil, func(model.Memory) {}, clk, log), Events: &record.FakeRecorder{}, Clock: clk, Log: log,
	})}
}

// reconcile lets time pass first, and returns whether the class is ready afterwards.
func (r *rig) reconcile(after time.Duration) (ready bool, err error) {
	time.Sleep(after)
	ctx, cancel := context.WithTimeout(r.t.Context(), time.Minute)
	defer cancel()
	key, object := client.ObjectKey{Name: "default"}, &awsv1.EC2NodeClass{}
	_, err = r.Reconcile(ctx, key.Name)
	err = errors.Join(err, r.kube.Get(r.t.Context(), key, object))
	return object.IsTrue(awsv1.ConditionReady), err
}

func (r *rig) wantReady(when string, after time.Duration, want bool) {
	r.t.Helper()
	if ready, err := r.reconcile(after); ready != want || err != nil {
		r.t.Errorf("%s: ready is %t, want %t; error: %v", when, ready, want, err)
	}
}

func TestAClassStaysReadyWhileDryRunsGetNoVerdict(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := &account{}
		r := newRig(t, a)
		r.wantReady("at first", 0, true)
		for _, code := range []string{"", "InternalError", "RequestLimitExceeded"} {
			a.dryRun = &cloud.CallError{Action: "ec2:RunInstances", Code: code}
			r.wantReady("after "+a.dryRun.Error(), time.Hour, true)
		}
	})
}

func TestAnUnknownErrorStopsAClassOnlyWhileLaunchesBearItOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const code = "InvalidParameterCombination"
		answer := &cloud.CallError{Action: "ec2:RunInstances", Code: code, Message: "something new"}
		r := newRig(t, &account{dryRun: &cloud.Unusable{Reason: fleet.ReasonLaunchRefused, Code: code, Message: answer.Error()}})
		launchMeets := func(message string) {
			r.Memory.Cool([]model.Cooldown{{Class: "default", InstanceType: "m5.large", Code: code, Message: message, Until: time.Now().Add(time.Minute)}})
		}
		r.wantReady("before any launch", 0, true)
		launchMeets("something else")
		r.wantReady("after another error with that code", time.Second, true)
		launchMeets(answer.Message)
		r.wantReady("after the same error", time.Second, false)
		r.wantReady("once its cool-down has lapsed", 10*time.Minute, false)
		r.wantReady("once no launch has met it for long", model.CooldownRetention, true)
	})
}

func TestSecurityGroupsAreReadAtTheirOwnInterval(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := &account{}
		r := newRig(t, a)
		opts := r.Options
		opts.SecurityGroupRefresh = 10 * time.Minute
		r.Reconciler = nodeclass.New(opts)
		for i, after := range []time.Duration{0, 5 * time.Minute, 7 * time.Minute} {
			if r.wantReady("after "+after.String(), after, true); a.groupReads != max(1, i) {
				t.Errorf("after a further %v, the groups have been read %d times", after, a.groupReads)
			}
		}
	})
}

func TestADryRunHasThePodLimitOfALaunch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// An m5.large has three interfaces, each with nine addresses for pods.
		for reservedENIs, want := range []int64{29, 20} {
			a := &account{}
			r := newRig(t, a)
			r.Forecast.ReservedENIs = reservedENIs
			r.wantReady("at first", 0, true)
			tried := a.tried.Choices[0].Type
			if got := model.Quantity(corev1.ResourcePods, tried.Capacity[corev1.ResourcePods]); got.Value() != want {
				t.Errorf("with %d reserved interfaces, %s is tried with %s pods, want %d", reservedENIs, tried.Name, &got, want)
			}
		}
	})
}
