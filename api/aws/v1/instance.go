package v1

import "k8s.io/apimachinery/pkg/api/resource"

// A BlockDeviceMapping attaches one EBS volume at launch.
type BlockDeviceMapping struct {
	// DeviceName is the name that the volume is attached under, such as /dev/xvda.
	DeviceName *string `json:"deviceName,omitempty"`
	// EBS describes the volume.
	EBS *BlockDevice `json:"ebs,omitempty"`
	// RootVolume marks the volume that holds the kubelet's directory, whose size
	// is the node's ephemeral storage.
	RootVolume bool `json:"rootVolume,omitempty"`
}

// A BlockDevice describes an EBS volume.
// +kubebuilder:validation:XValidation:rule="has(self.volumeSize) || has(self.snapshotID)",message="a volume needs volumeSize or snapshotID"
// +kubebuilder:validation:XValidation:rule="!has(self.volumeInitializationRate) || (has(self.snapshotID) && size(self.snapshotID) > 0)",message="volumeInitializationRate needs snapshotID"
type BlockDevice struct {
	// DeleteOnTermination says whether the volume goes with its instance.
	DeleteOnTermination *bool `json:"deleteOnTermination,omitempty"`
	// Encrypted says whether the volume is encrypted.
	Encrypted *bool `json:"encrypted,omitempty"`
	// IOPS is the provisioned operations a second, for gp3, io1 and io2.
	IOPS *int64 `json:"iops,omitempty"`
	// KMSKeyID is the ID, alias or ARN of the key to encrypt with.
	KMSKeyID *string `json:"kmsKeyID,omitempty"`
	// SnapshotID is the snapshot that the volume starts from.
	SnapshotID *string `json:"snapshotID,omitempty"`
	// Throughput is the provisioned MiB a second, for gp3.
	Throughput *int64 `json:"throughput,omitempty"`
	// VolumeInitializationRate is how many MiB a second are fetched from the snapshot.
	// +kubebuilder:validation:Minimum=100
	// +kubebuilder:validation:Maximum=300
	VolumeInitializationRate *int32 `json:"volumeInitializationRate,omitempty"`
	// VolumeSize is a whole number of Gi, G, Ti or T, up to 59000Gi, 64000G, 58Ti or 64T.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Pattern=`^(([1-9][0-9]{0,3}|([1-4][0-9]|5[0-8])[0-9]{3}|59000)Gi|([1-9][0-9]{0,3}|([1-5][0-9]|6[0-3])[0-9]{3}|64000)G|([1-9]|[1-4][0-9]|5[0-8])Ti|([1-9]|[1-5][0-9]|6[0-4])T)$`
	VolumeSize *resource.Quantity `json:"volumeSize,omitempty" hash:"string"`
	// VolumeType is the EBS volume type.
	// +kubebuilder:validation:Enum=standard;io1;io2;gp2;gp3;sc1;st1
	VolumeType *string `json:"volumeType,omitempty"`
}

// An InstanceStorePolicy says what becomes of an instance's local disks.
// +kubebuilder:validation:Enum=RAID0
type InstanceStorePolicy string

// InstanceStorePolicyRAID0 stripes the local disks into the node's ephemeral storage.
const InstanceStorePolicyRAID0 InstanceStorePolicy = "RAID0"

// A NetworkInterface is an interface that an instance is launched with.
type NetworkInterface struct {
	// NetworkCardIndex picks the network card.
	// +required
	// +kubebuilder:validation:Minimum=0
	NetworkCardIndex int32 `json:"networkCardIndex"`
	// DeviceIndex is the interface's place on its card.
	// +required
	// +kubebuilder:validation:Minimum=0
	DeviceIndex int32 `json:"deviceIndex"`
	// InterfaceType is interface, or efa-only for an Elastic Fabric Adapter with no addresses.
	// +required
	InterfaceType InterfaceType `json:"interfaceType"`
}

// An InterfaceType is a kind of network interface.
// +kubebuilder:validation:Enum=interface;efa-only
type InterfaceType string

// Interface types.
const (
	InterfaceTypeInterface InterfaceType = "interface"
	InterfaceTypeEFAOnly   InterfaceType = "efa-only"
)

// MetadataOptions govern the instance metadata service.
type MetadataOptions struct {
	// HTTPEndpoint switches the service on or off.
	// +kubebuilder:default=enabled
	// +kubebuilder:validation:Enum=enabled;disabled
	HTTPEndpoint *string `json:"httpEndpoint,omitempty"`
	// HTTPProtocolIPv6 switches its IPv6 address on or off.
	// +kubebuilder:default=disabled
	// +kubebuilder:validation:Enum=enabled;disabled
	HTTPProtocolIPv6 *string `json:"httpProtocolIPv6,omitempty"`
	// HTTPPutResponseHopLimit is how many hops a token may travel. Pods that are
	// not on the host's network need 2.
	// +kubebuilder:default=1
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=64
	HTTPPutResponseHopLimit *int64 `json:"httpPutResponseHopLimit,omitempty"`
	// HTTPTokens is required for IMDSv2 alone, or optional to allow IMDSv1 too.
	// +kubebuilder:default=required
	// +kubebuilder:validation:Enum=required;optional
	HTTPTokens *string `json:"httpTokens,omitempty"`
}

// EnclaveOptions govern Nitro Enclaves.
type EnclaveOptions struct {
	// Enabled lets a node run enclaves.
	// +required
	Enabled bool `json:"enabled"`
}

// IsEnabled reports whether enclaves are on. With nil options they are off.
func (o *EnclaveOptions) IsEnabled() bool { return o != nil && o.Enabled }

// ConnectionTracking holds idle time-outs, in seconds.
// +kubebuilder:validation:XValidation:rule="has(self.udpTimeout) || has(self.udpStreamTimeout) || has(self.tcpEstablishedTimeout)",message="set at least one time-out"
type ConnectionTracking struct {
	// TCPEstablishedTimeout applies to established TCP connections.
	// +kubebuilder:validation:Minimum=60
	// +kubebuilder:validation:Maximum=432000
	TCPEstablishedTimeout *int32 `json:"tcpEstablishedTimeout,omitempty"`
	// UDPStreamTimeout applies to UDP flows with more than one exchange.
	// +kubebuilder:validation:Minimum=60
	// +kubebuilder:validation:Maximum=180
	UDPStreamTimeout *int32 `json:"udpStreamTimeout,omitempty"`
	// UDPTimeout applies to other UDP flows.
	// +kubebuilder:validation:Minimum=30
	// +kubebuilder:validation:Maximum=60
	UDPTimeout *int32 `json:"udpTimeout,omitempty"`
}

// CPUOptions holds processor settings.
type CPUOptions struct {
	// NestedVirtualization lets a node run virtual machines of its own.
	// +kubebuilder:validation:Enum=enabled;disabled
	NestedVirtualization *string `json:"nestedVirtualization,omitempty"`
}
