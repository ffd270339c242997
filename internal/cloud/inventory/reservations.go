package inventory

import (
	"maps"
	"slices"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
)

// SetReservations records the free count of each reservation that a class selects.
//
// It refuses an answer that lacks a reservation which the class's present
// selectors last found, if that would make a node in it drift for nothing: because
// the answer is wrongly empty, or because the reservation has ended and the
// inventory has yet to show that the node left it. describe reads one instance
// from EC2, and relist asks for all to be read again.
func (c *Cache) SetReservations(class *awsv1.EC2NodeClass, free map[string]int, describe func(id string) (cloud.Instance, error), relist func()) error {
	const ready = awsv1.ConditionCapacityReservationsReady
	var before []awsv1.CapacityReservation
	if class.IsTrue(ready) && class.Condition(ready).ObservedGeneration == class.Generation {
		before = class.Status.CapacityReservations
	}
	instances := c.Inventory().Instances
	for _, r := range before {
		at := slices.IndexFunc(instances, func(i cloud.Instance) bool { return i.Reservation == r.ID })
		if _, listed := free[r.ID]; listed || at < 0 {
			continue
		}
		if len(free) > 0 {
			if fresh, err := describe(instances[at].ID); err == nil && fresh.Reservation == r.ID {
				continue // it goes on, and is no longer selected
			}
			relist()
		}
		return &cloud.Unusable{Reason: "CapacityReservationsNotFound", Message: r.ID + " is not listed, although an instance runs in it", Empty: true}
	}
	if len(free) == 0 {
		free = nil
	}
	c.UpdateClass(class.Name, func(facts *cloud.ClassFacts) { facts.Reservations = free })
	return nil
}

// TakeReservation counts a launch against a reservation until it is read again.
func (c *Cache) TakeReservation(id string) {
	for class, facts := range c.Inventory().Classes {
		if facts.Reservations[id] == 0 {
			continue
		}
		c.UpdateClass(class, func(facts *cloud.ClassFacts) {
			if free := facts.Reservations[id]; free > 0 {
				facts.Reservations = maps.Clone(facts.Reservations)
				facts.Reservations[id] = free - 1
			}
		})
	}
}
