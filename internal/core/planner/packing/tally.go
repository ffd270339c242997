package packing

// A tally counts the marks in one bin and enforces the caps of its items.
type tally struct {
	// marks and guards are per item; a guard is an index into caps.
	marks  [][]Tag
	guards [][]int32
	caps   []Cap
	// byTag lists the caps on each tag. From firstSoft on, caps only keep
	// replicas apart, and hold only while apart is set.
	byTag     [][]int32
	firstSoft int32
	apart     bool

	count   []int32 // per tag
	holders []int32 // per cap: how many things in the bin impose it
}

func newTally(items []Item) *tally {
	t := &tally{marks: make([][]Tag, len(items)), guards: make([][]int32, len(items))}
	index := map[Cap]int32{}
	guard := func(item int, c Cap) {
		id, ok := index[c]
		if !ok {
			id = int32(len(t.caps))
			index[c] = id
			t.caps = append(t.caps, c)
		}
		t.guards[item] = append(t.guards[item], id)
	}

	var tags Tag
	replicas := map[int]int32{}
	for i, item := range items {
		t.marks[i] = item.Tags
		for _, tag := range item.Tags {
			tags = max(tags, tag+1)
		}
		for _, c := range item.Caps {
			tags = max(tags, c.Tag+1)
			guard(i, c)
		}
		replicas[item.Replicas] += int32(item.Count)
	}

	t.firstSoft = int32(len(t.caps))
	firstReplicaTag := tags
	for i, item := range items {
		if n := replicas[item.Replicas]; item.Replicas != 0 && n > 1 {
			tag := firstReplicaTag + Tag(item.Replicas)
			tags = max(tags, tag+1)
			t.marks[i] = append(item.Tags[:len(item.Tags):len(item.Tags)], tag)
			guard(i, Cap{Tag: tag, Max: n - 1})
		}
	}

	t.byTag = make([][]int32, tags)
	for id, c := range t.caps {
		t.byTag[c.Tag] = append(t.byTag[c.Tag], int32(id))
	}
	t.count = make([]int32, tags)
	t.holders = make([]int32, len(t.caps))
	return t
}

// hasReplicas reports whether any items want to be kept apart.
func (t *tally) hasReplicas() bool { return int(t.firstSoft) < len(t.caps) }

// add puts an item in the bin unless that would break a cap.
func (t *tally) add(item int32) bool {
	t.shift(item, 1)
	if t.broken(item) {
		t.shift(item, -1)
		return false
	}
	return true
}

func (t *tally) shift(item, by int32) {
	for _, tag := range t.marks[item] {
		t.count[tag] += by
	}
	for _, id := range t.guards[item] {
		t.holders[id] += by
	}
}

func (t *tally) broken(item int32) bool {
	for _, id := range t.guards[item] {
		if t.exceeds(id) {
			return true
		}
	}
	for _, tag := range t.marks[item] {
		for _, id := range t.byTag[tag] {
			if t.holders[id] > 0 && t.exceeds(id) {
				return true
			}
		}
	}
	return false
}

func (t *tally) exceeds(id int32) bool {
	c := t.caps[id]
	return t.count[c.Tag] > c.Max && (t.apart || id < t.firstSoft)
}

// admits reports whether the items can share an otherwise empty bin.
func (t *tally) admits(items []int32) bool {
	added := 0
	for added < len(items) && t.add(items[added]) {
		added++
	}
	for _, item := range items[:added] {
		t.shift(item, -1)
	}
	return added == len(items)
}
