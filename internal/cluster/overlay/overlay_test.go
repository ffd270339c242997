package overlay_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	karpv1alpha1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1alpha1"
	"github.com/dovetail-autoscaler/dovetail/internal/cluster/overlay"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

func newClass() *model.Class {
	class := &model.Class{Name: "shared"}
	for i, name := range []string{"big", "small"} {
		t := &model.InstanceType{
			Name: name, Labels: map[string]string{corev1.LabelInstanceTypeStable: name},
			Capacity: model.Resources{corev1.ResourceMemory: 100}, Allocatable: model.Resources{corev1.ResourceMemory: 90},
		}
		for j, capacityType := range []string{model.OnDemand, model.Spot} {
			t.Offerings = append(t.Offerings, model.Offering{Price: float64(int(8) >> (i + j)), Labels: map[string]string{model.LabelCapacityType: capacityType}})
		}
		class.Types = append(class.Types, t)
	}
	return class
}

func parse(t *testing.T, name, spec string) (*overlay.Overlay, error) {
	t.Helper()
	var o karpv1alpha1.NodeOverlay
	if err := yaml.UnmarshalStrict(fmt.Appendf(nil, "{metadata: {name: %s}, spec: {%s}}", name, spec), &o); err != nil {
		t.Fatal(err)
	}
	return overlay.Parse(&o)
}

// describe lists each type's on-demand price, spot price and allocatable.
func describe(class *model.Class) string {
	if class == nil {
		return "unchanged"
	}
	var parts []string
	for _, t := range class.Types {
		parts = append(parts, fmt.Sprintf("%.3g %.3g %v", t.Offerings[0].Price, t.Offerings[1].Price, t.Allocatable))
	}
	return strings.NewReplacer("map[memory:90]", "-", "map", "").Replace(strings.Join(parts, "; "))
}

func TestApply(t *testing.T) {
	const (
		spot  = `requirements: [{key: karpenter.sh/capacity-type, operator: In, values: [spot]}], `
		big   = `requirements: [{key: beta.kubernetes.io/instance-type, operator: In, values: [big]}], `
		small = `requirements: [{key: node.kubernetes.io/instance-type, operator: NotIn, values: [big]}], `
		team  = `requirements: [{key: team, operator: Exists}], `
	)
	for name, tc := range map[string]struct {
		overlays []string
		// want describes the pool that has a team.
		want, clashes string
	}{
		"a price replaces":                  {overlays: []string{big + `price: "1.5"`}, want: "1.5 1.5 -; 4 2 -"},
		"a share of the price":              {overlays: []string{spot + `priceAdjustment: -25%`}, want: "8 3 -; 4 1.5 -"},
		"an amount":                         {overlays: []string{`priceAdjustment: "+.5"`}, want: "8.5 4.5 -; 4.5 2.5 -"},
		"a price stays above zero":          {overlays: []string{`priceAdjustment: "-5"`}, want: "3 4e-07 -; 4e-07 2e-07 -"},
		"the heaviest alone sets a price":   {overlays: []string{`priceAdjustment: +100%`, big + `priceAdjustment: -50%, weight: 1`}, want: "4 2 -; 8 4 -"},
		"equal weights that do not meet":    {overlays: []string{big + `price: "1"`, small + `price: "2"`}, want: "1 1 -; 2 2 -"},
		"equal weights that meet":           {overlays: []string{big + `price: "1", capacity: {a/b: 1}`, spot + `price: "3"`}, want: "8 3 -; 4 3 -", clashes: "o0"},
		"a clash under a heavier overlay":   {overlays: []string{`price: "1"`, `price: "2"`, `price: "3", weight: 9`}, want: "3 3 -; 3 3 -", clashes: "o0"},
		"resources add up":                  {overlays: []string{big + `capacity: {a/x: 1, a/y: 1}`, big + `capacity: {a/x: 2}, weight: 1`}, want: "8 4 [a/x:2 a/y:1 memory:90]; 4 2 -"},
		"huge pages come out of memory":     {overlays: []string{small + `capacity: {hugepages-2Mi: 40}`}, want: "8 4 -; 4 2 [hugepages-2Mi:40 memory:50]"},
		"a pool's label":                    {overlays: []string{team + `price: "1"`}, want: "1 1 -; 1 1 -"},
		"a label that nothing has":          {overlays: []string{`requirements: [{key: rack, operator: Exists}], price: "1"`}, want: "unchanged"},
		"a price and a resource never meet": {overlays: []string{big + `price: "1"`, big + `capacity: {a/x: 1}`}, want: "1 1 [a/x:1 memory:90]; 4 2 -"},
	} {
		t.Run(name, func(t *testing.T) {
			var overlays []*overlay.Overlay
			for i, spec := range tc.overlays {
				o, err := parse(t, fmt.Sprint("o", i), spec)
				if err != nil {
					t.Fatal(err)
				}
				overlays = append(overlays, o)
			}
			class := newClass()
			pools := []overlay.Pool{{Name: "search", Labels: map[string]string{"team": "search"}, Class: class}, {Name: "other", Class: class}}
			result := overlay.Apply(overlays, pools)
			if got := describe(result.Classes["search"]); got != tc.want {
				t.Errorf("got %q, want %q", got, tc.want)
			}
			var clashes string
			for name := range result.Conflicts {
				clashes += name
			}
			if clashes != tc.clashes {
				t.Errorf("clashes = %v, want %q", result.Conflicts, tc.clashes)
			}
			if strings.HasPrefix(tc.overlays[0], team) && result.Classes["other"] != nil {
				t.Error("a pool without the label was changed")
			}
			if diff := cmp.Diff(newClass(), class); diff != "" {
				t.Errorf("the input was changed:\n%s", diff)
			}
			slices.Reverse(overlays)
			slices.Reverse(pools)
			if diff := cmp.Diff(result, overlay.Apply(overlays, pools)); diff != "" {
				t.Errorf("order changed the result:\n%s", diff)
			}
		})
	}
}

func TestInvalidOverlayIsRefused(t *testing.T) {
	for spec, want := range map[string]string{
		`capacity: {nvidia.com/gpu: 8}`:     "follows from the instance type",
		`capacity: {a/b: -1}`:               "negative",
		`price: "1", priceAdjustment: "+1"`: "both",
		`price: "1000000001"`:               "not a number up to",
	} {
		if _, err := parse(t, "o", spec); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %q", spec, err, want)
		}
	}
}

func applied(t *testing.T, class *model.Class, spec string) *model.InstanceType {
	t.Helper()
	o, err := parse(t, "only", spec)
	if err != nil {
		t.Fatal(err)
	}
	return overlay.Apply([]*overlay.Overlay{o}, []overlay.Pool{{Name: "pool", Class: class}}).Classes["pool"].Types[0]
}

func TestOnlyAStatedPricePutsAnUnpricedOfferingOnSale(t *testing.T) {
	for spec, want := range map[string]string{`price: "3"`: "[3 3]", `price: "0"`: "[8e-07 1e-07]", `priceAdjustment: "+1"`: "[9]", `capacity: {example.com/fpga: 1}`: "[8]"} {
		class := newClass()
		big := class.Types[0]
		big.Offerings, big.Unpriced = big.Offerings[:1], []model.Offering{{Labels: big.Offerings[1].Labels}}
		var prices []float64
		for _, o := range applied(t, class, spec).Offerings {
			prices = append(prices, o.Price)
		}
		if got := fmt.Sprintf("%.3g", prices); got != want {
			t.Errorf("%s: got prices %s, want %s", spec, got, want)
		}
	}
}

func TestHugePagesThatEFASetsAsideComeOffMemoryOnce(t *testing.T) {
	optional, always := newClass(), newClass()
	optional.Types[0].EFAMemory = 30
	always.Types[0].Capacity[model.HugePages2Mi], always.Types[0].Allocatable[corev1.ResourceMemory] = 30, 60
	for name, class := range map[string]*model.Class{"EFA for pods": optional, "EFA in the class": always} {
		if got := applied(t, class, `capacity: {hugepages-2Mi: "20"}`).WithEFA().Allocatable[corev1.ResourceMemory]; got != 60 {
			t.Errorf("%s: %d of memory is left, want 60", name, got)
		}
	}
}
