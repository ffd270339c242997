package snapshot

import (
	"maps"
	"reflect"
	"slices"

	karpv1alpha1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1alpha1"
	"github.com/dovetail-autoscaler/dovetail/internal/cluster/overlay"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// overlayState holds the NodeOverlays and their effect.
type overlayState struct {
	records map[string]*overlayRecord
	edited  bool
	// result follows from the records and from these.
	on     bool
	pools  map[string]overlay.Pool
	result overlay.Result
}

// An overlayRecord has an overlay, or else says what is wrong with it.
type overlayRecord struct {
	overlay *overlay.Overlay
	problem string
	// unsupported tells of the fields that are not understood.
	unsupported []model.Notice
}

// SetNodeOverlay adds or updates a NodeOverlay. It has an effect only under [model.Options.NodeOverlay].
func (s *Store) SetNodeOverlay(o *karpv1alpha1.NodeOverlay) {
	parsed, err := overlay.Parse(o)
	support := SupportOf(o)
	record := &overlayRecord{overlay: parsed, unsupported: support.Notices()}
	if support.Unusable {
		record.overlay, record.problem = nil, support.Problem()
	} else if err != nil {
		record.problem = err.Error()
	}
	s.set(kindNodeOverlay, o, func(k key) { s.putOverlay(k, record) })
}

// DeleteNodeOverlay removes a NodeOverlay.
func (s *Store) DeleteNodeOverlay(o *karpv1alpha1.NodeOverlay) {
	s.delete(kindNodeOverlay, o, func(k key) {
		s.putOverlay(k, nil)
		s.putNotices(ref{kindNodeOverlay, k}, nil)
	})
}

func (s *Store) putOverlay(k key, record *overlayRecord) {
	if s.overlays.records == nil {
		s.overlays.records = map[string]*overlayRecord{}
	}
	if assign(s.overlays.records, k.name, record) {
		s.overlays.edited = true
	}
}

// OverlayFault returns why a NodeOverlay is not applied, or nil if it is. known
// is false until the store has that overlay, and forecasts to try it on.
func (s *Store) OverlayFault(name string) (fault *model.Cause, known bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.refresh()
	if s.overlays.records[name] == nil {
		return nil, false
	}
	fault = s.overlays.fault(name)
	return fault, fault != nil || s.inventory.Catalog != nil
}

func (o *overlayState) fault(name string) *model.Cause {
	switch {
	case !o.on:
		return &model.Cause{Reason: model.OverlayInvalid, Subject: name, Detail: "the feature gate NodeOverlay is off"}
	case o.records[name].problem != "":
		return &model.Cause{Reason: model.OverlayInvalid, Subject: name, Detail: o.records[name].problem}
	case o.result.Conflicts[name] != "":
		return &model.Cause{Reason: model.OverlayConflict, Subject: name, Detail: o.result.Conflicts[name]}
	default:
		return nil
	}
}

func (s *Store) refreshOverlays() {
	o := &s.overlays
	changed := o.edited || o.on != s.options.NodeOverlay
	if !changed && (len(o.records) == 0 || !s.stale.pools) {
		return
	}
	pools := s.overlayPools()
	if !changed && maps.EqualFunc(o.pools, pools, func(a, b overlay.Pool) bool { return a.Class == b.Class && maps.Equal(a.Labels, b.Labels) }) {
		return
	}
	o.edited, o.on, o.pools = false, s.options.NodeOverlay, pools
	var valid []*overlay.Overlay
	for _, record := range o.records {
		if o.on && record.overlay != nil {
			valid = append(valid, record.overlay)
		}
	}
	old := o.result.Classes
	o.result = overlay.Apply(valid, slices.Collect(maps.Values(pools)))
	if reflect.DeepEqual(old, o.result.Classes) {
		o.result.Classes = old
	} else {
		s.stale.pools, s.stale.prices = true, true
	}
	for name, record := range o.records {
		notices := record.unsupported
		if fault := o.fault(name); fault != nil && notices == nil {
			notices = []model.Notice{{Kind: karpv1alpha1.KindNodeOverlay, Name: name, Warning: true, Cause: *fault}}
		}
		s.putNotices(ref{kindNodeOverlay, key{name: name}}, notices)
	}
}

func (s *Store) overlayPools() map[string]overlay.Pool {
	pools := map[string]overlay.Pool{}
	for name, record := range s.pools {
		if class := s.forecasts[record.class]; class != nil {
			pools[name] = overlay.Pool{Name: name, Labels: record.pool.Labels, Class: class}
		}
	}
	return pools
}

// forecastFor returns a class's forecast as overlays change it for a pool, or nil.
func (s *Store) forecastFor(pool, class string) *model.Class {
	if overlaid := s.overlays.result.Classes[pool]; overlaid != nil && overlaid.Name == class {
		return overlaid
	}
	return s.forecasts[class]
}
