package v1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dovetail-autoscaler/dovetail/api/unknown"
)

// An EC2NodeClass says how to launch a node on EC2: its network, image,
// identity, disks and kubelet settings.
// +kubebuilder:object:root=true
// +kubebuilder:resource:path=ec2nodeclasses,scope=Cluster,categories=karpenter,shortName=ec2nc;ec2ncs
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name=Role,type=string,priority=1,JSONPath=`.spec.role`
type EC2NodeClass struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec   EC2NodeClassSpec   `json:"spec,omitzero"`
	Status EC2NodeClassStatus `json:"status,omitempty"`

	// Unknown lists what was not understood when the object was decoded. It is not stored.
	Unknown unknown.Fields `json:"-"`
}

// EC2NodeClassList is a list of EC2NodeClasses.
// +kubebuilder:object:root=true
type EC2NodeClassList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []EC2NodeClass `json:"items"`
}

// EC2NodeClassSpec is what a class's owner asks for. A resource is selected if
// it matches every field of any one term.
// +kubebuilder:validation:XValidation:rule="has(self.role) != has(self.instanceProfile)",message="set exactly one of role and instanceProfile"
// +kubebuilder:validation:XValidation:rule="has(self.amiFamily) || self.amiSelectorTerms.exists(t, has(t.alias))",message="amiFamily is required unless amiSelectorTerms has an alias"
// +kubebuilder:validation:XValidation:rule="!has(self.amiFamily) || self.amiFamily == 'Custom' || self.amiSelectorTerms.all(t, !has(t.alias) || t.alias.startsWith(self.amiFamily.lowerAscii() + '@'))",message="amiFamily must be the alias's family or Custom"
type EC2NodeClassSpec struct {
	// SubnetSelectorTerms select the subnets that nodes may be launched in.
	// +required
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=30
	// +kubebuilder:validation:XValidation:rule="self.all(t, has(t.id) || has(t.tags))",message="each term needs id or tags"
	// +kubebuilder:validation:XValidation:rule="self.exists(t, !has(t.id) || !has(t.tags))",message="id cannot be combined with other fields"
	SubnetSelectorTerms []SubnetSelectorTerm `json:"subnetSelectorTerms" hash:"ignore"`
	// SecurityGroupSelectorTerms select security groups. A node gets all of them.
	// +required
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=30
	// +kubebuilder:validation:XValidation:rule="self.all(t, has(t.id) || has(t.name) || has(t.tags))",message="each term needs id, name or tags"
	// +kubebuilder:validation:XValidation:rule="self.exists(t, !has(t.id) || !(has(t.name) || has(t.tags)))",message="id cannot be combined with other fields"
	// +kubebuilder:validation:XValidation:rule="self.exists(t, !has(t.name) || !(has(t.id) || has(t.tags)))",message="name cannot be combined with other fields"
	SecurityGroupSelectorTerms []SecurityGroupSelectorTerm `json:"securityGroupSelectorTerms" hash:"ignore"`
	// CapacityReservationSelectorTerms select the reservations that nodes may use.
	// +kubebuilder:validation:MaxItems=30
	// +kubebuilder:validation:XValidation:rule="self.all(t, has(t.id) || has(t.tags) || has(t.instanceMatchCriteria))",message="each term needs id, tags or instanceMatchCriteria"
	// +kubebuilder:validation:XValidation:rule="self.exists(t, !has(t.id) || !(has(t.tags) || has(t.ownerID) || has(t.instanceMatchCriteria)))",message="needs a term, and id cannot be combined with other fields"
	CapacityReservationSelectorTerms []CapacityReservationSelectorTerm `json:"capacityReservationSelectorTerms,omitempty" hash:"ignore"`
	// PlacementGroupSelector names the placement group that nodes join.
	PlacementGroupSelector *PlacementGroupSelector `json:"placementGroupSelector,omitempty"`
	// AssociatePublicIPAddress overrides the subnet's choice of whether nodes
	// get a public address.
	AssociatePublicIPAddress *bool `json:"associatePublicIPAddress,omitempty"`
	// IPPrefixCount is how many address prefixes the primary interface starts with.
	// +kubebuilder:validation:Minimum=0
	IPPrefixCount *int32 `json:"ipPrefixCount,omitempty" hash:"ignore"`
	// AMISelectorTerms select images. A node boots the newest that suits its type.
	// +required
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=30
	// +kubebuilder:validation:XValidation:rule="size(self) == 1 || self.all(t, !has(t.alias))",message="an alias must be the only term"
	AMISelectorTerms []AMISelectorTerm `json:"amiSelectorTerms" hash:"ignore"`
	// AMIFamily sets the format of user data and the default disks. An alias
	// implies it.
	AMIFamily Family `json:"amiFamily,omitempty" hash:"ignore"`
	// UserData is merged with the settings that join a node to the cluster, which
	// win any clash. With the Custom family it is sent as it is.
	UserData *string `json:"userData,omitempty"`
	// Role is the nodes' IAM role. The controller keeps an instance profile for it.
	// +kubebuilder:validation:MinLength=1
	Role string `json:"role,omitempty"`
	// InstanceProfile is an existing instance profile, to use in place of role.
	// +kubebuilder:validation:MinLength=1
	InstanceProfile *string `json:"instanceProfile,omitempty"`
	// Tags go on every AWS resource made for this class.
	// +kubebuilder:validation:XValidation:rule="!('' in self)",message="a tag's key cannot be empty"
	// +kubebuilder:validation:XValidation:rule="!self.exists(k, k.startsWith('kubernetes.io/cluster'))",message="tags that begin with kubernetes.io/cluster are restricted"
	// +kubebuilder:validation:XValidation:rule="!['eks:eks-cluster-name', 'karpenter.sh/nodepool', 'karpenter.sh/nodeclaim', 'karpenter.k8s.aws/ec2nodeclass'].exists(k, k in self)",message="the tags eks:eks-cluster-name, karpenter.sh/nodepool, karpenter.sh/nodeclaim and karpenter.k8s.aws/ec2nodeclass are restricted"
	Tags map[string]string `json:"tags,omitzero"`
	// Kubelet holds fields of the kubelet's own configuration file. AL2023 takes any but
	// registerWithTaints. Other families take clusterDNS, maxPods, podsPerCore, kubeReserved,
	// systemReserved, evictionHard, evictionSoft, evictionSoftGracePeriod, evictionMaxPodGracePeriod,
	// imageGCHighThresholdPercent, imageGCLowThresholdPercent and cpuCFSQuota. With the feature gate
	// NodeClassCEL, maxPods and the reservations may be CEL expressions. The controller checks
	// the settings, and reports a mistake in the condition ValidationSucceeded.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:validation:Type=object
	// +kubebuilder:pruning:PreserveUnknownFields
	Kubelet *KubeletConfiguration `json:"kubelet,omitempty"`
	// BlockDeviceMappings replace the family's default disks.
	// +kubebuilder:validation:MaxItems=50
	// +kubebuilder:validation:XValidation:rule="size(self.filter(m, has(m.rootVolume) && m.rootVolume)) < 2",message="only one mapping can be the rootVolume"
	BlockDeviceMappings []BlockDeviceMapping `json:"blockDeviceMappings,omitzero"`
	// InstanceStorePolicy RAID0 turns a node's local disks into its ephemeral storage.
	InstanceStorePolicy InstanceStorePolicy `json:"instanceStorePolicy,omitempty"`
	// NetworkInterfaces lists the interfaces that a node is launched with.
	// +kubebuilder:validation:MaxItems=150
	// +kubebuilder:validation:XValidation:rule="size(self) == 0 || self.exists(n, n.networkCardIndex == 0 && n.deviceIndex == 0 && n.interfaceType == 'interface')",message="device 0 of card 0 must be listed, with the type interface"
	// +kubebuilder:validation:XValidation:rule="self.all(a, self.exists_one(b, a.networkCardIndex == b.networkCardIndex && a.deviceIndex == b.deviceIndex))",message="each pair of networkCardIndex and deviceIndex can appear only once"
	// +kubebuilder:validation:XValidation:rule="self.all(a, a.interfaceType != 'efa-only' || self.exists_one(b, a.networkCardIndex == b.networkCardIndex && b.interfaceType == 'efa-only'))",message="a card can have only one efa-only interface"
	NetworkInterfaces []NetworkInterface `json:"networkInterfaces,omitzero"`
	// DetailedMonitoring makes EC2 report metrics every minute.
	DetailedMonitoring *bool `json:"detailedMonitoring,omitempty"`
	// MetadataOptions govern the instance metadata service. By default it needs
	// tokens and is out of reach of pods that are not on the host's network.
	// +kubebuilder:default={httpEndpoint: "enabled", httpProtocolIPv6: "disabled", httpPutResponseHopLimit: 1, httpTokens: "required"}
	MetadataOptions *MetadataOptions `json:"metadataOptions,omitempty"`
	// EnclaveOptions turns on Nitro Enclaves, and so rules out the types that lack them.
	EnclaveOptions *EnclaveOptions `json:"enclaveOptions,omitempty"`
	// ConnectionTracking sets how long the interfaces remember idle connections.
	ConnectionTracking *ConnectionTracking `json:"connectionTracking,omitempty"`
	// Context is passed to CreateFleet, in a field that AWS reserves.
	Context *string `json:"context,omitempty"`
	// CPUOptions holds processor settings.
	CPUOptions *CPUOptions `json:"cpuOptions,omitempty"`
}
