package memory

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// encode returns as much of m as fits in limit bytes of JSON, and whether that is all.
//
// The lists take the room in order of their value. Losing an entry is safe, and
// costs what the comments below say.
func encode(m stored, now time.Time, limit int) (data []byte, whole bool) {
	if data, err := json.Marshal(m); err == nil && len(data) <= limit {
		return data, true
	}
	m.Cooldowns = worthKeeping(m.Cooldowns, now)
	h, e, ledger := &m.Disruption, &m.Observations, m.Ledger
	m.Ledger = nil
	lists := []func(room *int){
		setAside(&h.Operations),     // an operation is cancelled, and its replacements were bought for nothing
		setAside(&e.Breakers),       // a node is bought that fails again
		setAside(&h.Backoffs),       // an operation is tried that fails again
		setAside(&m.SuspectSubnets), // a node is bought that gets no addresses
		setAside(&e.Avoided),        // a node is bought that may not start
		setAside(&e.Measurements),   // a node is bought that is too small
		setAside(&e.Devices),        // a node is bought whose devices do not serve its pods
		setAside(&m.Cooldowns),      // a launch is refused again
		setAside(&m.Reclaims),       // a spot node is bought where others were just taken back
		setAside(&h.Moves),          // a pod may move again sooner
		setAside(&h.Target.Leaving), // a saving has to last again before it is taken
		setAside(&m.Arrivals),       // a node is bought with no spare room
	}
	// namesOfLists is ample room for the keys and brackets around the entries.
	const namesOfLists = 512
	room := limit - namesOfLists
	if !take(m, &room) {
		// Some other field is to blame. Without this one, inherited nodes would begin their wait again.
		m.Memory = model.Memory{Disruption: model.History{TakenOver: h.TakenOver}}
		take(m, &room)
	}
	for _, restore := range lists {
		restore(&room)
	}
	if take(ledger, &room) { // else the counters of money miss the time without a leader
		m.Ledger = ledger
	}
	data, _ = json.Marshal(m) // each part has been encoded alone
	return data, false
}

// worthKeeping drops the cool-downs that have lapsed, and puts last those that rule out more than one type.
func worthKeeping(cooldowns []model.Cooldown, now time.Time) []model.Cooldown {
	var narrow, wide []model.Cooldown
	for _, c := range cooldowns {
		switch {
		case !c.Until.After(now):
		case c.InstanceType != "":
			narrow = append(narrow, c)
		default:
			wide = append(wide, c)
		}
	}
	return append(narrow, wide...)
}

// setAside empties a list. Restore puts back the entries that fit, preferring
// the last, which are the newest.
func setAside[T any](list *[]T) (restore func(room *int)) {
	entries := *list
	*list = nil
	return func(room *int) {
		for _, entry := range slices.Backward(entries) {
			if take(entry, room) {
				*list = append(*list, entry)
			}
		}
		slices.Reverse(*list)
	}
}

// take charges a value and a comma to room, if it can be encoded and fits.
func take(value any, room *int) bool {
	data, err := json.Marshal(value)
	if err != nil || len(data) >= *room {
		return false
	}
	*room -= len(data) + 1
	return true
}
