package device

import (
	"maps"
	"slices"
	"strings"

	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/utils/ptr"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// wiring lists the attributes by which the devices of different drivers are matched. Their values
// say only which devices of one node belong together.
var wiring = []resourcev1.QualifiedName{
	"resource.kubernetes.io/pcieRoot",
	"resource.aws.com/devicegroup1_id", "resource.aws.com/devicegroup4_id", "resource.aws.com/devicegroup8_id", "resource.aws.com/devicegroup16_id",
}

type wiringValue struct {
	attribute resourcev1.QualifiedName
	value     string
}

// NamedAsIn returns a real node's devices, in the same order, with the forecast's names for their PCIe roots
// and device groups. One driver's real devices can then be matched with another's that are forecast, or were
// seen on another node. Devices that differed in such an attribute still differ, and those that agreed still agree.
func NamedAsIn(forecast, devices model.Devices) model.Devices {
	names := map[wiringValue]string{}
	// Accelerators come first, so that an EFA that is not where it was forecast shows as such.
	for _, driver := range []string{model.DriverNVIDIA, model.DriverNeuron, model.DriverEFA} {
		for _, attribute := range wiring {
			addNames(names, attribute, valuesOf(devices.Of(driver), attribute), valuesOf(forecast.Of(driver), attribute))
		}
	}
	renamed := slices.Clone(devices)
	for i, pool := range devices {
		renamed[i] = withNames(pool, names)
	}
	return renamed
}

// valuesOf lists an attribute of a pool's devices, but not of its ordinary network interfaces, which are not forecast.
func valuesOf(pool *model.DevicePool, attribute resourcev1.QualifiedName) (values []string) {
	if pool == nil {
		return nil
	}
	for _, d := range pool.Devices {
		isEFA := strings.Contains(ptr.Deref(d.Attributes["dra.net/pciDevice"].StringValue, ""), "Elastic Fabric Adapter")
		if value := d.Attributes[attribute].StringValue; value != nil && (isEFA || pool.Driver != model.DriverEFA) {
			values = append(values, *value)
		}
	}
	return values
}

// addNames gives each new value the first unused name in the forecast, from its own device's position on.
func addNames(names map[wiringValue]string, attribute resourcev1.QualifiedName, values, forecast []string) {
	used := map[string]bool{}
	for key, name := range names {
		used[name] = used[name] || key.attribute == attribute
	}
	for i, value := range values {
		key := wiringValue{attribute, value}
		if _, named := names[key]; named {
			continue
		}
		name, later := value, forecast[min(i, len(forecast)):]
		if at := slices.IndexFunc(later, func(name string) bool { return !used[name] }); at >= 0 {
			name = later[at]
		}
		names[key], used[name] = name, true
	}
}

func withNames(pool *model.DevicePool, names map[wiringValue]string) *model.DevicePool {
	devices, changed := slices.Clone(pool.Devices), false
	for i := range devices {
		for _, attribute := range wiring {
			value := ptr.Deref(devices[i].Attributes[attribute].StringValue, "")
			if name, named := names[wiringValue{attribute, value}]; named && name != value {
				devices[i].Attributes, changed = maps.Clone(devices[i].Attributes), true
				devices[i].Attributes[attribute] = resourcev1.DeviceAttribute{StringValue: &name}
			}
		}
	}
	if !changed {
		return pool
	}
	return model.NewDevicePool(pool.Driver, devices, pool.Counters)
}
