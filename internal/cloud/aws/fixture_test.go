package aws_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/types"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/yaml"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud/aws"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud/catalog"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud/fleet"
	"github.com/dovetail-autoscaler/dovetail/internal/cluster/forecast"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sandbox/awsemu"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
)

const (
	clusterName = "demo"
	endpoint    = "https://api.demo.example"
	zoneA       = "us-east-1a"
	zoneB       = "us-east-1b"
)

// A fixture is a provider that reaches an emulated account through the real SDK.
// Both run on one clock, which stands still unless the test moves it.
type fixture struct {
	*aws.Provider
	t       *testing.T
	ctx     context.Context
	clock   *clocktesting.FakeClock
	account *ec2.Account
	server  *awsemu.Server
	store   *memoryStore
	options aws.Options
	metrics *prometheus.Registry
	stop    func()
	claims  int
}

// A setup is what a test may change before the fixture starts.
type setup struct {
	account  ec2.Options
	server   awsemu.Options
	provider aws.Options
}

var fewTypes = []string{
	"c5.large", "c6g.large", "g5.xlarge", "inf2.xlarge", "m5.large", "m5.xlarge", "m5d.large", "m6g.large", "m8i.large", "p4d.24xlarge", "t3.small",
}

func smallCatalog() *catalog.Catalog {
	return withTypes(func(name string) bool { return slices.Contains(fewTypes, name) })
}

func withTypes(keep func(name string) bool) *catalog.Catalog {
	c := *catalog.Builtin()
	c.Types = slices.DeleteFunc(slices.Clone(c.Types), func(t catalog.InstanceType) bool { return !keep(t.Name) })
	return &c
}

// newFixture returns a fixture whose inventory is ready.
func newFixture(t *testing.T, changes ...func(*setup)) *fixture {
	t.Helper()
	r := newAccount(t, changes...)
	r.start()
	r.ready()
	return r
}

// newAccount returns a fixture without a provider.
func newAccount(t *testing.T, changes ...func(*setup)) *fixture {
	t.Helper()
	r := &fixture{t: t, ctx: t.Context(), clock: clocktesting.NewFakeClock(time.Date(2026, 7, 1, 0, 0, 0, 0, time.UTC)), store: &memoryStore{}}
	s := setup{
		account:  ec2.Options{Clock: r.clock, Catalog: smallCatalog()},
		server:   awsemu.Options{Cluster: awsemu.Cluster{Name: clusterName, Endpoint: endpoint}, NoThrottling: true},
		provider: providerOptions("v1.32.4"),
	}
	s.provider.Store, s.provider.Clock, s.provider.InterruptionQueue = r.store, r.clock, clusterName
	for _, change := range changes {
		change(&s)
	}
	r.account, r.options = ec2.New(s.account), s.provider
	region, discovery := r.account.Region(), ec2.Tags{"discovery": clusterName}
	must(r.account.AddSubnet(ec2.SubnetSpec{ID: "subnet-a", Zone: region + "a", CIDR: "10.0.0.0/22", Tags: discovery}))
	must(r.account.AddSubnet(ec2.SubnetSpec{ID: "subnet-b", Zone: region + "b", CIDR: "10.0.4.0/22", Tags: discovery}))
	must(r.account.AddSubnet(ec2.SubnetSpec{ID: "subnet-small", Zone: region + "a", CIDR: "10.0.8.0/26", Tags: ec2.Tags{"size": "small"}}))
	r.account.AddSecurityGroup(ec2.SecurityGroup{ID: "sg-nodes", Name: "nodes", Tags: discovery})
	r.account.AddSecurityGroup(ec2.SecurityGroup{ID: "sg-extra", Name: "extra"})
	r.server = awsemu.New(r.account, s.server)
	listener := httptest.NewServer(r.server)
	t.Cleanup(listener.Close)
	useEndpoint(t, listener.URL)
	t.Setenv("AWS_REGION", region)
	return r
}

func providerOptions(version string) aws.Options {
	return aws.Options{
		ClusterName: clusterName, ClusterCABundle: "Y2E=", ReservedCapacity: true,
		Kubernetes: aws.KubernetesFacts{
			Version: func(context.Context) (string, error) { return version, nil },
			DNS:     func(context.Context) (string, error) { return "10.100.0.10", nil },
		},
	}
}

// useEndpoint points the SDK at a local server, and away from any real account.
func useEndpoint(t *testing.T, url string) {
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "") // so that it is put back
			check(os.Unsetenv(name))
		}
	}
	for name, value := range map[string]string{
		"AWS_ENDPOINT_URL": url, "AWS_REGION": "us-east-1", "AWS_ACCESS_KEY_ID": "dummy", "AWS_SECRET_ACCESS_KEY": "dummy",
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
	} {
		t.Setenv(name, value)
	}
}

// start runs a new provider in place of the last, as a restart does.
func (r *fixture) start() {
	if r.stop != nil {
		r.stop()
	}
	r.metrics = prometheus.NewRegistry()
	r.options.Metrics = r.metrics
	provider := must(aws.New(r.ctx, r.options))
	ctx, cancel := context.WithCancel(r.ctx)
	var running sync.WaitGroup
	running.Go(func() { _ = provider.Start(ctx) })
	r.Provider, r.stop = provider, func() { cancel(); running.Wait() }
	r.t.Cleanup(r.stop)
}

func (r *fixture) ready() {
	r.t.Helper()
	r.await("the inventory", 0, func() bool {
		// A connection can break on a busy machine, and the retry waits for the clock.
		if slices.ContainsFunc(r.Inventory().Stale, func(s cloud.Staleness) bool { return strings.HasPrefix(s.Error, "no answer:") }) {
			r.clock.Step(50 * time.Millisecond)
		}
		return r.Inventory().Ready() && r.Inventory().Cluster.Endpoint != ""
	})
}

// await polls for a condition, and moves the clock by step between polls.
func (r *fixture) await(what string, step time.Duration, done func() bool) {
	r.t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.t.Fatalf("waited in vain for %s; stale: %v", what, r.Inventory().Stale)
		}
		if step > 0 {
			r.clock.Step(step)
		}
	}
}

const baseClass = `
metadata: {name: default, uid: class-uid}
spec:
  role: node
  amiSelectorTerms: [{alias: al2023@latest}]
  subnetSelectorTerms: [{tags: {discovery: demo}}]
  securityGroupSelectorTerms: [{tags: {discovery: demo}}]
`

// newClass returns a class whose spec has the given fields in place of the usual ones.
func newClass(fields string) *awsv1.EC2NodeClass {
	var class map[string]map[string]json.RawMessage
	check(yaml.Unmarshal([]byte(baseClass), &class))
	var given map[string]json.RawMessage
	check(yaml.Unmarshal([]byte(fields), &given))
	maps.Copy(class["spec"], given)
	result := &awsv1.EC2NodeClass{}
	check(yaml.UnmarshalStrict(must(json.Marshal(class)), result.Strict()))
	return result
}

// resolve fills in a class's status, as the node class controller does.
func (r *fixture) resolve(class *awsv1.EC2NodeClass) error {
	var errs [6]error
	s := &class.Status
	s.Subnets, errs[0] = r.ResolveSubnets(r.ctx, class)
	s.SecurityGroups, errs[1] = r.ResolveSecurityGroups(r.ctx, class)
	s.AMIs, errs[2] = r.ResolveImages(r.ctx, class)
	s.CapacityReservations, errs[3] = r.ResolveReservations(r.ctx, class)
	s.InstanceProfile, errs[4] = r.EnsureProfile(r.ctx, class)
	errs[5] = r.ResolvePlacementGroup(r.ctx, class)
	return errors.Join(errs[:]...)
}

func (r *fixture) class(fields string) *awsv1.EC2NodeClass {
	r.t.Helper()
	class := newClass(fields)
	if err := r.resolve(class); err != nil {
		r.t.Fatal(err)
	}
	return class
}

// spec asks for the named types in the given order, each in all of the class's zones.
func (r *fixture) spec(class *awsv1.EC2NodeClass, capacityType string, names ...string) cloud.LaunchSpec {
	r.t.Helper()
	r.claims++
	spec := cloud.LaunchSpec{Claim: &karpv1.NodeClaim{}, Class: class, Subnets: map[string]string{}}
	spec.Claim.Name, spec.Claim.UID = fmt.Sprint("general-", r.claims), types.UID(fmt.Sprint("uid-", r.claims))
	spec.Claim.Labels = map[string]string{karpv1.LabelNodePool: "general", awsv1.LabelNodeClass: class.Name}
	for _, subnet := range class.Status.Subnets {
		spec.Subnets[subnet.Zone] = subnet.ID
	}
	options, facts := forecast.DefaultOptions(), r.Inventory().Classes[class.Name]
	options.SpotShare, options.Reservations = 0.4, facts.Reservations
	options.PlacementGroup, options.Partitions = facts.PlacementGroup.ID, facts.PlacementGroup.Partitions
	forecasts := forecast.Class(r.Inventory().Catalog, class, options)
	for _, name := range names {
		t := forecasts.Type(name)
		if t == nil {
			r.t.Fatalf("the class cannot launch %s", name)
		}
		for _, o := range t.Offerings {
			if o.CapacityType == capacityType {
				spec.Choices = append(spec.Choices, model.Choice{Type: t, Offering: o})
			}
		}
	}
	return spec
}

func (r *fixture) try(spec cloud.LaunchSpec) (cloud.Launched, error) {
	request, err := r.Prepare(r.ctx, spec)
	if err != nil {
		return cloud.Launched{}, err
	}
	return r.Launch(r.ctx, request)
}

// launch returns the account's own record of the instance that a launch spec makes.
func (r *fixture) launch(spec cloud.LaunchSpec) ec2.Instance {
	r.t.Helper()
	launched, err := r.try(spec)
	if err != nil {
		r.t.Fatal(err)
	}
	return must(r.account.Instance(launched.Instance.ID))
}

// validate tries dry runs as the node class controller does.
func (r *fixture) validate(ctx context.Context, class *awsv1.EC2NodeClass, pools ...karpv1.NodePool) error {
	return fleet.Validate(r.Inventory(), class, pools, instanceTypes, func(spec cloud.LaunchSpec) error { return r.DryRun(ctx, spec) })
}

func instanceTypes(c *catalog.Catalog, class *awsv1.EC2NodeClass) []*model.InstanceType {
	return forecast.Class(c, class, forecast.DefaultOptions()).Types
}

func (r *fixture) lastCall(action string) awsemu.Call {
	r.t.Helper()
	for _, call := range slices.Backward(r.server.Calls()) {
		if call.Action == action {
			return call
		}
	}
	r.t.Fatalf("%s was never called", action)
	return awsemu.Call{}
}

func (r *fixture) fail(kind awsemu.FaultKind, actions ...string) (endFault func()) {
	return r.server.AddFault(awsemu.Fault{Kind: kind, Actions: actions})
}

type memoryStore struct {
	mu   sync.Mutex
	data []byte
}

func (s *memoryStore) Load(context.Context) ([]byte, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.data, nil
}

func (s *memoryStore) Save(_ context.Context, data []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.data = data
	return nil
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func want[T any](t *testing.T, what string, got, wanted T) {
	t.Helper()
	if diff := cmp.Diff(wanted, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// as returns the error of a type that err holds, or fails the test.
func as[E error](t *testing.T, err error) E {
	t.Helper()
	e, ok := errors.AsType[E](err)
	if !ok {
		t.Fatalf("got error %v, want a %T", err, e)
	}
	return e
}
