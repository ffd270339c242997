package awsemu

import (
	"slices"
	"strconv"
	"time"

	"github.com/dovetail-autoscaler/dovetail/internal/cloud/catalog"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
)

const offeringClass = "standard"

func (s *Server) describeReservedInstances(req *request) (string, error) {
	type purchase = ec2.ReservedInstances
	class, payment := req.params.text("OfferingClass"), req.params.text("OfferingType")
	purchases := slices.DeleteFunc(s.account.ReservedInstances(), func(r purchase) bool {
		return class != "" && class != offeringClass || payment != "" && payment != paymentOption(r.Term)
	})
	id := func(r purchase) string { return r.ID }
	scope := func(r purchase) string { return either(r.Zone == "", "Region", "Availability Zone") }
	duration := func(r purchase) string { return strconv.Itoa(int(r.Length() / time.Second)) }
	return listing[purchase]{
		name: "reservedInstancesSet", key: id, idParam: "ReservedInstancesId", notFound: "InvalidReservedInstancesId", neverPages: true,
		tags: func(purchase) ec2.Tags { return nil },
		fields: map[string]func(purchase) string{
			"reserved-instances-id": id, "scope": scope, "duration": duration,
			"state":                func(r purchase) string { return r.StateAt(req.Time) },
			"instance-type":        func(r purchase) string { return r.Type },
			"availability-zone":    func(r purchase) string { return r.Zone },
			"availability-zone-id": func(r purchase) string { return ec2.ZoneID(r.Zone) },
			"product-description":  func(r purchase) string { return r.Platform },
		},
		render: func(r purchase) string {
			// Prices are those of one instance. The hourly one is a recurring charge, not the usage price.
			upfront, hourly := payments(r.DollarsPerHour, r.Term)
			return text("reservedInstancesId", r.ID) + text("instanceType", r.Type) + value("instanceCount", r.Count) +
				text("scope", scope(r)) + renderZone(r.Zone) + text("productDescription", r.Platform) + text("instanceTenancy", r.Tenancy) +
				text("state", r.StateAt(req.Time)) + timestamp("start", r.Start) + timestamp("end", r.End) + text("duration", duration(r)) +
				text("offeringClass", offeringClass) + text("offeringType", paymentOption(r.Term)) +
				text("currencyCode", catalog.Currency(s.account.Region())) + text("fixedPrice", amount(upfront)) + text("usagePrice", "0.0") +
				element("recurringCharges", element("item", text("frequency", "Hourly"), text("amount", amount(hourly))))
		},
	}.serve(s, req, purchases)
}

// payments splits an hourly price into what is paid at the start of a term, and in each hour of it.
func payments(dollarsPerHour float64, t ec2.Term) (upfront, hourly float64) {
	return dollarsPerHour * t.UpfrontShare * t.Length().Hours(), dollarsPerHour * (1 - t.UpfrontShare)
}

func paymentOption(t ec2.Term) string {
	switch t.UpfrontShare {
	case 0:
		return "No Upfront"
	case 1:
		return "All Upfront"
	}
	return "Partial Upfront"
}

func amount(dollars float64) string { return strconv.FormatFloat(dollars, 'f', 8, 64) }
