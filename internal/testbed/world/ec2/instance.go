package ec2

import (
	"maps"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/dovetail-autoscaler/dovetail/internal/cloud/catalog"
)

// States of an instance.
const (
	Pending      = "pending"
	Running      = "running"
	Stopped      = "stopped"
	ShuttingDown = "shutting-down"
	Terminated   = "terminated"
)

// Capacity types. An instance in a reservation is on-demand.
const (
	OnDemand      = "on-demand"
	Spot          = "spot"
	CapacityBlock = "capacity-block"
)

// An Instance is an instance's state and history.
type Instance struct {
	ID           string
	Type         *catalog.InstanceType
	Zone, Subnet string
	CapacityType string
	Reservation  string
	State        string
	Image        Image
	// Template is what the instance was launched from, user data and disks included.
	Template LaunchData
	// Address is the primary address, and Name the private DNS name made from it.
	Address netip.Addr
	Name    string
	// Interfaces starts with the primary one. It is empty once terminated.
	Interfaces         []Interface
	Tags               Tags
	Fleet, ClientToken string
	// Price is the price in dollars an hour now, or when billing ended.
	Price float64
	// Cost is the dollars spent so far, through every change of price.
	Cost float64
	// These are zero until they happen. Billing ends at EndTime, when the
	// instance stops or starts to shut down.
	LaunchTime, RunningTime, EndTime, TerminatedTime time.Time
	// Interrupted reports that EC2 gave notice of taking the instance back.
	Interrupted bool
	// RebalanceRecommended reports that EC2 warned that it may do so.
	RebalanceRecommended bool
	Health               Health
	// StateReason is set if EC2 ended the instance at its launch.
	StateReason *Error
}

// Health holds an instance's status checks. The zero value is healthy.
type Health struct {
	// These are the times since when each check has failed.
	InstanceImpaired, SystemImpaired, EBSImpaired time.Time
	// EventCode names a scheduled event, such as instance-retirement, due at EventTime.
	EventCode string
	EventTime time.Time
}

// Alive reports whether the instance is pending or running.
func (i Instance) Alive() bool { return i.State == Pending || i.State == Running }

// ListedAt reports whether DescribeInstances still knows the instance at a time. It
// forgets one that was terminated more than an hour before.
func (i Instance) ListedAt(t time.Time) bool {
	return i.State != Terminated || t.Sub(i.TerminatedTime) <= time.Hour
}

// ProviderID returns the identifier that the instance's Node carries.
func (i Instance) ProviderID() string { return "aws:///" + i.Zone + "/" + i.ID }

// StateAt returns the state that the instance had at a past time, or "" before its launch.
func (i Instance) StateAt(t time.Time) string {
	reached := func(at time.Time) bool { return !at.IsZero() && !t.Before(at) }
	switch {
	case reached(i.TerminatedTime):
		return Terminated
	case reached(i.EndTime) && i.State == Stopped:
		return Stopped
	case reached(i.EndTime):
		return ShuttingDown
	case reached(i.RunningTime):
		return Running
	case t.Before(i.LaunchTime):
		return ""
	}
	return Pending
}

type instance struct {
	Instance
	enis     []*Interface
	billedTo time.Time
	prices   []priceChange // from its launch on
}

// Instances lists the instances that are not terminated, in launch order.
func (a *Account) Instances() []Instance {
	defer a.enter()()
	return a.viewInstances(a.live)
}

// VisitInstances is [Account.Instances] without the copies. visit must not call
// the account, nor keep or change the instance, whose Cost is not up to date.
func (a *Account) VisitInstances(visit func(*Instance)) {
	defer a.enter()()
	var interfaces []Interface
	for _, in := range a.live {
		interfaces = interfaces[:0]
		for _, eni := range in.enis {
			interfaces = append(interfaces, *eni)
		}
		in.Interfaces = interfaces
		visit(&in.Instance)
		in.Interfaces = nil
	}
}

// History lists every instance there has ever been, in launch order.
func (a *Account) History() []Instance {
	defer a.enter()()
	return a.viewInstances(a.launched)
}

// Instance returns one instance, terminated or not.
func (a *Account) Instance(id string) (Instance, error) {
	defer a.enter()()
	in, err := a.instance(id)
	if err != nil {
		return Instance{}, err
	}
	return a.viewInstance(in), nil
}

// Spend returns the dollars an hour being spent now, and the dollars spent so far.
func (a *Account) Spend() (perHour, total float64) {
	defer a.enter()()
	for _, in := range a.launched {
		total += a.cost(in)
		if in.Alive() {
			perHour += in.Price
		}
	}
	return perHour, total
}

func (a *Account) instance(id string) (*instance, error) {
	in := a.instances[id]
	if in == nil {
		return nil, Errorf(CodeInstanceNotFound, "The instance ID '%s' does not exist", id)
	}
	return in, nil
}

func (a *Account) viewInstances(list []*instance) []Instance {
	views := make([]Instance, len(list))
	for i, in := range list {
		views[i] = a.viewInstance(in)
	}
	return views
}

func (a *Account) viewInstance(in *instance) Instance {
	view := in.Instance
	view.Cost = a.cost(in)
	view.Interfaces = make([]Interface, len(in.enis))
	for i, eni := range in.enis {
		view.Interfaces[i] = *eni
	}
	return view
}

func (a *Account) cost(in *instance) float64 {
	if !in.Alive() {
		return in.Cost
	}
	return in.Cost + in.Price*a.now.Sub(in.billedTo).Hours()
}

func (a *Account) bill(in *instance) { in.Cost, in.billedTo = a.cost(in), a.now }

// TagInstance adds tags to an instance, replacing those with the same keys.
func (a *Account) TagInstance(id string, tags Tags) error {
	defer a.enter()()
	in, err := a.instance(id)
	if err != nil {
		return err
	}
	counted := maps.Clone(in.Tags)
	maps.DeleteFunc(counted, func(key, _ string) bool { return strings.HasPrefix(key, "aws:") })
	if err := checkTags(MergeTags(counted, tags)); err != nil {
		return err
	}
	in.Tags = MergeTags(in.Tags, tags)
	return nil
}

// Terminate ends instances. It is idempotent, and with one unknown ID it ends none.
func (a *Account) Terminate(ids ...string) error {
	defer a.enter()()
	for _, id := range ids {
		if _, err := a.instance(id); err != nil {
			return err
		}
	}
	for _, id := range ids {
		a.terminate(a.instances[id])
	}
	return nil
}

// Stop stops an instance as its owner might. It keeps its addresses.
func (a *Account) Stop(id string) error {
	return a.withInstance(id, func(in *instance) {
		if in.Alive() {
			a.endBilling(in)
			a.setState(in, "stopping")
			a.setState(in, Stopped)
		}
	})
}

// SetHealth sets the results of an instance's status checks.
func (a *Account) SetHealth(id string, health Health) error {
	return a.withInstance(id, func(in *instance) { in.Health = health })
}

func (a *Account) withInstance(id string, change func(*instance)) error {
	defer a.enter()()
	in, err := a.instance(id)
	if err != nil {
		return err
	}
	change(in)
	return nil
}

func (a *Account) terminate(in *instance) {
	if in.State == ShuttingDown || in.State == Terminated {
		return
	}
	if in.Alive() {
		a.endBilling(in)
	}
	a.setState(in, ShuttingDown)
	a.after(a.opts.ShutdownFor, func() {
		for _, eni := range in.enis {
			a.deleteInterface(eni)
		}
		in.enis, in.TerminatedTime = nil, a.now
		a.live = slices.DeleteFunc(a.live, func(other *instance) bool { return other == in })
		a.setState(in, Terminated)
	})
}

func (a *Account) endBilling(in *instance) {
	a.bill(in)
	in.EndTime = a.now
	if r := a.reservation(in.Reservation); r != nil {
		r.Used--
	}
}

func (a *Account) setState(in *instance, state string) {
	in.State = state
	a.publishInstanceEvent(in, "EC2 Instance State-change Notification", instanceDetail{ID: in.ID, State: state})
}

func (a *Account) privateName(addr netip.Addr) string {
	host := "ip-" + strings.ReplaceAll(addr.String(), ".", "-")
	if a.Region() == "us-east-1" {
		return host + ".ec2.internal"
	}
	return host + "." + a.Region() + ".compute.internal"
}
