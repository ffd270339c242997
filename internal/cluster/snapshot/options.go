package snapshot

import (
	"reflect"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// SetOptions sets the controller-wide options.
func (s *Store) SetOptions(options model.Options) {
	s.mu.Lock()
	defer s.mu.Unlock()
	old := s.options
	s.options = options
	s.markChanged(!reflect.DeepEqual(old, options))
	if !reflect.DeepEqual(old.DefaultSpread, options.DefaultSpread) || old.IgnoreDeviceClaims != options.IgnoreDeviceClaims {
		for _, record := range s.pods {
			s.resolveAgain(record)
		}
	}
}

// shownOptions returns the options of a snapshot: where they name no scoring strategy, EKS's applies.
func (s *Store) shownOptions() model.Options {
	options := s.options
	options.Scoring = options.Scoring.Or(s.inventory.Scoring)
	return options
}
