package awsemu

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dovetail-autoscaler/dovetail/internal/cloud/catalog"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
)

// windowsLicence is the surcharge in dollars per vCPU and hour. Windows prices
// are listed so that a caller that forgets to filter gets them, as it would on AWS.
const windowsLicence = 0.046

type spotPrice struct {
	offering
	product string
}

// describeSpotPrices gives the prices in force, whatever span is asked for.
func (s *Server) describeSpotPrices(req *request) (string, error) {
	types, zone := req.params.texts("InstanceType"), req.params.text("AvailabilityZone")
	products := []string{"Linux/UNIX", "Windows"}
	if asked := req.params.texts("ProductDescription"); len(asked) > 0 {
		products = slices.DeleteFunc(products, func(p string) bool {
			return !slices.Contains(asked, p) && !slices.Contains(asked, p+" (Amazon VPC)")
		})
	}
	var prices []spotPrice
	for _, o := range s.offerings() {
		if o.Spot && s.account.Catalog().OnDemand[o.Name] > 0 && cmp.Or(zone, o.zone) == o.zone && (types == nil || slices.Contains(types, o.Name)) {
			for _, product := range products {
				prices = append(prices, spotPrice{o, product})
			}
		}
	}
	stamp := timestamp("timestamp", req.Time)
	return listing[spotPrice]{
		name: "spotPriceHistorySet", key: func(p spotPrice) string { return p.key + p.product }, alwaysPages: true,
		maxPage: 2000, // No limit is documented, and Karpenter asks for this many.
		fields: map[string]func(spotPrice) string{
			"instance-type":       func(p spotPrice) string { return p.Name },
			"availability-zone":   func(p spotPrice) string { return p.zone },
			"product-description": func(p spotPrice) string { return p.product },
		},
		render: func(p spotPrice) string {
			price := withLicence(s.account.Price(p.Name, p.zone, ec2.Spot), p.InstanceType, p.product)
			return text("instanceType", p.Name) + text("availabilityZone", p.zone) + text("availabilityZoneId", ec2.ZoneID(p.zone)) +
				text("productDescription", p.product) + text("spotPrice", strconv.FormatFloat(price, 'f', 6, 64)) + stamp
		},
	}.serve(s, req, prices)
}

func withLicence(price float64, t *catalog.InstanceType, system string) float64 {
	if system == "Windows" {
		return price + windowsLicence*float64(t.VCPUs)
	}
	return price
}

// A product is one entry of the price list.
type product struct {
	*catalog.InstanceType
	sku, system, tenancy string
}

func (s *Server) listProducts() []product {
	var products []product
	c := s.account.Catalog()
	for i, t := range c.Types {
		add := func(system, tenancy string) {
			products = append(products, product{&c.Types[i], fmt.Sprintf("SKU%013d", len(products)), system, tenancy})
		}
		if c.OnDemand[t.Name] == 0 {
			continue
		}
		add("Linux", "Shared")
		if t.BareMetal {
			add("Linux", "Dedicated")
		}
		if t.Arch == "amd64" {
			add("Windows", "Shared")
		}
	}
	return products
}

var productAttributes = []string{"instanceType", "regionCode", "operatingSystem", "tenancy", "preInstalledSw", "capacitystatus", "marketoption", "servicecode", "licenseModel"}

func (s *Server) attribute(p product, name string) string {
	switch strings.ToLower(name) {
	case "instancetype":
		return p.Name
	case "regioncode":
		return s.account.Region()
	case "operatingsystem":
		return p.system
	case "tenancy":
		return p.tenancy
	case "productfamily":
		return either(p.BareMetal, "Compute Instance (bare metal)", "Compute Instance")
	case "preinstalledsw":
		return "NA"
	case "capacitystatus":
		return "Used"
	case "marketoption":
		return "OnDemand"
	case "servicecode":
		return "AmazonEC2"
	case "licensemodel":
		return "No License required"
	}
	return ""
}

type productFilter struct{ Field, Value string }

func (s *Server) getProducts(req *request) (string, error) {
	input, err := decode[struct {
		ServiceCode, NextToken string
		MaxResults             int
		Filters                []productFilter
	}](req)
	if err != nil {
		return "", err
	}
	if input.ServiceCode != "AmazonEC2" || input.MaxResults < 0 || input.MaxResults > 100 {
		return "", ec2.Errorf("InvalidParameterException", "ServiceCode must be AmazonEC2, and MaxResults from 1 to 100.")
	}
	matches := func(p product) bool {
		return !slices.ContainsFunc(input.Filters, func(f productFilter) bool { return !strings.EqualFold(s.attribute(p, f.Field), f.Value) })
	}
	found, next, err := paginate(s, req, pageRequest{input.NextToken, cmp.Or(input.MaxResults, 100)}, s.products(), func(p product) string { return p.sku }, matches)
	if err != nil {
		return "", err
	}
	list := make([]string, len(found))
	for i, p := range found {
		if list[i], err = s.renderProduct(p); err != nil {
			return "", err
		}
	}
	return marshal(struct {
		FormatVersion string
		PriceList     []string
		NextToken     string `json:",omitempty"`
	}{"aws_v1", list, next})
}

func (s *Server) renderProduct(p product) (string, error) {
	attributes := map[string]string{}
	for _, name := range productAttributes {
		attributes[name] = s.attribute(p, name)
	}
	price := withLicence(s.account.Catalog().OnDemand[p.Name], p.InstanceType, p.system)
	term := p.sku + ".JRTCKXETXF"
	dimension := object{"unit": "Hrs", "pricePerUnit": object{"USD": strconv.FormatFloat(price, 'f', 10, 64)}}
	return marshal(object{
		"serviceCode": "AmazonEC2",
		"product":     object{"sku": p.sku, "productFamily": s.attribute(p, "productFamily"), "attributes": attributes},
		"terms":       object{"OnDemand": object{term: object{"sku": p.sku, "priceDimensions": object{term + ".6YS6EN2CT7": dimension}}}},
	})
}
