package model

import (
	"slices"
	"time"
)

// Cooled returns the memory with more cool-downs, and without those that have
// lapsed at now. Of two with the same scope, the longer stays.
func (m Memory) Cooled(cooldowns []Cooldown, now time.Time) Memory {
	kept := slices.DeleteFunc(slices.Clone(m.Cooldowns), func(c Cooldown) bool { return !c.Until.After(now) })
	for _, added := range cooldowns {
		i := slices.IndexFunc(kept, func(c Cooldown) bool {
			c.Code, c.Until = added.Code, added.Until
			return c == added
		})
		if i < 0 {
			kept = append(kept, added)
		} else if added.Until.After(kept[i].Until) {
			kept[i] = added
		}
	}
	m.Cooldowns = kept
	return m
}
