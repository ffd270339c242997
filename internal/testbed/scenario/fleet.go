package scenario

import (
	"cmp"
	"slices"
	"time"

	"github.com/dovetail-autoscaler/dovetail/internal/frontend/record"
)

// Reasons that the recorder gives where no NodeClaim's condition does.
const (
	reasonInterrupted    = "Interrupted"
	reasonOutOfAddresses = "OutOfAddresses"
	reasonOther          = "Other"
)

// removalEvents lists the reasons for deleting a NodeClaim that only an event on it shows.
var removalEvents = []string{"NeverJoined", "EndedEarly", "NeverInitialized", "NeverUsed", "NoLocalVolume", "Surplus"}

// evictionCauses lists, sorted, what [fleetTracker.evictionCause] may return.
var evictionCauses = slices.Sorted(slices.Values(slices.Concat(removalEvents, []string{
	"Underutilized", "Empty", "Unbalanced", "OnDemandShare", "Unneeded", "Drifted", "Expiring", "Expired", "NoRoomForDaemon", "Unhealthy", "Deleted",
	reasonInterrupted, reasonOutOfAddresses, reasonOther,
})))

// A fleetTracker follows instances from launch to removal.
type fleetTracker struct {
	lifetimes []record.Lifetime
	// instances holds, by ID, those that exist or went in the latest observation.
	instances map[string]*trackedInstance
}

type trackedInstance struct {
	// index is its place in the lifetimes.
	index       int
	node, claim string
	// disruptionReason is that of its NodeClaim.
	disruptionReason string
	seen             bool
}

// update takes in the instances that exist now, and counts those that came and went.
func (t *fleetTracker) update(o *Observation, now time.Duration) (launches, removals int) {
	if t.instances == nil {
		t.instances = map[string]*trackedInstance{}
	}
	at := seconds(now)
	for _, instance := range o.Instances {
		in := t.instances[instance.ID]
		if in == nil {
			in = &trackedInstance{index: len(t.lifetimes)}
			t.instances[instance.ID], t.lifetimes = in, append(t.lifetimes, record.Lifetime{Instance: instance, Launched: at})
			launches++
		}
		if in.seen = true; instance.Interrupted {
			t.lifetimes[in.index].Reason = reasonInterrupted
		}
	}
	for id, in := range t.instances {
		switch life := &t.lifetimes[in.index]; {
		case in.seen:
			in.seen = false
		case life.Removed == nil:
			// It is kept for this observation, which may be the first to show why it went.
			life.Removed = new(at)
			removals++
		default:
			delete(t.instances, id)
		}
	}
	t.readNodes(o.Nodes, at)
	t.readReasons(o)
	return launches, removals
}

func (t *fleetTracker) readNodes(nodes []Node, at float64) {
	for _, node := range nodes {
		if in := t.instances[node.InstanceID]; in != nil {
			in.node = node.Name
			if life := &t.lifetimes[in.index]; node.Ready && life.Ready == nil && life.Removed == nil {
				life.Node, life.Ready = node.Name, new(at)
			}
		}
	}
}

func (t *fleetTracker) readReasons(o *Observation) {
	for _, claim := range o.Claims {
		if in := t.instances[claim.InstanceID]; in != nil {
			life := &t.lifetimes[in.index]
			life.Pool, life.Reason = claim.Pool, cmp.Or(life.Reason, claim.RemovalReason)
			in.claim, in.disruptionReason = claim.Name, claim.DisruptionReason
		}
	}
	for _, event := range o.Events {
		if event.Kind != "NodeClaim" || !slices.Contains(removalEvents, event.Reason) {
			continue
		}
		for _, in := range t.instances {
			if life := &t.lifetimes[in.index]; in.claim == event.Name && life.Reason != reasonInterrupted {
				life.Reason = event.Reason
			}
		}
	}
}

// evictionCause says why the controller evicted a pod, as far as its node shows.
func (t *fleetTracker) evictionCause(pod Pod) string {
	if pod.Node == "" {
		return reasonOther
	}
	// An instance may take the name of one that has just gone.
	var newest *trackedInstance
	for _, in := range t.instances {
		if in.node == pod.Node && (newest == nil || in.index > newest.index) {
			newest = in
		}
	}
	var reason string
	if newest != nil {
		reason = cmp.Or(t.lifetimes[newest.index].Reason, newest.disruptionReason)
	}
	// Only a pod that cannot get an address is evicted from a node that stays.
	if pod.Phase != Running {
		return cmp.Or(reason, reasonOutOfAddresses)
	}
	return cmp.Or(reason, reasonOther)
}

// fleet groups like instances.
func fleet(o *Observation) []record.FleetEntry {
	instanceOf, pods := map[string]string{}, map[string]int{}
	for _, node := range o.Nodes {
		instanceOf[node.Name] = node.InstanceID
	}
	for _, pod := range o.Pods {
		pods[instanceOf[pod.Node]]++
	}
	entries, index := []record.FleetEntry{}, map[record.FleetEntry]int{}
	for _, instance := range o.Instances {
		key := record.FleetEntry{InstanceType: instance.Type, Zone: instance.Zone, CapacityType: instance.CapacityType}
		if _, ok := index[key]; !ok {
			index[key] = len(entries)
			entries = append(entries, key)
		}
		entry := &entries[index[key]]
		entry.Count++
		entry.Pods += pods[instance.ID]
		entry.CostPerHour += instance.PricePerHour
	}
	slices.SortFunc(entries, func(a, b record.FleetEntry) int {
		return cmp.Or(cmp.Compare(a.InstanceType, b.InstanceType), cmp.Compare(a.Zone, b.Zone), cmp.Compare(a.CapacityType, b.CapacityType))
	})
	return entries
}

func zoneShares(instances []record.Instance) map[string]float64 {
	shares, total := map[string]float64{}, 0.0
	for _, instance := range instances {
		shares[instance.Zone] += float64(instance.VCPUs)
		total += float64(instance.VCPUs)
	}
	for zone := range shares {
		shares[zone] /= total
	}
	return shares
}

func largestShare(instances []record.Instance) float64 {
	largest, total := 0, 0
	for _, instance := range instances {
		largest, total = max(largest, instance.VCPUs), total+instance.VCPUs
	}
	return float64(largest) / float64(max(1, total))
}

func oneNodeWorkloads(pods []Pod) (count int) {
	type placement struct {
		workload Workload
		node     string
	}
	all, together := map[Workload]int{}, map[placement]int{}
	for _, pod := range pods {
		all[pod.Workload]++
		together[placement{pod.Workload, pod.Node}]++
	}
	for p, n := range together {
		if p.node != "" && n > 1 && n == all[p.workload] {
			count++
		}
	}
	return count
}

// leaks names the instances with no NodeClaim, and the NodeClaims and nodes whose instance is gone.
func leaks(o *Observation) []string {
	live, claimed := map[string]bool{}, map[string]bool{}
	for _, instance := range o.Instances {
		live[instance.ID] = true
	}
	var found []string
	for _, claim := range o.Claims {
		claimed[claim.InstanceID] = true
		if claim.InstanceID != "" && !live[claim.InstanceID] {
			found = append(found, "NodeClaim "+claim.Name)
		}
	}
	for _, node := range o.Nodes {
		if !live[node.InstanceID] {
			found = append(found, "Node "+node.Name)
		}
	}
	for _, instance := range o.Instances {
		if !claimed[instance.ID] {
			found = append(found, "instance "+instance.ID)
		}
	}
	return found
}
