package packing

// A capCounter counts the tags in one bin and enforces the caps of its items.
type capCounter struct {
	// tagsOf and capsOf are per item. capsOf holds indexes into caps.
	tagsOf [][]Tag
	capsOf [][]int32
	caps   []Cap
	// byTag lists the caps on each tag. From firstSoft on, caps only keep
	// replicas apart, and hold only while apart is set.
	byTag     [][]int32
	firstSoft int32
	apart     bool

	count   []int32 // per tag
	holders []int32 // per cap: how many units in the bin impose it
}

func newCapCounter(items []Item) *capCounter {
	cc := &capCounter{tagsOf: make([][]Tag, len(items)), capsOf: make([][]int32, len(items))}
	index := map[Cap]int32{}
	addCap := func(item int, c Cap) {
		id, ok := index[c]
		if !ok {
			id = int32(len(cc.caps))
			index[c] = id
			cc.caps = append(cc.caps, c)
		}
		cc.capsOf[item] = append(cc.capsOf[item], id)
	}

	var tags Tag
	replicas := map[int]int32{}
	for i, item := range items {
		cc.tagsOf[i] = item.Tags
		for _, tag := range item.Tags {
			tags = max(tags, tag+1)
		}
		for _, c := range item.Caps {
			tags = max(tags, c.Tag+1)
			addCap(i, c)
		}
		replicas[item.Replicas] += int32(item.Count)
	}

	cc.firstSoft = int32(len(cc.caps))
	firstReplicaTag := tags
	for i, item := range items {
		if n := replicas[item.Replicas]; item.Replicas != 0 && n > 1 {
			tag := firstReplicaTag + Tag(item.Replicas)
			tags = max(tags, tag+1)
			cc.tagsOf[i] = append(item.Tags[:len(item.Tags):len(item.Tags)], tag)
			addCap(i, Cap{Tag: tag, Max: n - 1})
		}
	}

	cc.byTag = make([][]int32, tags)
	for id, c := range cc.caps {
		cc.byTag[c.Tag] = append(cc.byTag[c.Tag], int32(id))
	}
	cc.count = make([]int32, tags)
	cc.holders = make([]int32, len(cc.caps))
	return cc
}

// hasReplicas reports whether any items want to be kept apart.
func (cc *capCounter) hasReplicas() bool { return int(cc.firstSoft) < len(cc.caps) }

// add puts an item in the bin unless that would break a cap.
func (cc *capCounter) add(item int32) bool {
	cc.shift(item, 1)
	if cc.violates(item) {
		cc.shift(item, -1)
		return false
	}
	return true
}

func (cc *capCounter) shift(item, by int32) {
	for _, tag := range cc.tagsOf[item] {
		cc.count[tag] += by
	}
	for _, id := range cc.capsOf[item] {
		cc.holders[id] += by
	}
}

func (cc *capCounter) violates(item int32) bool {
	for _, id := range cc.capsOf[item] {
		if cc.exceeds(id) {
			return true
		}
	}
	for _, tag := range cc.tagsOf[item] {
		for _, id := range cc.byTag[tag] {
			if cc.holders[id] > 0 && cc.exceeds(id) {
				return true
			}
		}
	}
	return false
}

func (cc *capCounter) exceeds(id int32) bool {
	c := cc.caps[id]
	return cc.count[c.Tag] > c.Max && (cc.apart || id < cc.firstSoft)
}

// admits reports whether the items can share an otherwise empty bin.
func (cc *capCounter) admits(items []int32) bool {
	added := 0
	for added < len(items) && cc.add(items[added]) {
		added++
	}
	for _, item := range items[:added] {
		cc.shift(item, -1)
	}
	return added == len(items)
}
