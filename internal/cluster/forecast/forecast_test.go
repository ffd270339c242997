package forecast_test

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud/catalog"
	"github.com/dovetail-autoscaler/dovetail/internal/cluster/forecast"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

const mebibyte, gibibyte = 1 << 20, 1 << 30

// newClass makes a resolved class of an image family, with further fields in YAML.
func newClass(t *testing.T, family, fields string) *awsv1.EC2NodeClass {
	t.Helper()
	class := &awsv1.EC2NodeClass{}
	if err := yaml.UnmarshalStrict(fmt.Appendf(nil, "amiSelectorTerms: [{alias: %s@latest}]\n%s", family, fields), &class.Spec); err != nil {
		t.Fatal(err)
	}
	return forecast.Offline(class)
}

func forecastOf(class *awsv1.EC2NodeClass, name string, opts forecast.Options) *model.InstanceType {
	one := *catalog.Builtin()
	t, _ := one.Type(name)
	one.Types = []catalog.InstanceType{*t}
	return forecast.Class(&one, class, opts).Type(name)
}

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func TestATypeWithoutAPriceIsKnownButNotForSale(t *testing.T) {
	cat := *catalog.Builtin()
	m5, _ := cat.Type("m5.large")
	cat.Types, cat.OnDemand = []catalog.InstanceType{*m5}, nil
	class := newClass(t, "al2023", "")
	got := forecast.Class(&cat, class, forecast.DefaultOptions()).Type("m5.large")
	same(t, "offerings", len(got.Offerings), 0)
	same(t, "any without a price", len(got.Unpriced) > 0, true)
}

func TestAllocatableFollowsTheFamilyAndTheKubeletsSettings(t *testing.T) {
	for _, c := range []struct {
		name, family, fields string
		reservedENIs         int
		// want holds pods, millicores and MiB of memory.
		want [3]int64
	}{
		{name: "t4g.micro", family: "al2023", want: [3]int64{4, 1930, 489}},
		{name: "m5.large", family: "al2023", want: [3]int64{29, 1930, 6903}},
		{name: "c6g.xlarge", family: "al2023", want: [3]int64{58, 3920, 6525}},
		{name: "m5.large", family: "al2023", fields: "kubelet: {maxPods: 110}", want: [3]int64{110, 1930, 6903}},
		{name: "m5.large", family: "bottlerocket", fields: "kubelet: {maxPods: 110}", want: [3]int64{110, 1930, 6012}},
		{name: "m5.large", family: "windows2022", want: [3]int64{110, 1930, 6012}},
		{name: "m5.large", family: "al2", reservedENIs: 1, want: [3]int64{20, 1930, 6903}},
		{name: "m5.large", family: "al2023", fields: "kubelet: {podsPerCore: 5}", want: [3]int64{10, 1930, 6903}},
		{name: "m5.large", family: "bottlerocket", fields: "kubelet: {podsPerCore: 5}", want: [3]int64{29, 1930, 6903}},
		{name: "m5.large", family: "al2023", fields: "kubelet: {kubeReserved: {memory: 1Gi}, systemReserved: {cpu: 100m}}", want: [3]int64{29, 1830, 6453}},
		{name: "m5.large", family: "al2023", fields: "kubelet: {evictionHard: {memory.available: 10%}}", want: [3]int64{29, 1930, 6245}},
		{name: "m5.large", family: "al2023", fields: "kubelet: {evictionHard: {memory.available: 100%}}", want: [3]int64{29, 1930, 7003}},
		{name: "m5.large", family: "al2023", fields: "kubelet: {evictionSoft: {memory.available: 1Gi}}", want: [3]int64{29, 1930, 6903}},
		{name: "m5.large", family: "al2023", fields: "kubelet: {systemReserved: {memory: 1Ti}}", want: [3]int64{29, 1930, 0}},
	} {
		opts := forecast.DefaultOptions()
		opts.ReservedENIs = c.reservedENIs
		free := forecastOf(newClass(t, c.family, c.fields), c.name, opts).Allocatable
		got := [3]int64{free[corev1.ResourcePods], free[corev1.ResourceCPU], free[corev1.ResourceMemory] / mebibyte}
		same(t, fmt.Sprintf("%s on %s with %q", c.name, c.family, c.fields), got, c.want)
	}
}

func TestANegativeSettingRaisesNoForecast(t *testing.T) {
	usual := forecastOf(newClass(t, "bottlerocket", ""), "m5.large", forecast.DefaultOptions()).Allocatable
	for _, setting := range []string{
		"kubeReserved: {cpu: '-1', memory: -4Gi, ephemeral-storage: -1Ti}", "systemReserved: {cpu: -500m, memory: -1Gi}",
		"evictionHard: {memory.available: -1Gi, nodefs.available: '-10%'}", "evictionHard: {memory.available: 'NaN%', nodefs.available: '-Inf%'}", "maxPods: -100",
	} {
		got := forecastOf(newClass(t, "bottlerocket", "kubelet: {"+setting+"}"), "m5.large", forecast.DefaultOptions())
		same(t, setting, got.Allocatable, usual)
	}
}

func TestASettingWithAVastExponentIsLeftOut(t *testing.T) {
	usual := forecastOf(newClass(t, "bottlerocket", ""), "m5.large", forecast.DefaultOptions()).Allocatable
	class := newClass(t, "bottlerocket", "kubelet: {systemReserved: {cpu: '1e-1000000000'}, evictionHard: {memory.available: '1e1000000000'}}")
	same(t, "allocatable", forecastOf(class, "m5.large", forecast.DefaultOptions()).Allocatable, usual)
}

func TestATypeNewerThanTheBuiltInOnesHasItsPublishedBranchInterfaces(t *testing.T) {
	for name, want := range map[string]int64{"c8in.large": 8, "c8g-flex.medium": 1, "c8g-flex.16xlarge": 47, "c9g.large": 9, "m99.large": 0} {
		cat := *catalog.Builtin()
		m5, _ := cat.Type("m5.large")
		cat.Types = []catalog.InstanceType{*m5}
		cat.Types[0].Name = name
		same(t, name, forecast.Class(&cat, newClass(t, "al2023", ""), forecast.Options{}).Type(name).Allocatable[awsv1.ResourcePodENI], want)
	}
}

func TestStorageIsTheKubeletsDisk(t *testing.T) {
	const two = "blockDeviceMappings: [{deviceName: /dev/xvda, ebs: {volumeSize: 30Gi}}, {deviceName: /dev/xvdb, ebs: {volumeSize: 40Gi}%s}]"
	for _, c := range []struct {
		name, family, fields string
		want                 int64
	}{
		{"m5.large", "al2023", "", 20 * gibibyte},
		{"m5.large", "windows2022", "", 50 * gibibyte},
		{"m5.large", "al2023", fmt.Sprintf(two, ""), 30 * gibibyte},
		{"m5.large", "al2023", fmt.Sprintf(two, ", rootVolume: true"), 40 * gibibyte},
		{"m5.large", "bottlerocket", fmt.Sprintf(two, ""), 40 * gibibyte},
		{"m5.large", "al2023", "amiFamily: Custom\n" + fmt.Sprintf(two, ""), 40 * gibibyte},
		{"m5d.large", "al2023", "instanceStorePolicy: RAID0", 75e9},
		{"m5.large", "al2023", "instanceStorePolicy: RAID0", 20 * gibibyte},
		{"r3.xlarge", "al2023", "instanceStorePolicy: RAID0", 20 * gibibyte},
		{"d2.xlarge", "bottlerocket", "instanceStorePolicy: RAID0", 20 * gibibyte},
		{"m5d.large", "windows2022", "instanceStorePolicy: RAID0", 50 * gibibyte},
	} {
		got := forecastOf(newClass(t, c.family, c.fields), c.name, forecast.DefaultOptions())
		same(t, fmt.Sprintf("%s on %s with %q", c.name, c.family, c.fields), got.Capacity[corev1.ResourceEphemeralStorage], c.want)
	}
	same(t, "allocatable", forecastOf(newClass(t, "al2023", ""), "m5.large", forecast.Options{}).Allocatable[corev1.ResourceEphemeralStorage], 17*gibibyte)
}

func TestLabelsAreSpelledAsKarpenterSpellsThem(t *testing.T) {
	const instance = "karpenter.k8s.aws/instance-"
	class := newClass(t, "al2023", "")
	same(t, "m5.large", forecastOf(class, "m5.large", forecast.Options{}).Labels, map[string]string{
		"node.kubernetes.io/instance-type": "m5.large", "kubernetes.io/arch": "amd64", "kubernetes.io/os": "linux", "topology.kubernetes.io/region": "us-east-1",
		instance + "family": "m5", instance + "size": "large", instance + "category": "m", instance + "generation": "5", instance + "capability-flex": "false",
		instance + "cpu": "2", instance + "memory": "8192", instance + "cpu-manufacturer": "intel", instance + "cpu-sustained-clock-speed-mhz": "3100",
		instance + "hypervisor": "nitro", instance + "encryption-in-transit-supported": "false", instance + "tenancy": "default",
		instance + "ebs-bandwidth": "4750", instance + "network-bandwidth": "750",
	})
	for name, labels := range map[string]map[string]string{
		"g5.12xlarge":     {"gpu-name": "a10g", "gpu-manufacturer": "nvidia", "gpu-count": "4", "local-nvme": "3800"},
		"inf2.xlarge":     {"accelerator-name": "inferentia2", "accelerator-manufacturer": "aws", "accelerator-count": "1", "category": "inf"},
		"c6in.32xlarge":   {"network-bandwidth": "200000"},
		"m7i-flex.large":  {"family": "m7i-flex", "capability-flex": "true", "generation": "7"},
		"u-6tb1.56xlarge": {"category": "u", "generation": "1"},
	} {
		for key, value := range labels {
			same(t, name+" "+key, forecastOf(class, name, forecast.Options{}).Labels[instance+key], value)
		}
	}
}

func TestDevicesAreResources(t *testing.T) {
	for _, c := range []struct {
		name, family string
		resource     corev1.ResourceName
		want         int64
	}{
		{"g5.12xlarge", "al2023", awsv1.ResourceNVIDIAGPU, 4},
		{"g4ad.xlarge", "al2023", awsv1.ResourceAMDGPU, 1},
		{"inf2.24xlarge", "al2023", awsv1.ResourceNeuron, 6},
		{"inf2.24xlarge", "al2023", awsv1.ResourceNeuronCore, 12},
		{"p4d.24xlarge", "al2023", awsv1.ResourceEFA, 4},
		{"m5.large", "al2023", awsv1.ResourcePodENI, 9},
		{"g5.xlarge", "al2023", awsv1.ResourcePodENI, 4},
		{"c6a.12xlarge", "al2023", awsv1.ResourcePodENI, 114},
		{"hpc7g.4xlarge", "al2023", awsv1.ResourcePodENI, 118},
		{"m5.large", "windows2022", awsv1.ResourcePodENI, 0},
		{"i4i.large", "al2023", awsv1.ResourcePodENI, 9},
		{"t3.large", "al2023", awsv1.ResourcePodENI, 0},
		{"m5.large", "windows2022", awsv1.ResourcePrivateIPv4Address, 9},
	} {
		same(t, fmt.Sprint(c.name, " ", c.resource), forecastOf(newClass(t, c.family, ""), c.name, forecast.Options{}).Allocatable[c.resource], c.want)
	}
}

func TestAnotherMakersAcceleratorIsNoNeuronDevice(t *testing.T) {
	cat := *catalog.Builtin()
	inf2, _ := cat.Type("inf2.xlarge")
	cat.Types = []catalog.InstanceType{*inf2}
	cat.Types[0].Neuron.Manufacturer = "Qualcomm"
	got := forecast.Class(&cat, newClass(t, "al2023", ""), forecast.Options{}).Type("inf2.xlarge")
	same(t, "devices", got.Allocatable[awsv1.ResourceNeuron], 0)
}

func TestATypeThatCannotServeTheClassIsLeftOut(t *testing.T) {
	for _, c := range []struct{ family, fields, strategy, out, in string }{
		{family: "windows2022", out: "m6g.large", in: "m5.large"},
		{family: "al2023", out: "a1.large", in: "m6g.large"},
		{family: "al2", out: "g5g.xlarge", in: "g5.xlarge"},
		{family: "al2023", fields: "connectionTracking: {udpTimeout: 30}", out: "m4.large", in: "m5.large"},
		{family: "al2023", fields: "cpuOptions: {nestedVirtualization: enabled}", out: "m5.large", in: "m8i.large"},
		{family: "al2023", fields: "networkInterfaces: [{networkCardIndex: 0, deviceIndex: 1, interfaceType: efa-only}]", out: "m5.large", in: "c5n.18xlarge"},
		{family: "al2023", strategy: "cluster", out: "t3.large", in: "m5.large"},
	} {
		class, opts := newClass(t, c.family, c.fields), forecast.Options{PlacementStrategy: c.strategy}
		if forecastOf(class, c.out, opts) != nil || forecastOf(class, c.in, opts) == nil {
			t.Errorf("%+v does not hold", c)
		}
	}
}

func TestOfferingsAreThoseOfTheZonesThatHaveASubnet(t *testing.T) {
	class := newClass(t, "al2023", "")
	class.Status.Subnets = []awsv1.Subnet{{ID: "a", Zone: "us-east-1a"}, {ID: "e", Zone: "us-east-1e"}}
	class.Status.CapacityReservations = []awsv1.CapacityReservation{
		{ID: "cr-1", InstanceType: "m5.large", AvailabilityZone: "us-east-1a"},
		{ID: "cr-2", InstanceType: "m5.large", AvailabilityZone: "us-east-1a", State: awsv1.ReservationStateExpiring},
		{ID: "cr-3", InstanceType: "m5.large", AvailabilityZone: "us-east-1b"},
	}
	var got []string
	opts := forecast.Options{ReservedCapacity: true, SpotShare: 0.5, Reservations: map[string]int{"cr-1": 3, "cr-2": 3, "cr-3": 3}}
	for _, o := range forecastOf(class, "m5.large", opts).Offerings {
		got = append(got, fmt.Sprintf("%s %s %.2g %s %d", o.Zone, o.CapacityType, o.Price, o.Reservation, o.Available))
	}
	same(t, "offerings", got, []string{
		"us-east-1a on-demand 0.096  0", "us-east-1a spot 0.048  0", "us-east-1a reserved 9.6e-09 cr-1 3", "us-east-1a reserved 9.6e-09 cr-2 0",
	})
}
