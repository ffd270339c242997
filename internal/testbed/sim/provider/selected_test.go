package provider_test

import (
	"fmt"
	"testing"
	"testing/fstest"
	"time"

	"github.com/dovetail-autoscaler/dovetail/internal/testbed/scenario"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/scenario/account"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sim/eventqueue"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sim/provider"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
)

func TestAScenariosAccountHasWhatItsClassSelects(t *testing.T) {
	const network = "subnetSelectorTerms: [{id: subnet-0a}], securityGroupSelectorTerms: [{id: sg-0a}], "
	const ownImages = "role: r, amiFamily: AL2023, " + network + "amiSelectorTerms: "
	for name, tt := range map[string]struct {
		spec   string
		images int
	}{
		"discovery tags": {`role: KarpenterNodeRole-prod, amiSelectorTerms: [{alias: al2023@latest}],
  subnetSelectorTerms: [{tags: {karpenter.sh/discovery: prod}}], securityGroupSelectorTerms: [{tags: {karpenter.sh/discovery: prod}}]`, 5},
		"patterns": {`instanceProfile: nodes, amiFamily: Bottlerocket, amiSelectorTerms: [{name: "golden-*", owner: "123456789012"}],
  subnetSelectorTerms: [{tags: {Name: "*Private*", tier: "*"}}], securityGroupSelectorTerms: [{name: "eks-?-*"}]`, 2},
		"image IDs":             {ownImages + "[{id: ami-0a}, {id: ami-0b}]", 2},
		"image tags":            {ownImages + "[{tags: {golden: 'true'}}]", 2},
		"one architecture":      {ownImages + "[{name: base-arm64-*}]", 1},
		"a parameter":           {ownImages + "[{ssmParameter: /images/latest}]", 1},
		"a placement group too": {ownImages + "[{id: ami-0a}], placementGroupSelector: {name: racks}", 1},
	} {
		t.Run(name, func(t *testing.T) {
			text := fmt.Appendf(nil, `{version: 1, capacityReservations: [{type: m5.large, zone: eu-west-1a, count: 2, end: 1h}], manifests: [
  {apiVersion: karpenter.k8s.aws/v1, kind: EC2NodeClass, metadata: {name: c}, spec: {capacityReservationSelectorTerms: [{id: cr-1}], %s}}]}`, tt.spec)
			s := must(scenario.Load(fstest.MapFS{"s.yaml": {Data: text}}, "s.yaml"))
			clock := eventqueue.New(time.Date(2026, time.March, 2, 0, 0, 0, 0, time.UTC))
			p := provider.New(provider.Options{Clock: clock, Account: must(account.New(s, ec2.Options{Clock: clock}))})
			p.Start()
			class, ctx := s.NodeClasses()[0], t.Context()
			status := &class.Status
			status.Subnets, status.SecurityGroups = must(p.ResolveSubnets(ctx, class)), must(p.ResolveSecurityGroups(ctx, class))
			status.AMIs, status.InstanceProfile = must(p.ResolveImages(ctx, class)), must(p.EnsureProfile(ctx, class))
			want(t, "zone", status.Subnets[0].Zone+" "+status.Subnets[0].ZoneID, "eu-west-1a euw1-az2")
			want(t, "images", len(status.AMIs), tt.images)
			want(t, "placement group", p.ResolvePlacementGroup(ctx, class), nil)
			want(t, "validation", validate(ctx, p, class), nil)
			want(t, "the reservation's end", must(p.ResolveReservations(ctx, class))[0].EndTime.Sub(clock.Now()), time.Hour)
			want(t, "the reservation's count", p.Inventory().Classes["c"].Reservations["cr-1"], 2)
		})
	}
}
