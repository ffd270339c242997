package model

import (
	"cmp"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/core/english"
)

// Observations is what Dovetail has learned from the nodes that it launched. Losing it is
// safe: each wrong forecast or failed launch is then repeated once, and learned again.
type Observations struct {
	Measurements []Measurement `json:"measurements,omitempty"`
	Breakers     []Breaker     `json:"breakers,omitempty"`
	// Avoided lists the launches to make only if nothing else will do.
	Avoided []Cooldown `json:"avoided,omitempty"`
	// Devices corrects the forecasts of DRA devices.
	Devices []ObservedDevices `json:"devices,omitempty"`
}

// A Measurement is what a real node offered of one resource. It is kept while
// some type of the class has offered less than was forecast.
type Measurement struct {
	Class string `json:"class"`
	// ClassHash is the [DriftFields.Hash] for which the measurement is valid.
	ClassHash    string              `json:"classHash,omitempty"`
	Resource     corev1.ResourceName `json:"resource"`
	InstanceType string              `json:"instanceType"`
	Capacity     int64               `json:"capacity"`
	Allocatable  int64               `json:"allocatable"`
	// WithoutEFA marks the memory of a node that could have had EFA interfaces, and
	// had none. Unmarked memory of such a type is that of a node with them.
	WithoutEFA bool `json:"withoutEFA,omitempty"`
	// Outlier reports that another node of the type offered what was forecast.
	Outlier bool `json:"outlier,omitempty"`
}

// A Breaker is a circuit breaker. It counts the launches in a row whose nodes did not
// work, or did not get their pods.
type Breaker struct {
	// For is a [PodSpec.Key], or "pool/NAME" for a static pool's nodes.
	For string `json:"for"`
	// Pool is the pool of the last failed node. Revision changes when that pool or its class is edited.
	Pool     string `json:"pool"`
	Revision string `json:"revision"`
	// Failures counts rounds of launches: a node that was launched before the last failure was
	// known does not add to it.
	Failures int `json:"failures"`
	// Claim, Reason and At identify the last failure, and Why describes it.
	Claim  string    `json:"claim"`
	Reason Reason    `json:"reason"`
	Why    string    `json:"why"`
	At     time.Time `json:"at"`
	// Until is when the next launch may be tried.
	Until time.Time `json:"until"`
}

// StartTimeouts bound how long a pool's new node may take to join and to initialise, from
// the creation of its NodeClaim. Zero means the default, and [Never] no bound.
type StartTimeouts struct{ Join, Startup time.Duration }

// DefaultStartTimeouts leave room for slow small nodes, bare metal and GPU drivers.
var DefaultStartTimeouts = StartTimeouts{Join: 15 * time.Minute, Startup: 30 * time.Minute}

// OrDefault fills in the timeouts that are not set.
func (t StartTimeouts) OrDefault() StartTimeouts {
	return StartTimeouts{cmp.Or(t.Join, DefaultStartTimeouts.Join), cmp.Or(t.Startup, DefaultStartTimeouts.Startup)}
}

// Reasons that concern new nodes. Subject is the instance type and Key the zone,
// unless stated, and Need is the time waited in seconds.
const (
	// NeverJoined: no Node appeared for the instance. Detail may name a likely cause.
	NeverJoined Reason = "NeverJoined"
	// EndedEarly: the instance was terminated before a Node appeared for it.
	EndedEarly Reason = "EndedEarly"
	// NeverInitialized: the Node joined but did not initialise; Detail says what is missing.
	NeverInitialized Reason = "NeverInitialized"
	// NeverUsed: the node started, but the pods that it was bought for stay pending.
	NeverUsed Reason = "NeverUsed"
	// NoLocalVolume: the node started, but has no volume of the storage class Detail that suits its pods.
	NoLocalVolume Reason = "NoLocalVolume"
	// LaunchesFailing: Have launches in a row from Pool have failed, the last as Detail says.
	// The next is tried at Until; if Until is zero, it is being tried now.
	LaunchesFailing Reason = "LaunchesFailing"
	// ForecastCorrected: the type Subject offers Have of the resource Key, where Need was forecast.
	ForecastCorrected Reason = "ForecastCorrected"
	// ZoneUnhealthy: Have of the Limit nodes in the zone Key are not ready.
	ZoneUnhealthy Reason = "ZoneUnhealthy"
	// Surplus: the static Pool has Have nodes and wants Limit.
	Surplus Reason = "Surplus"
	// StaticCapacityOff: Pool has replicas, but the feature gate is off.
	StaticCapacityOff Reason = "StaticCapacityOff"
)

func (c Cause) observationMessage() (string, bool) {
	waited := time.Duration(c.Need) * time.Second
	switch c.Reason {
	case NeverJoined:
		return fmt.Sprintf("an instance (%s in %s) did not join the cluster within %s; %s", c.Subject, c.Key, waited,
			cmp.Or(c.Detail, "check its console output, the class's user data and image, and the node role's access to the cluster")), true
	case EndedEarly:
		return fmt.Sprintf("an instance (%s in %s) was terminated before it joined the cluster; read its state transition reason in EC2, "+
			"and check that the controller's role may use the KMS key of its volumes", c.Subject, c.Key), true
	case NeverInitialized:
		return fmt.Sprintf("a node (%s in %s) joined but did not initialize within %s: %s", c.Subject, c.Key, waited, c.Detail), true
	case NeverUsed:
		return fmt.Sprintf("a node (%s in %s) started but the pods that it was bought for stay pending; see the scheduler's events on them", c.Subject, c.Key), true
	case NoLocalVolume:
		return fmt.Sprintf("a node (%s in %s) started but no local volume of storage class %s that suits the pod appeared on it; "+
			"check the daemon that publishes them, the claim's size, and that the pod selects types with local disks", c.Subject, c.Key, c.Detail), true
	case LaunchesFailing:
		next := "one more node is being tried"
		if !c.Until.IsZero() {
			next = "the next is tried at " + c.Until.UTC().Format("15:04:05 MST")
		}
		return fmt.Sprintf("launches from pool %s are backing off after failing %s, and %s. Last: %s", c.Pool, inARow(c.Have), next, c.Detail), true
	case ForecastCorrected:
		return fmt.Sprintf("a node of type %s offers %s of %s where %s was forecast, so it is planned with less, as are similar types until their nodes show otherwise; state its reservations in spec.kubelet",
			c.Subject, c.amount(c.Have), c.Key, c.amount(c.Need)), true
	case ZoneUnhealthy:
		return fmt.Sprintf("%d of the %s in %s %s not ready, so new nodes go to other zones where their pods allow",
			c.Have, english.Count(c.Limit, "node"), c.Key, english.Agree(c.Have, "is", "are")), true
	case Surplus:
		return fmt.Sprintf("pool %s has %s and spec.replicas is %d", c.Pool, english.Count(c.Have, "node"), c.Limit), true
	case StaticCapacityOff:
		return fmt.Sprintf("pool %s has spec.replicas, which has no effect until the feature gate StaticCapacity is on", c.Pool), true
	default:
		return "", false
	}
}
