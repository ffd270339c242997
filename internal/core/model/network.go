package model

// Network is what is known of how pods get addresses. With the zero value the
// CNI is unknown, and a node counts for its own address alone.
type Network struct {
	// CNIs lists the network plugins. A node runs the first whose rules it meets.
	CNIs []*CNI
	// Allocations lists the addresses that each of the cluster's instances holds, by instance
	// ID and with the instance's own subnet first. It was read before the subnets' counts of
	// free addresses, and is nil if it has never been read.
	Allocations map[string][]AddressAllocation
}

// A CNIKind says what hands out a node's pod addresses.
type CNIKind int

// The kinds of CNI.
const (
	// CNIUnknown is any plugin that is not recognised.
	CNIUnknown CNIKind = iota
	// CNIOverlay gives pods no IPv4 address of a subnet: an overlay, or IPv6.
	CNIOverlay
	// CNIVPC is the Amazon VPC CNI.
	CNIVPC
	// CNICilium is Cilium in ENI mode.
	CNICilium
	// CNIWindows is the VPC resource controller, which serves Windows nodes.
	CNIWindows
)

// A CNI is a network plugin with its settings, defaults applied.
type CNI struct {
	Kind CNIKind
	// NodeRules pick the nodes that run it.
	NodeRules []NodeRule

	// WarmIPs and MinimumIPs, if either is set, override WarmENIs and WarmPrefixes.
	WarmENIs, WarmPrefixes, WarmIPs, MinimumIPs int
	// MaxENIs, if not zero, lowers each type's interface limit.
	MaxENIs int
	// Prefixes is prefix delegation, and Trunk security groups for pods.
	Prefixes, Trunk bool
	// Discovery lets further interfaces go to [ForWholeZone] subnets.
	Discovery bool
	// Custom is set under custom networking.
	Custom *CustomNetworking
	// Subnets, if not empty, lists those that Cilium's further interfaces go to.
	Subnets []string
}

// CustomNetworking puts all of a node's pods in the subnet of its ENIConfig.
type CustomNetworking struct {
	// Annotation and Label are the keys that name a node's ENIConfig.
	Annotation, Label string
	// Subnets maps each ENIConfig to its subnet. It is empty if none could be read.
	Subnets map[string]string
}
