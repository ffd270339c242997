package aws_test

import (
	"bytes"
	"compress/gzip"
	"net/netip"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud/aws"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud/catalog"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sandbox/awsemu"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
)

func (r *fixture) stale(source cloud.Source) (cloud.Staleness, bool) {
	all := r.Inventory().Stale
	if i := slices.IndexFunc(all, func(s cloud.Staleness) bool { return s.Source == source }); i >= 0 {
		return all[i], true
	}
	return cloud.Staleness{}, false
}

func (r *fixture) awaitStale(step time.Duration, sources ...cloud.Source) {
	r.t.Helper()
	r.await("sources to go stale", step, func() bool {
		return !slices.ContainsFunc(sources, func(s cloud.Source) bool { _, stale := r.stale(s); return !stale })
	})
}

func TestAWholeRegionIsReadPageByPageAndFitsTheStore(t *testing.T) {
	r := newFixture(t, func(s *setup) { s.account.Catalog = catalog.Builtin() })
	got, builtin := r.Inventory().Catalog, catalog.Builtin()
	want(t, "number of types", len(got.Types), len(builtin.Types))
	for i := range min(len(got.Types), len(builtin.Types)) {
		if !reflect.DeepEqual(got.Types[i], builtin.Types[i]) {
			t.Fatalf("type (-want +got):\n%s", cmp.Diff(builtin.Types[i], got.Types[i]))
		}
	}
	if diff := cmp.Diff(r.account.Price("m5.large", zoneB, ec2.Spot), got.Spot["m5.large"][zoneB], cmpopts.EquateApprox(0, 1e-6)); diff != "" {
		t.Errorf("spot price (-want +got):\n%s", diff)
	}
	want(t, "stale sources", r.Inventory().Stale, nil)
	size := len(must(r.Export()))
	t.Logf("the saved state takes %d bytes", size)
	if size > cloud.MaxStored/4 {
		t.Errorf("the saved state takes %d bytes, which leaves little room for a fleet", size)
	}
}

func TestListPricesComeFromThePricingServiceWhereThereIsOne(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*setup)
		price  float64
		stale  string
	}{
		"reachable":    {change: func(*setup) {}, price: 1.5},
		"isolated VPC": {change: func(s *setup) { s.provider.IsolatedVPC = true }, price: 0.096},
		"GovCloud":     {change: func(s *setup) { s.account.Catalog.Region = "us-gov-west-1" }, price: 0.096},
		"denied":       {change: func(s *setup) { s.server.Policy.Deny = []string{"pricing:*"} }, price: 0.096, stale: "the built-in prices"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newFixture(t, func(s *setup) { s.account.Catalog.OnDemand = map[string]float64{"m5.large": 1.5} }, c.change)
			want(t, "price", r.Inventory().Catalog.OnDemand["m5.large"], c.price)
			stale, _ := r.stale(cloud.SourceOnDemandPrices)
			want(t, "used instead", stale.Instead, c.stale)
			want(t, "disruption is held up", r.Inventory().ClassStale("default"), false)
		})
	}
}

func TestSpotIsBoughtOnEstimatesUntilItsPricesCanBeRead(t *testing.T) {
	r := newAccount(t)
	endFault := r.fail(awsemu.ServerError, "ec2:DescribeSpotPriceHistory")
	r.start()
	r.ready()
	want(t, "disruption is held up", r.Inventory().ClassStale("default"), true)
	want(t, "capacity type", r.launch(r.spec(r.class(""), model.Spot, "m5.large")).CapacityType, model.Spot)

	estimate := r.Inventory().Catalog.Spot["m5.large"][zoneA]
	endFault()
	r.await("real prices", time.Second, func() bool { return r.Inventory().Catalog.Spot["m5.large"][zoneA] != estimate })
}

func TestABadAnswerKeepsTheLastGoodOne(t *testing.T) {
	for _, kind := range []awsemu.FaultKind{awsemu.ServerError, awsemu.BrokenPage, awsemu.EmptyList} {
		t.Run(string(kind), func(t *testing.T) {
			r := newFixture(t)
			endFault := r.fail(kind, "ec2:DescribeInstanceType*", "ec2:DescribeSubnets")
			before := r.Inventory()
			r.awaitStale(time.Hour, cloud.SourceInstanceTypes, cloud.SourceOfferings, cloud.SourceSubnets)
			during := r.Inventory()
			want(t, "types", during.Catalog.Types, before.Catalog.Types)
			want(t, "subnets", len(during.Subnets), len(before.Subnets))
			want(t, "disruption is held up", during.ClassStale("default"), true)
			stale, _ := r.stale(cloud.SourceOfferings)
			want(t, "call and stand-in", []string{stale.Call, stale.Instead}, []string{"ec2:DescribeInstanceTypeOfferings", cloud.LastGood})
			want(t, "metric of when it began", r.staleSince("offerings"), float64(stale.Since.Unix()))

			endFault()
			r.await("recovery", time.Minute, func() bool { return len(r.Inventory().Stale) == 0 })
			want(t, "metric after recovery", r.staleSince("offerings"), 0)
		})
	}
}

func (r *fixture) staleSince(source string) float64 {
	for _, family := range must(r.metrics.Gather()) {
		for _, metric := range family.GetMetric() {
			for _, label := range metric.GetLabel() {
				if family.GetName() == "dovetail_aws_data_stale_since_timestamp_seconds" && label.GetName() == "source" && label.GetValue() == source {
					return metric.GetGauge().GetValue()
				}
			}
		}
	}
	return 0
}

func TestCallsAndTheirTriesAreCounted(t *testing.T) {
	r := newFixture(t)
	r.server.AddFault(awsemu.Fault{Kind: awsemu.ServerError, Actions: []string{"ec2:DescribeSecurityGroups"}, Times: 2})
	must(r.ResolveSecurityGroups(r.ctx, newClass("")))
	got := map[string]float64{}
	for _, family := range must(r.metrics.Gather()) {
		for _, metric := range family.GetMetric() {
			if l := metric.GetLabel(); len(l) == 3 && l[0].GetValue() == "DescribeSecurityGroups" && !strings.HasSuffix(family.GetName(), "_seconds") {
				got[family.GetName()+" "+l[2].GetValue()+" "+l[1].GetValue()] = metric.GetCounter().GetValue() + metric.GetHistogram().GetSampleSum()
			}
		}
	}
	want(t, "series", got, map[string]float64{
		"aws_sdk_go_request_total EC2 200": 1, "aws_sdk_go_request_retry_count EC2 200": 2,
		"aws_sdk_go_request_attempt_total EC2 200": 1, "aws_sdk_go_request_attempt_total EC2 500": 2,
	})
}

func TestAControllerThatStartsDuringAnOutageLaunches(t *testing.T) {
	r := newFixture(t)
	class := r.class("")
	r.await("the state to be saved", time.Second, func() bool { return must(r.store.Load(r.ctx)) != nil })

	r.fail(awsemu.ServerError, "ec2:Describe*", "eks:*", "ssm:*", "iam:*", "pricing:*")
	r.clock.Step(2 * time.Hour)
	r.start()
	r.ready()
	for _, capacityType := range []string{model.OnDemand, model.Spot} {
		want(t, "capacity type", r.launch(r.spec(class, capacityType, "m5.large")).CapacityType, capacityType)
	}
	r.awaitStale(0, cloud.SourceInstanceTypes)
}

func TestWithNothingSavedAnOutageLeavesTheInventoryUnready(t *testing.T) {
	r := newAccount(t)
	r.fail(awsemu.ServerError, "ec2:Describe*")
	r.start()
	r.awaitStale(0, cloud.SourceInstanceTypes)
	stale, _ := r.stale(cloud.SourceInstanceTypes)
	want(t, "ready", r.Inventory().Ready(), false)
	if text := stale.String(); !strings.HasPrefix(text, "ec2:DescribeInstanceTypes has failed since 2026-07-01T00:00:00Z (InternalError") ||
		!strings.HasSuffix(text, "there is no earlier answer to use") {
		t.Errorf("got %q", text)
	}
}

func TestAReadOnlyProviderWritesNothing(t *testing.T) {
	r := newFixture(t, func(s *setup) { s.provider.ReadOnly = true })
	end := r.clock.Now().Add(2 * time.Hour)
	r.await("two hours of reads", 10*time.Minute, func() bool { return r.Inventory().InstancesAt.After(end) })
	want(t, "saved state", must(r.store.Load(r.ctx)), nil)
	want(t, "sweeps", r.server.Counts()["ec2:DescribeLaunchTemplates"], 0)
}

func gzipped(text string) []byte {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	must(w.Write([]byte(text)))
	check(w.Close())
	return packed.Bytes()
}

func TestSavedStateOfVersion1Opens(t *testing.T) {
	r := newAccount(t)
	recorded := string(must(os.ReadFile("testdata/saved-v1.json")))
	p := must(aws.New(r.ctx, r.options))
	for data, problem := range map[string]string{
		string(gzipped(strings.Replace(recorded, `"version": 1`, `"version": 2`, 1))): "has version 2",
		string(gzipped(strings.Replace(recorded, `"demo"`, `"other"`, 1))):            `is of cluster "other"`,
		string(gzipped(recorded)[:200]):                                               "is damaged",
	} {
		if err := p.Restore([]byte(data)); err == nil || !strings.Contains(err.Error(), problem) || p.Inventory().Ready() {
			t.Errorf("got %v, want a refusal that says it %s", err, problem)
		}
	}

	check(p.Restore(gzipped(recorded)))
	got := p.Inventory()
	m5, _ := catalog.Builtin().Type("m5.large")
	expected := *m5
	expected.Zones = []string{zoneA}
	want(t, "types", got.Catalog.Types, []catalog.InstanceType{expected})
	want(t, "prices", []float64{got.Catalog.OnDemand["m5.large"], got.Catalog.Spot["m5.large"][zoneA]}, []float64{0.1, 0.04})
	want(t, "free addresses", got.Subnets[0].Free, 1009)
	want(t, "holdings", got.Instances[0].Allocations, []model.AddressAllocation{{Subnet: "subnet-a", Interfaces: 1, Secondary: 9}})
	want(t, "cluster", got.Cluster, cloud.Cluster{
		Name: clusterName, Endpoint: endpoint, CABundle: "Y2E=", ServiceCIDR: "10.100.0.0/16", DNS: "10.100.0.10", Version: "1.32",
	})
	want(t, "reservations", got.Classes["default"].Reservations, map[string]int{"cr-1": 2})
}

func TestASavedEndpointGivesWayToThatOfEKS(t *testing.T) {
	r := newAccount(t)
	recorded := strings.Replace(string(must(os.ReadFile("testdata/saved-v1.json"))), endpoint, "https://old.demo.example", 1)
	check(r.store.Save(r.ctx, gzipped(recorded)))
	r.start()
	r.await("the endpoint to be read", time.Second, func() bool { return r.Inventory().Cluster.Endpoint == endpoint })
}

func TestSubnetCountsComeWithWhatInstancesHold(t *testing.T) {
	for name, granted := range map[string][]string{"standard policy": nil, "extra reads": {"ec2:DescribeNetworkInterfaces", "ec2:GetSubnetCidrReservations"}} {
		t.Run(name, func(t *testing.T) {
			r := newFixture(t, func(s *setup) { s.server.Policy.Grant = granted })
			instance := r.launch(r.spec(r.class("ipPrefixCount: 2"), model.OnDemand, "m5.large"))
			cidr := must(r.account.Subnet("subnet-a")).CIDR
			if err := r.account.ReservePrefixes("subnet-a", netip.PrefixFrom(netip.MustParsePrefix(cidr).Addr(), 26)); err != nil {
				t.Fatal(err)
			}
			must(r.account.TakeAddresses("subnet-a", 20))
			taken := r.clock.Now()
			r.await("a later read", time.Second, func() bool { return r.Inventory().InstancesAt.After(taken) })

			got, actual := r.Inventory(), must(r.account.Subnet(instance.Subnet))
			want(t, "holdings", got.Instances[0].Allocations, []model.AddressAllocation{{Subnet: "subnet-a", Interfaces: 1, Prefixes: 2}})
			want(t, "the count is older than the instances", got.Subnets[0].ReadAt.Before(got.InstancesAt), false)
			want(t, "stale sources", got.Stale, nil)
			if granted == nil {
				want(t, "free addresses", got.Subnets[0].Free, actual.ReportedFree)
				want(t, "free blocks", got.Subnets[0].FreeBlocks, nil)
			} else {
				want(t, "free addresses", got.Subnets[0].Free, actual.Free)
				want(t, "free blocks", got.Subnets[0].FreeBlocks, &actual.FreeBlocks)
			}
		})
	}
}

func TestWhatIsLeftOfAPrefixReservationIsFree(t *testing.T) {
	for cidr, reservations := range map[string][]string{
		"10.1.0.0/24": {"10.1.0.64/26", "10.1.0.128/25"},
		"10.1.0.0/19": {"10.1.4.0/22", "10.1.8.0/21", "10.1.16.0/20"},
	} {
		r := newFixture(t, func(s *setup) {
			s.server.Policy.Grant = []string{"ec2:DescribeNetworkInterfaces", "ec2:GetSubnetCidrReservations"}
		})
		must(r.account.AddSubnet(ec2.SubnetSpec{ID: "subnet-0", Zone: zoneA, CIDR: cidr, Shared: true}))
		for _, reservation := range reservations {
			check(r.account.ReservePrefixes("subnet-0", netip.MustParsePrefix(reservation)))
		}
		r.launch(r.spec(r.class("{ipPrefixCount: 4, subnetSelectorTerms: [{id: subnet-0}]}"), model.OnDemand, "m5.large"))
		free := func() int {
			r.clock.Step(time.Hour)
			since := r.clock.Now()
			r.await("a later read", time.Second, func() bool { return !r.Inventory().InstancesAt.Before(since) })
			return r.Inventory().Subnets[0].Free
		}
		actual := must(r.account.Subnet("subnet-0"))
		want(t, "EC2's count leaves the reservations out", actual.ReportedFree < actual.Free/2, true)
		want(t, "free addresses of "+cidr, free(), actual.Free)

		must(r.account.TakeAddresses("subnet-0", 5))
		want(t, "free addresses beside another account's interfaces", free(), actual.ReportedFree-5)
	}
}

func TestFreeBlocksAreUnknownOnlyWhileInterfacesAreHidden(t *testing.T) {
	r := newFixture(t, func(s *setup) {
		s.server.Policy.Grant, s.account.FreeCountLag = []string{"ec2:DescribeNetworkInterfaces"}, time.Hour
	})
	must(r.account.AddSubnet(ec2.SubnetSpec{ID: "subnet-0", Zone: zoneA, CIDR: "10.0.12.0/24", Shared: true}))
	class := r.class("{ipPrefixCount: 2, subnetSelectorTerms: [{id: subnet-0}]}")
	known := func(after time.Duration) bool {
		r.clock.Step(after)
		since := r.clock.Now()
		r.RefreshSubnets()
		r.await("a later read", time.Second, func() bool { return r.Inventory().InstancesAt.After(since) })
		return r.Inventory().Subnets[0].FreeBlocks != nil
	}
	r.launch(r.spec(class, model.OnDemand, "m5.large"))
	ending := r.launch(r.spec(class, model.OnDemand, "m5.large"))
	want(t, "known while no other account uses the subnet", known(time.Hour), true)
	check(r.account.Terminate(ending.ID))
	want(t, "known while the count lags behind a termination", known(0), true)

	must(r.account.TakeAddresses("subnet-0", 5))
	want(t, "known beside another account's interfaces", known(time.Hour), false)
	r.launch(r.spec(class, model.OnDemand, "m5.large"))
	want(t, "known while the count lags behind a launch", known(0), false)
	must(r.account.ReleaseAddresses("subnet-0", 5))
	want(t, "known once they have gone", known(time.Hour), true)
}
