package snapshot

import (
	"cmp"
	"maps"
	"slices"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// badSetting tells the owner of an object that a value is ignored, and why.
func badSetting(kind, name, setting, value, why string) model.Notice {
	cause := model.Cause{Reason: model.BadSetting, Key: setting, Subject: value, Detail: why}
	if kind == "NodePool" {
		cause.Pool = name
	}
	return model.Notice{Kind: kind, Name: name, Warning: true, Cause: cause}
}

func (s *Store) putNotices(about ref, notices []model.Notice) {
	if slices.Equal(s.notices[about], notices) {
		return
	}
	s.changed = true
	if s.notices[about] = notices; len(notices) == 0 {
		delete(s.notices, about)
	}
}

func (s *Store) listNotices() []model.Notice {
	var notices []model.Notice
	for _, about := range slices.SortedFunc(maps.Keys(s.notices), func(a, b ref) int {
		return cmp.Or(cmp.Compare(a.kind, b.kind), a.key.compare(b.key))
	}) {
		notices = append(notices, s.notices[about]...)
	}
	return notices
}
