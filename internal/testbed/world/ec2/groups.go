package ec2

import (
	"cmp"
	"slices"
	"time"
)

// A SecurityGroup has no rules: nothing here sends packets.
type SecurityGroup struct {
	ID, Name string
	// VPC defaults to [VPC].
	VPC  string
	Tags Tags
}

// AddSecurityGroup makes a security group, and an ID for it if it has none.
func (a *Account) AddSecurityGroup(g SecurityGroup) SecurityGroup {
	defer a.enter()()
	g.ID, g.VPC = cmp.Or(g.ID, a.newID("sg")), cmp.Or(g.VPC, VPC)
	a.groups = append(a.groups, g)
	return g
}

// SecurityGroups lists the security groups in the order they were made.
func (a *Account) SecurityGroups() []SecurityGroup {
	defer a.enter()()
	return slices.Clone(a.groups)
}

// A PlacementGroup limits where its instances go: a cluster group to one zone,
// a spread group to seven instances a zone.
type PlacementGroup struct {
	ID, Name string
	// Strategy is cluster, spread or partition.
	Strategy   string
	Partitions int
	Tags       Tags
}

// AddPlacementGroup makes a placement group, and an ID for it if it has none.
func (a *Account) AddPlacementGroup(g PlacementGroup) PlacementGroup {
	defer a.enter()()
	g.ID = cmp.Or(g.ID, a.newID("pg"))
	a.placements = append(a.placements, g)
	return g
}

// PlacementGroups lists the placement groups in the order they were made.
func (a *Account) PlacementGroups() []PlacementGroup {
	defer a.enter()()
	return slices.Clone(a.placements)
}

func (a *Account) placement(nameOrID string) *PlacementGroup {
	for i, g := range a.placements {
		if nameOrID != "" && (g.ID == nameOrID || g.Name == nameOrID) {
			return &a.placements[i]
		}
	}
	return nil
}

func (a *Account) checkPlacement(in *instance) error {
	group := a.placement(in.Template.PlacementGroup)
	if group == nil {
		return nil
	}
	here, elsewhere := 0, 0
	for _, other := range a.live {
		switch {
		case !other.Alive() || a.placement(other.Template.PlacementGroup) != group:
		case other.Zone == in.Zone:
			here++
		default:
			elsewhere++
		}
	}
	switch {
	case group.Strategy == "cluster" && elsewhere > 0:
		return Errorf(CodeInvalidValue, "The cluster placement group '%s' is in another zone than %s.", group.Name, in.Zone)
	case group.Strategy == "spread" && here >= 7:
		return Errorf(CodeNoCapacity, "You've reached the limit of instances in this spread placement group. A spread placement group can have up to seven instances per Availability Zone.")
	case group.Strategy == "partition" && in.Template.Partition > group.Partitions:
		return Errorf(CodeInvalidValue, "The placement group '%s' has no partition %d.", group.Name, in.Template.Partition)
	case group.Strategy == "partition" && in.Template.Partition == 0:
		in.Template.Partition = 1 + here%max(1, group.Partitions)
	}
	return nil
}

// A Reservation is a targeted capacity reservation or a capacity block.
type Reservation struct {
	ID, Type, Zone string
	Count, Used    int
	Block          bool
	Interruptible  bool
	// End is zero for a reservation that does not expire.
	End  time.Time
	Tags Tags
}

// ActiveAt reports whether the reservation had not expired at a time.
func (r Reservation) ActiveAt(t time.Time) bool { return r.End.IsZero() || t.Before(r.End) }

// AddReservation makes a reservation, and an ID for it if it has none. At its
// end a block's instances are terminated, and others go on as plain on-demand.
func (a *Account) AddReservation(r Reservation) Reservation {
	defer a.enter()()
	r.ID, r.Used = cmp.Or(r.ID, a.newID("cr")), 0
	a.reservations = append(a.reservations, &r)
	if !r.End.IsZero() {
		a.after(r.End.Sub(a.now), func() { a.expire(&r) })
	}
	return r
}

func (a *Account) expire(r *Reservation) {
	for _, in := range a.live {
		switch {
		case in.Reservation != r.ID:
		case r.Block:
			a.terminate(in)
		default:
			in.Reservation = ""
		}
	}
	r.Used = 0
}

// Reservations lists the reservations in the order they were made.
func (a *Account) Reservations() []Reservation {
	defer a.enter()()
	list := make([]Reservation, len(a.reservations))
	for i, r := range a.reservations {
		list[i] = *r
	}
	return list
}

func (a *Account) reservation(id string) *Reservation {
	for _, r := range a.reservations {
		if r.ID == id {
			return r
		}
	}
	return nil
}

func (a *Account) checkReservation(in *instance) error {
	r := a.reservation(in.Reservation)
	switch {
	case r == nil:
		return Errorf("InvalidCapacityReservationId.NotFound", "The capacity reservation '%s' was not found.", in.Reservation)
	case r.Type != in.Type.Name || r.Zone != in.Zone || in.CapacityType == Spot || r.Block != (in.CapacityType == CapacityBlock):
		return Errorf(CodeInvalidValue, "The instance's attributes do not match those of capacity reservation %s.", r.ID)
	case r.Used >= r.Count || !r.ActiveAt(a.now):
		return Errorf("ReservationCapacityExceeded", "The reservation %s does not have sufficient compatible and available capacity for this request.", r.ID)
	}
	return nil
}
