package model

// A Subnet is a source of addresses for nodes and pods.
type Subnet struct {
	ID, Zone string
	// Size is the number of addresses that the subnet offers when empty.
	Size int
	// Free is EC2's count of available addresses, which lags.
	Free int
}
