package memory

import "github.com/dovetail-autoscaler/dovetail/internal/core/model"

// RecordReclaim notes that EC2 is taking back instances of a spot pool, or may soon.
func (s *Store) RecordReclaim(instanceType, zone string) {
	now := s.clock.Now()
	s.Update(func(m *model.Memory) { *m = m.Reclaimed(instanceType, zone, now) })
}
