package scenario_test

import (
	"fmt"
	"strings"
	"testing"
)

func classWithSubnets(terms string) string {
	return "{apiVersion: karpenter.k8s.aws/v1, kind: EC2NodeClass, metadata: {name: c}, spec: {subnetSelectorTerms: " + terms + "}}\n---\n"
}

func poolRequiring(key, operator, values string) string {
	return fmt.Sprintf("{apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {name: p}, spec: {template: {spec: {requirements: [{key: %s, operator: %s, values: [%s]}]}}}}\n---\n", key, operator, values)
}

func TestTheRegionAndSubnetsFollowTheManifests(t *testing.T) {
	const zone, region = "topology.kubernetes.io/zone", "topology.kubernetes.io/region"
	const usual = "subnet-1@a subnet-2@b subnet-3@c"
	discovered := classWithSubnets("[{tags: {karpenter.sh/discovery: bench}}]")
	for name, tt := range map[string]struct{ fields, manifest, region, subnets string }{
		"nothing named":    {"", discovered, "us-east-1", usual},
		"the field":        {"region: ap-south-1", discovered, "ap-south-1", usual},
		"a pool's region":  {"", poolRequiring(region, "In", "eu-west-1"), "eu-west-1", usual},
		"an excluded zone": {"", poolRequiring(zone, "NotIn", "eu-west-1a"), "us-east-1", usual},
		"a zone's ID":      {"", poolRequiring("topology.k8s.aws/zone-id", "In", "apse2-az1"), "ap-southeast-2", usual},
		"several regions":  {"", poolRequiring(region, "In", "eu-west-1, us-east-1"), "us-east-1", usual},
		"a pool edit":      {"pools: {only: {" + zone + ": [eu-west-1b]}}", discovered, "eu-west-1", usual},
		"a fourth zone": {
			"", "{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {nodeSelector: {" + zone + ": us-west-2d}}}", "us-west-2", usual + " subnet-4@d",
		},
		"listed subnets": {"subnets: [{zone: eu-north-1b, cidr: 10.0.0.0/24}]", classWithSubnets("[{id: subnet-0a}]"), "eu-north-1", "subnet-1@b"},
		"other tags":     {"", classWithSubnets("[{tags: {karpenter.sh/discovery: prod}}]"), "us-east-1", usual},
		"IDs in the named zones": {
			"", classWithSubnets("[{id: subnet-0a}, {id: subnet-0b}]") + poolRequiring(zone, "In", "eu-west-1b, eu-west-1c"), "eu-west-1", "subnet-0a@b subnet-0b@c",
		},
		"a patch in a repeat": {
			"timeline: [repeat: {every: 1h, times: 2, steps: [patch: {kind: ec2nc, merge: {spec: {subnetSelectorTerms: [{id: subnet-0a}]}}}]}]", discovered, "us-east-1", usual + " subnet-0a@a",
		},
	} {
		s, err := parse("version: 1\nmanifests: [m.yaml]\n"+tt.fields, tt.manifest)
		must(t, err)
		var subnets []string
		for _, subnet := range s.Subnets {
			subnets = append(subnets, subnet.ID+"@"+strings.TrimPrefix(subnet.Zone, s.Region))
		}
		if got := strings.Join(subnets, " "); s.Region != tt.region || got != tt.subnets {
			t.Errorf("%s: got %s with %s, want %s with %s", name, s.Region, got, tt.region, tt.subnets)
		}
	}
}

func TestABadAccountIsRefusedByField(t *testing.T) {
	const good = "{type: m5.large, zone: us-east-1a, count: 1"
	for text, want := range map[string]string{
		"region: europe": "region: want a region's name",
		"region: eu-west-1\ntimeline: [zoneFailure: {zone: us-east-1a}]":       `"us-east-1a" is not one of ["eu-west-1a"`,
		"capacityReservations: [{type: m5.huge, zone: us-east-1a, count: 1}]":  `capacityReservations[0].type: "m5.huge" is not a known`,
		"capacityReservations: [{type: m5.large, zone: us-east-1e, count: 1}]": "capacityReservations[0].zone",
		"capacityReservations: [{type: m5.large, zone: us-east-1a}]":           "capacityReservations[0].count: must be above 0",
		"capacityReservations: [" + good + ", id: mine}]":                      "capacityReservations[0].id: want an ID",
		"capacityReservations: [" + good + "}, " + good + ", id: cr-1}]":       "is also the ID of capacityReservations[0]",
		"capacityReservations: [" + strings.Repeat("{},", 1001) + "]":          "more than the limit of 1000",
	} {
		if _, err := parse("version: 1\n"+text, ""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80q: got %v, want an error with %q", text, err, want)
		}
	}
}
