package commitment

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"strings"
	"time"

	"k8s.io/utils/ptr"

	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud/catalog"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// Resolve returns the file's commitments, and warnings about the entries whose ID the inventory
// lacks or describes otherwise. The inventory may be empty.
func (f *File) Resolve(inventory *cloud.Inventory) (commitments []*model.Commitment, warnings []model.Cause) {
	for _, e := range f.entries {
		actual, whyUnknown := e.find(inventory)
		if actual != nil {
			commitments = append(commitments, e.shareOf(actual, inventory.Catalog))
			if differences := e.differences(actual, inventory.Catalog); len(differences) > 0 {
				warnings = append(warnings, model.Cause{Reason: model.CommitmentDiffers, Subject: e.name, Key: e.id, Detail: strings.Join(differences, "; ")})
			}
			continue
		}
		outcome := "the entry is left out"
		if len(e.missing()) == 0 {
			commitments, outcome = append(commitments, e.asStated(inventory.Catalog)), "its stated fields are used"
		}
		if e.id != "" {
			warnings = append(warnings, model.Cause{Reason: model.CommitmentUnresolved, Subject: e.name, Detail: whyUnknown + "; " + outcome})
		}
	}
	return commitments, warnings
}

// find returns AWS's description of the entry, or else says why there is none.
func (e *entry) find(inventory *cloud.Inventory) (actual *cloud.Commitment, whyUnknown string) {
	actual, unknown := inventory.Commitment(e.id)
	if actual == nil {
		return nil, unknown.String()
	}
	if _, isPlan := planTypes[actual.Kind]; isPlan != e.isPlan {
		return nil, e.id + " belongs in the other list"
	}
	return actual, ""
}

// asStated needs an entry with nothing missing.
func (e *entry) asStated(cat *catalog.Catalog) *model.Commitment {
	if e.isPlan {
		return &model.Commitment{Name: e.name, Kind: e.planType, PerHour: *e.dollars, Amount: *e.dollars, Discount: *e.discount, Family: e.family, Ends: e.ends}
	}
	kind := model.RegionalReservedInstances
	if e.zone != "" {
		kind = model.ZonalReservedInstances
	}
	return e.shareOf(&cloud.Commitment{Kind: kind, PerHour: *e.dollars, InstanceType: e.instanceType, Count: int(*e.count), Zone: e.zone}, cat)
}

// shareOf returns the part of a commitment that the entry claims, which by default is all.
func (e *entry) shareOf(whole *cloud.Commitment, cat *catalog.Catalog) *model.Commitment {
	c := &model.Commitment{Name: e.name, Kind: whole.Kind, Ends: cmp.Or(whole.Ends, e.ends)}
	if e.isPlan {
		c.Amount = min(whole.PerHour, ptr.Deref(e.dollars, whole.PerHour))
		// Nil rates would mean that the plan covers every type.
		c.PerHour, c.Family, c.Rates = c.Amount, whole.Family, map[string]float64{}
		maps.Copy(c.Rates, whole.Rates)
		return c
	}
	c.Amount = min(float64(whole.Count), ptr.Deref(e.count, float64(whole.Count)))
	c.PerHour, c.InstanceType, c.Zone = c.Amount*whole.PerHour, whole.InstanceType, whole.Zone
	c.Rates = reservedRates(whole.InstanceType, whole.Zone, cat)
	return c
}

// tolerance lets users round a price or a discount.
const tolerance = 0.02

// differences describes the stated fields that AWS contradicts.
func (e *entry) differences(actual *cloud.Commitment, cat *catalog.Catalog) []string {
	var found []string
	differs := func(field, stated, atAWS string) {
		if stated != "" && stated != atAWS {
			found = append(found, fmt.Sprintf("%s is %s, and AWS has %s", field, stated, cmp.Or(atAWS, "none")))
		}
	}
	differs("type", planTypes[e.planType], planTypes[actual.Kind])
	differs("family", e.family, actual.Family)
	differs("instanceType", e.instanceType, actual.InstanceType)
	differs("zone", e.zone, actual.Zone)
	if e.count != nil && *e.count > float64(actual.Count) {
		differs("count", fmt.Sprint(int(*e.count)), fmt.Sprint(actual.Count))
	}
	if e.dollars != nil {
		// A plan's figure is a share, and may be lower.
		if over := *e.dollars - actual.PerHour; e.isPlan && over > 0 || !e.isPlan && math.Abs(over) > tolerance*actual.PerHour {
			differs("dollarsPerHour", fmt.Sprintf("%.6g", *e.dollars), fmt.Sprintf("%.6g", actual.PerHour))
		}
	}
	if least, most := discountRange(actual, cat); e.discount != nil && least <= most && (*e.discount < least-tolerance || *e.discount > most+tolerance) {
		differs("discount", fmt.Sprintf("%.4g%%", 100**e.discount), fmt.Sprintf("from %.0f%% to %.0f%%", 100*least, 100*most))
	}
	if !e.ends.IsZero() && !actual.Ends.IsZero() && e.ends.Sub(actual.Ends).Abs() > 24*time.Hour {
		differs("ends", e.ends.Format(time.DateOnly), actual.Ends.UTC().Format(time.DateOnly))
	}
	return found
}

// discountRange returns the least and the most that a plan takes off a list price. If no rate has
// a list price, least is above most.
func discountRange(plan *cloud.Commitment, cat *catalog.Catalog) (least, most float64) {
	least, most = math.Inf(1), math.Inf(-1)
	for name, rate := range plan.Rates {
		if cat != nil && cat.OnDemand[name] > 0 {
			discount := 1 - rate/cat.OnDemand[name]
			least, most = min(least, discount), max(most, discount)
		}
	}
	return least, most
}
