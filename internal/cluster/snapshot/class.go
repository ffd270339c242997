package snapshot

import (
	"fmt"
	"reflect"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/cluster/forecast"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// A classRecord is what the store keeps of an EC2NodeClass.
type classRecord struct {
	// class has a name, a spec and a status without conditions.
	class *awsv1.EC2NodeClass
	// problem says why the class can launch nothing, if so.
	problem string
	// keeps is its nodes' [model.Node.Unsupported].
	keeps *model.Cause
	// hash and hashVersion are the annotations.
	hash, hashVersion string
}

// SetNodeClass adds or updates an EC2NodeClass. One without conditions, as
// [forecast.Offline] makes, is ready if its status lists subnets and images.
func (s *Store) SetNodeClass(class *awsv1.EC2NodeClass) {
	record := &classRecord{class: class.DeepCopy(), problem: classProblem(class)}
	record.hash, record.hashVersion = classHashOf(class.Annotations)
	record.class.ObjectMeta, record.class.Status.Conditions = metav1.ObjectMeta{Name: class.Name}, nil
	support := SupportOf(class)
	record.keeps = support.keepCause()
	notices := append(support.Notices(), sharedGPUNotices(class)...)
	s.set(kindNodeClass, class, func(k key) { s.putClass(k.name, record, notices) })
}

// DeleteNodeClass removes an EC2NodeClass.
func (s *Store) DeleteNodeClass(class *awsv1.EC2NodeClass) {
	s.delete(kindNodeClass, class, func(k key) { s.putClass(k.name, nil, nil) })
}

// Class returns a class's forecast, or nil if the class or the catalogue is missing.
func (s *Store) Class(name string) *model.Class {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.refresh()
	return s.forecasts[name]
}

func (s *Store) putClass(name string, record *classRecord, notices []model.Notice) {
	if old := s.classes[name]; assign(s.classes, name, record) {
		s.stale.classes.add(name)
		if old != nil && old.keeps != nil || record != nil && record.keeps != nil {
			s.claimsChanged()
		}
	}
	s.putNotices(ref{kindNodeClass, key{name: name}}, notices)
}

func classProblem(class *awsv1.EC2NodeClass) string {
	status := &class.Status
	switch support := SupportOf(class); {
	case class.DeletionTimestamp != nil:
		return "is being deleted"
	case support.Unusable:
		return "cannot be used: " + support.Problem()
	case class.IsReady(), len(status.Conditions) == 0 && len(status.Subnets) > 0 && len(status.AMIs) > 0:
		return ""
	}
	var failures []string
	for _, c := range status.Conditions {
		if c.Status == metav1.ConditionFalse && c.Type != awsv1.ConditionReady {
			failures = append(failures, fmt.Sprintf("%s: %s", c.Type, c.Message))
		}
	}
	if len(status.Conditions) == 0 && len(status.Subnets) == 0 && len(status.AMIs) > 0 {
		return "selects no subnet"
	}
	if len(failures) == 0 {
		return "has not been resolved yet"
	}
	return "is not ready (" + strings.Join(failures, "; ") + ")"
}

// SetInventory sets what is known of the region: types, prices, subnets and
// instances. The caller must not change it afterwards.
func (s *Store) SetInventory(inventory *cloud.Inventory) {
	s.mu.Lock()
	defer s.mu.Unlock()
	old := s.inventory
	s.inventory = inventory
	s.markChanged(!reflect.DeepEqual(old.Scoring, inventory.Scoring))
	s.recordAddressReading()
	s.instancesListed(old)
	repriced := old.Catalog != inventory.Catalog
	for name := range s.classes {
		if repriced || old.ClassStale(name) != inventory.ClassStale(name) || !reflect.DeepEqual(old.Classes[name], inventory.Classes[name]) {
			s.stale.classes.add(name)
		}
	}
	s.stale.prices = s.stale.prices || repriced
	s.stale.pools, s.stale.subnets = true, true
}

// SetForecastOptions sets the options that all classes share. A new store has
// [forecast.DefaultOptions].
func (s *Store) SetForecastOptions(options forecast.Options) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.forecastOptions = options
	s.classesChanged()
}

func (s *Store) classesChanged() {
	for name := range s.classes {
		s.stale.classes.add(name)
	}
}

func (s *Store) refreshClasses() {
	for name := range s.stale.classes {
		s.refreshClass(name)
	}
}

// refreshClass leaves a class without a forecast if making one panics. Only its
// own pools then stop, and the next snapshot can be taken.
func (s *Store) refreshClass(name string) {
	var class *model.Class
	defer func() {
		delete(s.stale.classes, name)
		s.stale.prices = assign(s.forecasts, name, class) || s.stale.prices
		s.stale.pools = true
	}()
	class = s.forecastClass(name)
}

// forecastClass returns nil if the class or the catalogue is missing. Types
// that are as they were keep their pointers.
func (s *Store) forecastClass(name string) *model.Class {
	record := s.classes[name]
	if record == nil || s.inventory.Catalog == nil {
		return nil
	}
	options, facts := s.forecastOptions, s.inventory.Classes[name]
	options.Reservations = facts.Reservations
	options.PlacementGroup, options.Partitions = facts.PlacementGroup.ID, facts.PlacementGroup.Partitions
	options.PlacementStrategy = facts.PlacementGroup.Strategy
	class := forecast.Class(s.inventory.Catalog, record.class, options)
	class.Stale = s.inventory.ClassStale(name)
	class.DriftFields = driftFieldsOf(record, facts, s.inventory.Cluster.CABundle)
	for i, t := range class.Types {
		if old := s.forecasts[name].Type(t.Name); reflect.DeepEqual(old, t) {
			class.Types[i] = old
		}
	}
	return class
}
