package aws_test

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sandbox/awsemu"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/kubelet"
)

// effects launches an instance and describes all that came of it as text: the
// parameters of both calls, the instance, the Node that it boots as, and the forecast.
func (r *fixture) effects(spec cloud.LaunchSpec) string {
	r.t.Helper()
	instance := r.launch(spec)
	facts := maps.Clone(instance.Template.Parameters)
	for key, values := range r.lastCall(createFleet).Params {
		facts["fleet."+key] = values[0]
	}
	for key, value := range instance.Tags {
		facts["tag."+key] = value
	}
	facts["subnet"], facts["reservation"] = instance.Subnet, instance.Reservation
	facts["role"] = must(r.account.Profile(instance.Template.InstanceProfile)).Role
	facts["forecast.storage"] = fmt.Sprint(spec.Choices[0].Type.Capacity[corev1.ResourceEphemeralStorage])
	if node, err := kubelet.Boot(instance, kubelet.Cluster{Name: clusterName, Endpoint: endpoint}); err == nil {
		facts["node.pods"] = fmt.Sprint(node.MaxPods)
	}
	var text strings.Builder
	for _, key := range slices.Sorted(maps.Keys(facts)) {
		fmt.Fprintf(&text, "\n%s=%s", key, facts[key])
	}
	for line := range strings.Lines(instance.Template.UserData) {
		text.WriteString("\n" + strings.TrimSpace(line))
	}
	return text.String() + "\n"
}

// A fieldCase sets one field of a class, in YAML, and gives the lines of
// [fixture.effects] that this brings about.
type fieldCase struct {
	field, yaml, effect string
	instanceType        string
}

func disk(ebs string) string {
	return "blockDeviceMappings: [{deviceName: /dev/xvda, ebs: {" + ebs + "}}]"
}

const secondCard = `networkInterfaces: [{networkCardIndex: 0, deviceIndex: 0, interfaceType: interface}, {networkCardIndex: 2, deviceIndex: 1, interfaceType: efa-only}]`

var fieldCases = []fieldCase{
	{field: "subnetSelectorTerms.id", yaml: "subnetSelectorTerms: [{id: subnet-b}]", effect: "subnet=subnet-b"},
	{field: "subnetSelectorTerms.tags", yaml: "subnetSelectorTerms: [{tags: {size: '*'}}]", effect: "subnet=subnet-small"},
	{field: "securityGroupSelectorTerms.id", yaml: "securityGroupSelectorTerms: [{id: sg-extra}, {id: sg-nodes}]", effect: "NetworkInterface.1.SecurityGroupId.1=sg-extra\nNetworkInterface.1.SecurityGroupId.2=sg-nodes"},
	{field: "securityGroupSelectorTerms.name", yaml: "securityGroupSelectorTerms: [{name: extra}]", effect: "NetworkInterface.1.SecurityGroupId.1=sg-extra"},
	{field: "securityGroupSelectorTerms.tags", yaml: "securityGroupSelectorTerms: [{tags: {tier: db}}]", effect: "NetworkInterface.1.SecurityGroupId.1=sg-tagged"},
	{field: "capacityReservationSelectorTerms.id", yaml: "capacityReservationSelectorTerms: [{id: cr-2}]", effect: "reservation=cr-2"},
	{field: "capacityReservationSelectorTerms.tags", yaml: "capacityReservationSelectorTerms: [{tags: {team: b}}]", effect: "reservation=cr-2"},
	{field: "capacityReservationSelectorTerms.ownerID", yaml: "capacityReservationSelectorTerms: [{tags: {team: a}, ownerID: '999999999999'}, {id: cr-2}]", effect: "reservation=cr-2"},
	{field: "capacityReservationSelectorTerms.instanceMatchCriteria", yaml: "capacityReservationSelectorTerms: [{instanceMatchCriteria: open}, {id: cr-2}]", effect: "reservation=cr-2"},
	{field: "placementGroupSelector.name", yaml: "placementGroupSelector: {name: racks}", effect: "Placement.GroupId=pg-racks\nPlacement.PartitionNumber=1"},
	{field: "placementGroupSelector.id", yaml: "placementGroupSelector: {id: pg-racks}", effect: "Placement.GroupId=pg-racks"},
	{field: "associatePublicIPAddress", yaml: "associatePublicIPAddress: false", effect: "NetworkInterface.1.AssociatePublicIpAddress=false"},
	{field: "ipPrefixCount", yaml: "ipPrefixCount: 2", effect: "NetworkInterface.1.Ipv4PrefixCount=2"},
	{field: "amiSelectorTerms.alias", yaml: "amiSelectorTerms: [{alias: bottlerocket@latest}]", effect: "BlockDeviceMapping.2.DeviceName=/dev/xvdb"},
	{field: "amiSelectorTerms.id", yaml: "amiSelectorTerms: [{id: ami-own}]", effect: "ImageId=ami-own"},
	{field: "amiSelectorTerms.name", yaml: "amiSelectorTerms: [{name: 'golden-*'}]", effect: "ImageId=ami-own"},
	{field: "amiSelectorTerms.owner", yaml: "amiSelectorTerms: [{name: 'golden-*', owner: '999999999999'}]", effect: "ImageId=ami-shared"},
	{field: "amiSelectorTerms.tags", yaml: "amiSelectorTerms: [{tags: {stage: live}}]", effect: "ImageId=ami-own"},
	{field: "amiSelectorTerms.ssmParameter", yaml: "amiSelectorTerms: [{ssmParameter: /images/live}]", effect: "ImageId=ami-shared"},
	{field: "amiFamily", yaml: "{amiFamily: AL2, amiSelectorTerms: [{id: ami-own}]}", effect: `/etc/eks/bootstrap.sh 'demo' \`},
	{field: "userData", yaml: "userData: echo hello", effect: "echo hello"},
	{field: "role", yaml: "role: other", effect: "role=other"},
	{field: "instanceProfile", yaml: "{role: '', instanceProfile: own}", effect: "IamInstanceProfile.Name=own"},
	{field: "tags", yaml: "tags: {team: 'a&b <c>'}", effect: "tag.team=a&b <c>"},
	{field: "kubelet.clusterDNS", yaml: "kubelet: {clusterDNS: [169.254.20.10]}", effect: "clusterDNS:\n- 169.254.20.10"},
	{field: "kubelet.maxPods", yaml: "kubelet: {maxPods: 110}", effect: "node.pods=110"},
	{field: "kubelet.podsPerCore", yaml: "kubelet: {podsPerCore: 4}", effect: "node.pods=8"},
	{field: "kubelet.systemReserved", yaml: "kubelet: {systemReserved: {memory: 1Gi}}", effect: "systemReserved:\nmemory: 1Gi"},
	{field: "kubelet.kubeReserved", yaml: "kubelet: {kubeReserved: {cpu: 200m}}", effect: "kubeReserved:\ncpu: 200m"},
	{field: "kubelet.evictionHard", yaml: "kubelet: {evictionHard: {memory.available: 5%}}", effect: "evictionHard:\nmemory.available: 5%"},
	{field: "kubelet.evictionSoft", yaml: "kubelet: {evictionSoft: {pid.available: 9%}, evictionSoftGracePeriod: {pid.available: 1m}}", effect: "evictionSoft:\npid.available: 9%"},
	{field: "kubelet.evictionSoftGracePeriod", yaml: "kubelet: {evictionSoft: {pid.available: 9%}, evictionSoftGracePeriod: {pid.available: 1m}}", effect: "evictionSoftGracePeriod:\npid.available: 1m"},
	{field: "kubelet.evictionMaxPodGracePeriod", yaml: "kubelet: {evictionMaxPodGracePeriod: 60}", effect: "evictionMaxPodGracePeriod: 60"},
	{field: "kubelet.imageGCHighThresholdPercent", yaml: "kubelet: {imageGCHighThresholdPercent: 90}", effect: "imageGCHighThresholdPercent: 90"},
	{field: "kubelet.imageGCLowThresholdPercent", yaml: "kubelet: {imageGCLowThresholdPercent: 0}", effect: "imageGCLowThresholdPercent: 0"},
	{field: "kubelet.cpuCFSQuota", yaml: "kubelet: {cpuCFSQuota: false}", effect: "cpuCFSQuota: false"},
	{field: "blockDeviceMappings.deviceName", yaml: "blockDeviceMappings: [{deviceName: /dev/xvdc, ebs: {volumeSize: 8Gi}}]", effect: "BlockDeviceMapping.1.DeviceName=/dev/xvdc"},
	{field: "blockDeviceMappings.rootVolume", yaml: "blockDeviceMappings: [{deviceName: /dev/xvdc, rootVolume: true, ebs: {volumeSize: 90G}}]", effect: "forecast.storage=90000000000"},
	{field: "blockDeviceMappings.ebs.volumeSize", yaml: disk("volumeSize: 100G"), effect: "BlockDeviceMapping.1.Ebs.VolumeSize=94"},
	{field: "blockDeviceMappings.ebs.volumeType", yaml: disk("volumeSize: 20Gi, volumeType: io2, iops: 1000"), effect: "BlockDeviceMapping.1.Ebs.VolumeType=io2"},
	{field: "blockDeviceMappings.ebs.iops", yaml: disk("volumeSize: 20Gi, iops: 4000"), effect: "BlockDeviceMapping.1.Ebs.Iops=4000"},
	{field: "blockDeviceMappings.ebs.throughput", yaml: disk("volumeSize: 20Gi, throughput: 250"), effect: "BlockDeviceMapping.1.Ebs.Throughput=250"},
	{field: "blockDeviceMappings.ebs.encrypted", yaml: disk("volumeSize: 20Gi, encrypted: false"), effect: "BlockDeviceMapping.1.Ebs.Encrypted=false"},
	{field: "blockDeviceMappings.ebs.kmsKeyID", yaml: disk("volumeSize: 20Gi, kmsKeyID: alias/disks"), effect: "BlockDeviceMapping.1.Ebs.KmsKeyId=alias/disks"},
	{field: "blockDeviceMappings.ebs.deleteOnTermination", yaml: disk("volumeSize: 20Gi, deleteOnTermination: false"), effect: "BlockDeviceMapping.1.Ebs.DeleteOnTermination=false"},
	{field: "blockDeviceMappings.ebs.snapshotID", yaml: disk("snapshotID: snap-1"), effect: "BlockDeviceMapping.1.Ebs.SnapshotId=snap-1"},
	{field: "blockDeviceMappings.ebs.volumeInitializationRate", yaml: disk("snapshotID: snap-1, volumeInitializationRate: 200"), effect: "BlockDeviceMapping.1.Ebs.VolumeInitializationRate=200"},
	{field: "instanceStorePolicy", yaml: "instanceStorePolicy: RAID0", instanceType: "m5d.large", effect: "localStorage:\nstrategy: RAID0"},
	{field: "networkInterfaces.networkCardIndex", yaml: secondCard, instanceType: "p4d.24xlarge", effect: "NetworkInterface.2.NetworkCardIndex=2"},
	{field: "networkInterfaces.deviceIndex", yaml: secondCard, instanceType: "p4d.24xlarge", effect: "NetworkInterface.2.DeviceIndex=1"},
	{field: "networkInterfaces.interfaceType", yaml: secondCard, instanceType: "p4d.24xlarge", effect: "NetworkInterface.2.InterfaceType=efa-only"},
	{field: "detailedMonitoring", yaml: "detailedMonitoring: true", effect: "Monitoring.Enabled=true"},
	{field: "metadataOptions.httpEndpoint", yaml: "metadataOptions: {httpEndpoint: disabled}", effect: "MetadataOptions.HttpEndpoint=disabled"},
	{field: "metadataOptions.httpProtocolIPv6", yaml: "metadataOptions: {httpProtocolIPv6: enabled}", effect: "MetadataOptions.HttpProtocolIpv6=enabled"},
	{field: "metadataOptions.httpPutResponseHopLimit", yaml: "metadataOptions: {httpPutResponseHopLimit: 2}", effect: "MetadataOptions.HttpPutResponseHopLimit=2"},
	{field: "metadataOptions.httpTokens", yaml: "metadataOptions: {httpTokens: optional}", effect: "MetadataOptions.HttpTokens=optional"},
	{field: "connectionTracking.tcpEstablishedTimeout", yaml: "connectionTracking: {tcpEstablishedTimeout: 600}", effect: "NetworkInterface.1.ConnectionTrackingSpecification.TcpEstablishedTimeout=600"},
	{field: "connectionTracking.udpStreamTimeout", yaml: "connectionTracking: {udpStreamTimeout: 90}", effect: "NetworkInterface.1.ConnectionTrackingSpecification.UdpStreamTimeout=90"},
	{field: "connectionTracking.udpTimeout", yaml: "connectionTracking: {udpTimeout: 45}", effect: "NetworkInterface.1.ConnectionTrackingSpecification.UdpTimeout=45"},
	{field: "kubelet.MaxPodsExpression", yaml: "kubelet: {maxPods: 'vcpus * 7'}", effect: "maxPods: 14"},
	{field: "kubelet.Other", yaml: "kubelet: {logging: {verbosity: 4}}", effect: "logging:\nverbosity: 4"},
	{field: "enclaveOptions.enabled", yaml: "enclaveOptions: {enabled: true}", instanceType: "m5.xlarge", effect: "EnclaveOptions.Enabled=true"},
	{field: "context", yaml: "context: abc", effect: "fleet.Context=abc"},
	{field: "cpuOptions.nestedVirtualization", yaml: "cpuOptions: {nestedVirtualization: enabled}", instanceType: "m8i.large", effect: "CpuOptions.NestedVirtualization=enabled"},
}

func TestEachFieldOfAClassHasItsEffect(t *testing.T) {
	r := newFixture(t, func(s *setup) { s.server.Policy = awsemu.Policy{Grant: []string{"ssm:GetParameter"}} })
	r.account.AddSecurityGroup(ec2.SecurityGroup{ID: "sg-tagged", Tags: ec2.Tags{"tier": "db"}})
	r.account.AddImage(ec2.Image{ID: "ami-own", Name: "golden-1", Tags: ec2.Tags{"stage": "live"}})
	r.account.AddImage(ec2.Image{ID: "ami-shared", Name: "golden-2", Owner: "999999999999"})
	r.account.SetParameter("/images/live", "ami-shared")
	r.account.AddProfile(ec2.InstanceProfile{Name: "own", Role: "own"})
	r.account.AddPlacementGroup(ec2.PlacementGroup{ID: "pg-racks", Name: "racks", Strategy: "partition", Partitions: 3})
	r.account.AddReservation(ec2.Reservation{ID: "cr-1", Type: "m5.large", Zone: zoneA, Count: 9, Tags: ec2.Tags{"team": "a"}})
	r.account.AddReservation(ec2.Reservation{ID: "cr-2", Type: "m5.large", Zone: zoneA, Count: 9, Tags: ec2.Tags{"team": "b"}})
	plain := r.effects(r.spec(r.class(""), model.OnDemand, "m5.large"))

	var covered []string
	for _, c := range fieldCases {
		covered = append(covered, c.field)
		class, capacityType := r.class(c.yaml), model.OnDemand
		if len(class.Status.CapacityReservations) > 0 {
			capacityType = model.Reserved
		}
		if err := r.validate(r.ctx, class); err != nil {
			t.Errorf("%s: %v", c.field, err)
		}
		effect := "\n" + c.effect + "\n"
		if got := r.effects(r.spec(class, capacityType, cmp.Or(c.instanceType, "m5.large"))); !strings.Contains(got, effect) {
			t.Errorf("%s: want %q among:%s", c.field, c.effect, got)
		}
		if strings.Contains(plain, effect) {
			t.Errorf("%s: %q is so without the field too", c.field, c.effect)
		}
	}
	want(t, "fields that have a case", slices.Sorted(slices.Values(covered)), slices.Sorted(slices.Values(leaves(reflect.TypeFor[awsv1.EC2NodeClassSpec](), ""))))
}

// leaves lists the paths of the fields of a type that have none of their own.
func leaves(t reflect.Type, path string) []string {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct || t == reflect.TypeFor[resource.Quantity]() || t == reflect.TypeFor[metav1.Time]() {
		return []string{path[1:]}
	}
	var paths []string
	for field := range t.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == "-" {
			name = field.Name
		}
		paths = append(paths, leaves(field.Type, path+"."+name)...)
	}
	return paths
}

func TestWhatAClaimAsksForReachesTheInstance(t *testing.T) {
	r := newFixture(t)
	class := r.class("")
	for effect, ask := range map[string]func(*cloud.LaunchSpec){
		"Placement.Tenancy=dedicated": func(o *cloud.LaunchSpec) { o.Dedicated = true },
		"EnclaveOptions.Enabled=true": func(o *cloud.LaunchSpec) {
			o.Claim.Spec.Resources.Requests = corev1.ResourceList{awsv1.ResourceNIPSlots: resource.MustParse("1")}
		},
		"node.pods=12":  func(o *cloud.LaunchSpec) { o.MaxPods = 12 },
		"node.pods=737": func(o *cloud.LaunchSpec) { o.MaxPods = 9000 },
		"NetworkInterface.4.DeviceIndex=1\nNetworkInterface.4.InterfaceType=efa\nNetworkInterface.4.NetworkCardIndex=3": func(o *cloud.LaunchSpec) {
			o.Claim.Spec.Resources.Requests = corev1.ResourceList{awsv1.ResourceEFA: resource.MustParse("1")}
		},
	} {
		spec := r.spec(class, model.OnDemand, "p4d.24xlarge")
		ask(&spec)
		if got := r.effects(spec); !strings.Contains(got, "\n"+effect+"\n") {
			t.Errorf("want %q among:%s", effect, got)
		}
	}
}

func TestTypesWhoseExpressionsDifferGetTemplatesOfTheirOwn(t *testing.T) {
	r := newFixture(t)
	// The three have the same image and limit on pods.
	spec := r.spec(r.class("kubelet: {kubeReserved: {memory: memory_mib / 8}}"), model.OnDemand, "c5.large", "m5.large", "m5d.large")
	if _, err := r.Prepare(r.ctx, spec); err != nil {
		t.Fatal(err)
	}
	var reserved []string
	for _, template := range r.account.Templates() {
		reserved = append(reserved, regexp.MustCompile(`memory: \S+`).FindString(template.Data.UserData))
	}
	want(t, "reservations", slices.Sorted(slices.Values(reserved)), []string{"memory: 1024Mi", "memory: 512Mi"})
}

func TestNodesOfAnIPv6ClusterGetAnIPv6Address(t *testing.T) {
	r := newFixture(t, func(s *setup) {
		s.server.Cluster.ServiceCIDR = "fd00:10::/108"
		s.provider.Kubernetes.DNS = func(context.Context) (string, error) { return "", nil }
	})
	got := r.effects(r.spec(r.class("ipPrefixCount: 1"), model.OnDemand, "m5.large"))
	for _, effect := range []string{"Ipv6AddressCount=1", "Ipv6PrefixCount=1", "PrimaryIpv6=true", "cidr: fd00:10::/108"} {
		if !strings.Contains(got, effect) {
			t.Errorf("want %q among:%s", effect, got)
		}
	}
}

func TestAnIsolatedRegionIsNotToldOfIPv6Metadata(t *testing.T) {
	r := newFixture(t, func(s *setup) {
		c := s.account.Catalog
		c.Region = "us-iso-east-1"
		for i := range c.Types {
			c.Types[i].Zones = []string{c.Region + "a"}
		}
	})
	if got := r.effects(r.spec(r.class(""), model.OnDemand, "m5.large")); strings.Contains(got, "HttpProtocolIpv6") {
		t.Errorf("want no HttpProtocolIpv6 among:%s", got)
	}
}
