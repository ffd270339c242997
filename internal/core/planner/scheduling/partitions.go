package scheduling

import "maps"

// spreadOverPartitions moves each new node in a partition placement group to
// the emptiest partition that its pods allow. A launch names its partition, so
// EC2 cannot do this, and all partitions cost the same.
func (r *run) spreadOverPartitions() {
	type partition struct{ class, zone, number string }
	var nodes map[partition]int
	for _, n := range r.nodes {
		m := r.market()
		own := &m.offers[n.offer]
		if own.labels[labelPartition] == "" {
			continue
		}
		if nodes == nil {
			nodes = map[partition]int{}
			for _, h := range r.hosts {
				nodes[partition{h.Labels[labelClass], h.Zone(), h.Labels[labelPartition]}] += oneIf(!r.leaving[h.index])
			}
		}
		of := func(offer int) partition {
			return partition{own.pool.Class.Name, own.zone, m.offers[offer].labels[labelPartition]}
		}
		for i := range n.allowed.EachSet() {
			if m.offers[i].sameButForPartition(own) && nodes[of(int(i))] < nodes[of(n.offer)] {
				r.move(n, int(i))
			}
		}
		nodes[of(n.offer)]++
	}
}

func (o *offer) sameButForPartition(other *offer) bool {
	return o.kind == other.kind && o.pool == other.pool && o.subnet == other.subnet &&
		o.capacityType == other.capacityType && o.reservation == other.reservation && maps.Equal(o.custom, other.custom)
}
