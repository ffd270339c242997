package planner

import (
	"maps"
	"slices"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/cost"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/scheduling"
)

// fewLaunches is the most nodes of a pool that share spare room: two in each of three zones. A
// larger purchase has gaps enough of its own.
const fewLaunches = 6

// withSpareRoom places a request again on larger nodes, if recent arrivals show that the
// spare room saves more waiting than it costs. Otherwise it returns the exact placement.
func withSpareRoom(s *model.Snapshot, request scheduling.Request, exact scheduling.Placement) scheduling.Placement {
	byPool := map[string][]model.Launch{}
	for _, l := range exact.Launches() {
		byPool[l.Pool] = append(byPool[l.Pool], l)
	}
	rooms, worth := map[string]model.Resources{}, map[string]float64{}
	for pool, launches := range byPool {
		if len(launches) > fewLaunches {
			continue
		}
		if room, multiple := cost.SpareRoom(s.Memory.Arrivals, launches, s.Now); room != nil {
			rooms[pool], worth[pool] = room, multiple
		}
	}
	if len(rooms) == 0 {
		return exact
	}
	// Node sizes come in steps, so half the room may pay where all of it does not.
	for _, divisor := range []int{1, 2} {
		spare := map[string]model.Resources{}
		for pool, room := range rooms {
			spare[pool] = model.Resources{}
			for name, amount := range room {
				spare[pool][name] = amount / int64(len(byPool[pool])*divisor)
			}
		}
		withSpare := scheduling.NewSchedulerWithSpare(s, request.Pods, spare).Place(request)
		saved := 0.0
		for _, l := range withSpare.Launches() {
			saved += worth[l.Pool] * l.Price() * largestShare(spare[l.Pool], l.Choices[0].Type.Allocatable)
		}
		if withSpare.Cost()-exact.Cost() <= saved && len(withSpare.Launches()) <= len(exact.Launches()) && maps.Equal(podsByKind(withSpare), podsByKind(exact)) {
			return withSpare
		}
	}
	return exact
}

// podsByKind counts the pods that get new nodes, by pool and capacity type. A second placement
// must not change that, as it would by using up a limit or outgrowing a reservation.
func podsByKind(p scheduling.Placement) map[[2]string]int {
	pods := map[[2]string]int{}
	for _, l := range p.Launches() {
		pods[[2]string{l.Pool, l.CapacityType}] += len(l.Pods)
	}
	return pods
}

func largestShare(part, whole model.Resources) float64 {
	shares := []float64{0}
	for name, amount := range part {
		if offered := whole.Offered(name); offered > 0 {
			shares = append(shares, min(1, float64(amount)/float64(offered)))
		}
	}
	return slices.Max(shares)
}
