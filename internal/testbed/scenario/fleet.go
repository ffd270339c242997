package scenario

import (
	"cmp"
	"slices"
	"time"

	"github.com/dovetail-autoscaler/dovetail/internal/frontend/record"
)

// A fleetTracker follows instances from launch to removal.
type fleetTracker struct {
	lifetimes []record.Lifetime
	// live indexes lifetimes by the ID of each instance that still exists.
	live map[string]int
}

// update takes in the instances that exist now, and counts those that came and went.
func (b *fleetTracker) update(o *Observation, now time.Duration) (launches, removals int) {
	at := seconds(now)
	live := make(map[string]int, len(o.Instances))
	for _, instance := range o.Instances {
		i, known := b.live[instance.ID]
		if !known {
			i = len(b.lifetimes)
			b.lifetimes = append(b.lifetimes, record.Lifetime{Instance: instance, Launched: at})
			launches++
		}
		if instance.Interrupted {
			b.lifetimes[i].Reason = "Interrupted"
		}
		live[instance.ID] = i
	}
	for _, node := range o.Nodes {
		if i, ok := live[node.InstanceID]; ok && node.Ready && b.lifetimes[i].Ready == nil {
			b.lifetimes[i].Node, b.lifetimes[i].Ready = node.Name, &at
		}
	}
	for id, i := range b.live {
		if _, ok := live[id]; !ok {
			b.lifetimes[i].Removed = &at
			removals++
		}
	}
	// A claim may show its reason only in the observation in which its instance goes.
	for _, claim := range o.Claims {
		i, ok := live[claim.InstanceID]
		if !ok {
			i, ok = b.live[claim.InstanceID]
		}
		if ok {
			life := &b.lifetimes[i]
			life.Pool, life.Reason = claim.Pool, cmp.Or(life.Reason, claim.RemovalReason)
		}
	}
	b.live = live
	return launches, removals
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
	type home struct {
		workload Workload
		node     string
	}
	all, together := map[Workload]int{}, map[home]int{}
	for _, pod := range pods {
		all[pod.Workload]++
		together[home{pod.Workload, pod.Node}]++
	}
	for h, n := range together {
		if h.node != "" && n > 1 && n == all[h.workload] {
			count++
		}
	}
	return count
}

// leaks names the instances with no claim, and the claims and nodes whose instance is gone.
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
