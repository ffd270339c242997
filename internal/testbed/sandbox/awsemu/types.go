package awsemu

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/dovetail-autoscaler/dovetail/internal/cloud/catalog"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
)

// A typeEntry is an instance type with its XML, which is rendered once.
type typeEntry struct {
	*catalog.InstanceType
	xml string
}

func (s *Server) listTypes() []typeEntry {
	types := s.account.Catalog().Types
	entries := make([]typeEntry, len(types))
	for i := range types {
		entries[i] = typeEntry{&types[i], renderType(&types[i])}
	}
	return entries
}

func (s *Server) describeTypes(req *request) (string, error) {
	name := func(t typeEntry) string { return t.Name }
	return listing[typeEntry]{
		name: "instanceTypeSet", key: name, render: func(t typeEntry) string { return t.xml },
		idParam: "InstanceType", notFound: "InvalidInstanceType", maxPage: 100, alwaysPages: true,
		fields: map[string]func(typeEntry) string{
			"instance-type":                         name,
			"supported-virtualization-type":         constant[typeEntry]("hvm"),
			"processor-info.supported-architecture": func(t typeEntry) string { return architecture(t.Arch) },
			"hypervisor":                            func(t typeEntry) string { return t.Hypervisor },
			"bare-metal":                            func(t typeEntry) string { return strconv.FormatBool(t.BareMetal) },
		},
		multi: map[string]func(typeEntry) []string{"supported-usage-class": func(t typeEntry) []string { return usageClasses(t.InstanceType) }},
	}.serve(s, req, s.types())
}

func architecture(arch string) string { return strings.Replace(arch, "amd64", "x86_64", 1) }

func usageClasses(t *catalog.InstanceType) []string {
	if t.Spot {
		return []string{ec2.OnDemand, ec2.Spot}
	}
	return []string{ec2.OnDemand}
}

func renderType(t *catalog.InstanceType) string {
	strategies := []string{"partition", "spread"}
	if !t.Burstable {
		strategies = append(strategies, "cluster")
	}
	return text("instanceType", t.Name) + text("hypervisor", t.Hypervisor) +
		value("bareMetal", t.BareMetal) + value("burstablePerformanceSupported", t.Burstable) +
		textSet("supportedUsageClasses", usageClasses(t)...) + textSet("supportedVirtualizationTypes", "hvm") +
		element("processorInfo", textSet("supportedArchitectures", architecture(t.Arch)), text("manufacturer", t.CPUManufacturer),
			when(t.NestedVirtualization, textSet("supportedFeatures", "nested-virtualization")),
			when(t.ClockGHz > 0, value("sustainedClockSpeedInGhz", t.ClockGHz))) +
		element("vCpuInfo", value("defaultVCpus", t.VCPUs)) + element("memoryInfo", value("sizeInMiB", t.MemoryMiB)) +
		value("instanceStorageSupported", t.LocalDiskGB > 0) +
		when(t.LocalDiskGB > 0, element("instanceStorageInfo", value("totalSizeInGB", t.LocalDiskGB), text("nvmeSupport", either(t.LocalNVMe, "required", "unsupported")))) +
		element("ebsInfo", text("ebsOptimizedSupport", t.EBS.Optimized), value("maximumEbsAttachments", t.EBS.Attachments),
			text("attachmentLimitType", either(t.EBS.SharedLimit, "shared", "dedicated")),
			when(t.EBS.MaxMbps > 0, element("ebsOptimizedInfo", value("maximumBandwidthInMbps", t.EBS.MaxMbps)))) +
		text("nitroEnclavesSupport", either(t.Enclaves, "supported", "unsupported")) +
		element("placementGroupInfo", textSet("supportedStrategies", strategies...)) +
		renderNetwork(t.Network) + renderAccelerators(t.GPU, t.Neuron)
}

// renderNetwork gives every card the default card's limit and an equal share of
// the bandwidth, as the catalogue has no figures for each.
func renderNetwork(n catalog.Network) string {
	count := max(1, n.Cards)
	var cards string
	for i := range count {
		cards += element("item", value("networkCardIndex", i), value("maximumNetworkInterfaces", n.ENIs),
			value("baselineBandwidthInGbps", float64(n.BaselineMbps)/1000/float64(count)))
	}
	return element("networkInfo",
		value("maximumNetworkInterfaces", n.ENIs*count), value("maximumNetworkCards", count),
		value("defaultNetworkCardIndex", 0), element("networkCards", cards),
		value("ipv4AddressesPerInterface", n.IPv4PerENI), value("ipv6AddressesPerInterface", n.IPv4PerENI), value("ipv6Supported", true),
		text("enaSupport", "supported"), value("encryptionInTransitSupported", n.EncryptionInTransit), value("efaSupported", n.EFAInterfaces > 0),
		when(n.EFAInterfaces > 0, element("efaInfo", value("maximumEfaInterfaces", n.EFAInterfaces))))
}

func renderAccelerators(gpu, neuron catalog.Accelerator) string {
	device := func(a catalog.Accelerator) string {
		return text("name", a.Name) + value("count", a.Count) + element("memoryInfo", value("sizeInMiB", a.MemoryMiB))
	}
	return when(gpu.Name != "" || gpu.Count > 0, element("gpuInfo", element("gpus", element("item", device(gpu), text("manufacturer", gpu.Manufacturer))),
		value("totalGpuMemoryInMiB", gpu.MemoryMiB*int64(gpu.Count)))) +
		when(neuron.Count > 0, element("neuronInfo", element("neuronDevices", element("item", device(neuron), element("coreInfo", value("count", neuron.Cores))))))
}

// An offering is a type in a zone.
type offering struct {
	*catalog.InstanceType
	zone, key string
}

func (s *Server) listOfferings() []offering {
	var offerings []offering
	types := s.account.Catalog().Types
	for i, t := range types {
		for _, zone := range t.Zones {
			offerings = append(offerings, offering{&types[i], zone, t.Name + " " + zone})
		}
	}
	slices.SortFunc(offerings, func(a, b offering) int { return strings.Compare(a.key, b.key) })
	return offerings
}

func (s *Server) describeOfferings(req *request) (string, error) {
	kind, offerings := cmp.Or(req.params.text("LocationType"), "region"), s.offerings()
	location, ok := map[string]func(offering) string{
		"region":               constant[offering](s.account.Region()),
		"availability-zone":    func(o offering) string { return o.zone },
		"availability-zone-id": func(o offering) string { return ec2.ZoneID(o.zone) },
	}[kind]
	if !ok {
		return "", ec2.Errorf(ec2.CodeInvalidValue, "The location type %q is not valid.", kind)
	}
	if kind == "region" {
		offerings = slices.CompactFunc(slices.Clone(offerings), func(a, b offering) bool { return a.Name == b.Name })
	}
	return listing[offering]{
		name: "instanceTypeOfferingSet", key: func(o offering) string { return o.key }, alwaysPages: true,
		fields: map[string]func(offering) string{"instance-type": func(o offering) string { return o.Name }, "location": location},
		render: func(o offering) string {
			return text("instanceType", o.Name) + text("locationType", kind) + text("location", location(o))
		},
	}.serve(s, req, offerings)
}
