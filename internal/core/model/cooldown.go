package model

import (
	"slices"
	"time"
)

// CooldownRetention is how long a cool-down is kept after it has expired. It then rules
// nothing out, but still shows which launches are likely to fail.
const CooldownRetention = time.Hour

// Cooled returns the memory with cooldowns added, and without those that are past their
// retention at now. Of two cool-downs with the same scope, the one that ends later stays.
func (m Memory) Cooled(cooldowns []Cooldown, now time.Time) Memory {
	kept := slices.DeleteFunc(slices.Clone(m.Cooldowns), func(c Cooldown) bool { return !c.Until.Add(CooldownRetention).After(now) })
	for _, added := range cooldowns {
		i := slices.IndexFunc(kept, func(c Cooldown) bool {
			c.Code, c.Message, c.Until = added.Code, added.Message, added.Until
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
