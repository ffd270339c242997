package snapshot_test

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
	karpv1alpha1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1alpha1"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud/catalog"
	"github.com/dovetail-autoscaler/dovetail/internal/cluster/forecast"
	"github.com/dovetail-autoscaler/dovetail/internal/cluster/snapshot"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

func TestOverlayReachesPoolsNodeClaimsAndLaunchSpecs(t *testing.T) {
	var (
		class   awsv1.EC2NodeClass
		pool    karpv1.NodePool
		overlay karpv1alpha1.NodeOverlay
	)
	for object, text := range map[any]string{
		&class:   `{metadata: {name: c}, spec: {amiSelectorTerms: [{alias: al2023@latest}]}}`,
		&pool:    `{metadata: {name: p}, spec: {template: {spec: {nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: c}}}}}`,
		&overlay: `{metadata: {name: o}, spec: {price: "7", capacity: {example.com/dongle: 2}, requirements: [{key: karpenter.sh/nodepool, operator: In, values: [p]}]}}`,
	} {
		if err := yaml.UnmarshalStrict([]byte(text), object); err != nil {
			t.Fatal(err)
		}
	}
	const dongle = corev1.ResourceName("example.com/dongle")
	store, now := snapshot.NewStore(), time.Time{}
	store.SetInventory(&cloud.Inventory{Catalog: catalog.Builtin(), Subnets: forecast.OfflineSubnets()})
	store.SetNodeClass(forecast.Offline(&class))
	store.SetNodePool(&pool)
	store.SetNodeOverlay(&overlay)
	m5 := func() *model.InstanceType { return store.Snapshot(now).Pools[0].Class.Type("m5.large") }

	if notices := store.Snapshot(now).Notices; m5().Overlaid || len(notices) != 1 || !strings.Contains(notices[0].Cause.Message(), "gate NodeOverlay is off") {
		t.Errorf("with the gate off: overlaid = %t, notices = %v", m5().Overlaid, notices)
	}

	store.SetOptions(model.Options{NodeOverlay: true})
	overlaid := m5()
	offering := overlaid.Offerings[0]
	claim := snapshot.NewNodeClaim(&pool, model.Launch{
		Zone: offering.Zone, CapacityType: offering.CapacityType,
		Choices: []model.Choice{{Type: overlaid, Offering: offering}}, Requests: model.Resources{dongle: 1},
	})
	claim.Name = "p-1"
	store.SetNodeClaim(claim)
	if claim.Annotations[karpv1.AnnotationPriceOverlayApplied] != "true" || claim.Annotations[karpv1.AnnotationCapacityOverlayApplied] != "true" {
		t.Errorf("annotations = %v", claim.Annotations)
	}
	if spec, _ := store.LaunchSpec(claim, now); len(spec.Choices) != 1 {
		t.Errorf("a claim that needs the overlay's resource has %d choices, want 1", len(spec.Choices))
	}
	if s := store.Snapshot(now); s.Nodes[0].Price != 7 || s.Nodes[0].Allocatable[dongle] != 2 || len(s.Notices) != 0 {
		t.Errorf("price = %g, allocatable = %v, notices = %v", s.Nodes[0].Price, s.Nodes[0].Allocatable, s.Notices)
	}
	if store.SetInventory(&cloud.Inventory{Catalog: catalog.Builtin(), Subnets: forecast.OfflineSubnets()}); m5() != overlaid {
		t.Error("an inventory with nothing new replaced the forecast")
	}

	store.DeleteNodeOverlay(&overlay)
	if m5().Overlaid || store.Snapshot(now).Nodes[0].Price == 7 {
		t.Error("a deleted overlay still has an effect")
	}
}
