package catalog

import (
	"bytes"
	_ "embed"
	"encoding/csv"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// BuiltinRegion is the region that [Builtin] describes.
const BuiltinRegion = "us-east-1"

// builtinCSV holds AWS's published specifications as recorded by moto 5.1.22,
// and the Linux on-demand list prices of July 2026.
//
//go:embed ec2-us-east-1.csv
var builtinCSV []byte

// Builtin returns the catalogue compiled into the binary. It has no spot
// prices. The value is shared: callers must not change it.
func Builtin() *Catalog { return builtin() }

var builtin = sync.OnceValue(func() *Catalog {
	c, err := parseCSV(builtinCSV, BuiltinRegion)
	if err != nil {
		panic(fmt.Sprintf("built-in catalogue: %v", err))
	}
	return c
})

// Type returns the instance type of that name.
func (c *Catalog) Type(name string) (*InstanceType, bool) {
	i, ok := slices.BinarySearchFunc(c.Types, name, func(t InstanceType, name string) int {
		return strings.Compare(t.Name, name)
	})
	if !ok {
		return nil, false
	}
	return &c.Types[i], true
}

func parseCSV(data []byte, region string) (*Catalog, error) {
	records, err := csv.NewReader(bytes.NewReader(data)).ReadAll()
	if err != nil {
		return nil, err
	}
	c := &Catalog{Region: region, OnDemand: map[string]float64{}}
	for _, record := range records[1:] {
		r := row{header: records[0], cells: record}
		t := r.instanceType(region)
		if price := r.float("on_demand_usd_per_hour"); price > 0 {
			c.OnDemand[t.Name] = price
		}
		if r.err != nil {
			return nil, fmt.Errorf("%s: %w", t.Name, r.err)
		}
		c.Types = append(c.Types, t)
	}
	slices.SortFunc(c.Types, func(a, b InstanceType) int { return strings.Compare(a.Name, b.Name) })
	return c, nil
}

// A row reads cells by column name and collects their errors.
type row struct {
	header, cells []string
	err           error
}

func (r *row) text(column string) string { return r.cells[slices.Index(r.header, column)] }
func (r *row) flag(column string) bool   { return r.text(column) == "1" }
func (r *row) int(column string) int     { return int(r.float(column)) }

func (r *row) float(column string) float64 {
	cell := r.text(column)
	if cell == "" {
		return 0
	}
	v, err := strconv.ParseFloat(cell, 64)
	r.err = errors.Join(r.err, err)
	return v
}

func (r *row) instanceType(region string) InstanceType {
	t := InstanceType{
		Name:            r.text("name"),
		Arch:            strings.Replace(r.text("arch"), "x86_64", "amd64", 1),
		VCPUs:           r.int("vcpus"),
		MemoryMiB:       int64(r.int("memory_mib")),
		Spot:            r.flag("spot"),
		Hypervisor:      r.text("hypervisor"),
		BareMetal:       r.flag("bare_metal"),
		Burstable:       r.flag("burstable"),
		Enclaves:        r.flag("nitro_enclaves"),
		CPUManufacturer: r.text("cpu_manufacturer"),
		ClockGHz:        r.float("clock_ghz"),
		Network: Network{
			ENIs:                r.int("enis"),
			IPv4PerENI:          r.int("ipv4_per_eni"),
			Cards:               r.int("network_cards"),
			BaselineMbps:        r.int("network_baseline_mbps"),
			EncryptionInTransit: r.flag("encryption_in_transit"),
			EFAInterfaces:       r.int("efa_interfaces"),
		},
		EBS: EBS{
			Optimized:   r.text("ebs_optimized"),
			MaxMbps:     r.int("ebs_max_mbps"),
			Attachments: r.int("ebs_attachments"),
			SharedLimit: r.text("ebs_attachment_limit") == "shared",
		},
		LocalDiskGB: int64(r.int("local_disk_gb")),
		LocalNVMe:   r.flag("local_nvme"),
		GPU: Accelerator{
			Manufacturer: r.text("gpu_manufacturer"),
			Name:         r.text("gpu_name"),
			Count:        r.int("gpu_count"),
			MemoryMiB:    int64(r.int("gpu_memory_mib")),
		},
	}
	if devices := r.int("neuron_devices"); devices > 0 {
		t.Neuron = Accelerator{Manufacturer: "AWS", Name: r.text("neuron_name"), Count: devices, Cores: r.int("neuron_cores_per_device")}
	}
	// The table has no column for these two, so they follow the EC2 User Guide's rules.
	family, _, _ := strings.Cut(t.Name, ".")
	t.NestedVirtualization = !t.BareMetal && slices.Contains([]string{"c8i", "m8i", "r8i"}, strings.TrimSuffix(family, "-flex"))
	if t.Burstable {
		t.RefusedPlacements = []string{"cluster"}
	}
	for _, letter := range r.text("zones") {
		t.Zones = append(t.Zones, region+string(letter))
	}
	return t
}
