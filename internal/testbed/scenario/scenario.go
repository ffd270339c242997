// Package scenario defines the files that describe a test of an autoscaler,
// and the result of running one.
//
// It is shared by every world that runs scenarios, in real or virtual time. A
// world implements [World]; [Run] walks the timeline, does all the accounting
// and judges the expectations, so two worlds' results mean the same thing. Run
// also plays the HPA controller, and turns loads, roll-outs and repeats into the
// plain steps that a world takes. The package imports no client and reads no clock.
//
// Parsing is strict: an unknown or repeated field is an error, and every error
// names its file and field.
package scenario

import (
	"time"

	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/profile"
)

// Version is the version of the scenario format.
const Version = 1

// ClusterName names the cluster. The default subnets carry it under [DiscoveryTag].
const ClusterName = "bench"

// DiscoveryTag is the tag by which node classes find subnets and security groups.
const DiscoveryTag = "karpenter.sh/discovery"

// A Scenario is a cluster, what happens to it and what should come of that.
// One returned by [Load] is valid and has its defaults filled in.
type Scenario struct {
	Version int `json:"version"`
	// Name defaults to the file's name without its extension.
	Name        string `json:"name"`
	Description string `json:"description"`
	// Seed fixes the random choices of the world and of the steps.
	Seed int64 `json:"seed"`

	// Manifests are created before the controller starts.
	Manifests []Manifest `json:"manifests"`
	Pools     PoolEdits  `json:"pools"`
	Account
	Nodes      Nodes           `json:"nodes"`
	Scheduler  profile.Profile `json:"scheduler"`
	Controller Controller      `json:"controller"`

	Timeline []Step `json:"timeline"`
	// Expect is judged after the last step.
	Expect *Expectation `json:"expect"`

	// endAfter is set by [Scenario.EndAfter].
	endAfter time.Duration
}

// Controller configures the autoscaler under test.
type Controller struct {
	Env  map[string]string `json:"env"`
	Args []string          `json:"args"`
	// ServiceAccount, as namespace/name, limits the controller to the rights
	// that the manifests grant it. By default Dovetail has those of its Helm
	// chart, and another controller has all.
	ServiceAccount string `json:"serviceAccount"`
	// CacheLag is how late the controller's informers see each change, in the simulator.
	CacheLag Duration `json:"cacheLag"`
}

// SetEnv sets one of the controller's variables.
func (c *Controller) SetEnv(name, value string) {
	if c.Env == nil {
		c.Env = map[string]string{}
	}
	c.Env[name] = value
}

// defaults returns what a file's fields are read over.
func defaults() *Scenario {
	return &Scenario{
		Seed: 1,
		Nodes: Nodes{
			BootTime:      Duration(5 * time.Second),
			AgentTime:     Duration(time.Second),
			PodStartTime:  Duration(time.Second),
			CNITimeFactor: 0.1,
		},
	}
}
