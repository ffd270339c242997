// Package interval holds the intervals at which the controller reads, decides and
// gives up. The simulator keeps the same ones, so that its runs take as long.
package interval

import "time"

// Reads from AWS.
const (
	Catalog    = 6 * time.Hour
	SpotPrices = 30 * time.Minute
	// LongestRetry bounds the wait after a read has failed.
	LongestRetry = 30 * time.Second

	// SubnetGap keeps a burst of launches from becoming a burst of reads.
	SubnetGap = 2 * time.Second
	// New nodes go on taking addresses while they boot, so after a launch the
	// subnets are read every BusySubnets for BusySubnetsFor.
	BusySubnets    = 10 * time.Second
	BusySubnetsFor = 3 * time.Minute
)

// The loops that decide. Each rests between passes that only a change asks for.
const (
	// Tick gathers a burst of events into one look at the cluster.
	Tick          = 50 * time.Millisecond
	ProvisionRest = 250 * time.Millisecond
	ReliefRest    = time.Second
	// Disruption rests less while an operation is under way.
	IdleDisruptionRest = 10 * time.Second
	BusyDisruptionRest = time.Second
)

// LaunchTimeout is how long a claim may go without an instance.
const LaunchTimeout = 5 * time.Minute
