package scenario

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"
)

// problems collects what is wrong with a scenario, by field.
type problems struct {
	errs []error
	// regionZones lists the zones that a scenario may name.
	regionZones []string
}

func (p *problems) require(ok bool, field, format string, args ...any) {
	if !ok {
		p.errs = append(p.errs, fmt.Errorf("%s: %s", field, fmt.Sprintf(format, args...)))
	}
}

func oneOf[T ~string](p *problems, field string, value T, allowed ...T) {
	p.require(slices.Contains(allowed, value), field, "%q is not one of %q", value, allowed)
}

func (p *problems) patterns(field string, patterns Patterns) {
	for _, pattern := range patterns {
		_, err := path.Match(pattern, "")
		p.require(err == nil, field, "%q is not a valid pattern", pattern)
	}
}

// zones refuses a pattern that matches no zone, which would silently do nothing.
func (p *problems) zones(field string, patterns Patterns) {
	for _, pattern := range patterns {
		p.require(slices.ContainsFunc(p.regionZones, Patterns{pattern}.Allow), field, "%q matches none of %q", pattern, p.regionZones)
	}
}

// complete fills in the defaults that depend on other fields, and validates.
func (s *Scenario) complete() error {
	if len(s.Timeline) > MaxSteps {
		return fmt.Errorf("timeline: %d steps are more than the limit of %d", len(s.Timeline), MaxSteps)
	}
	if len(s.Subnets) > MaxSubnets {
		return fmt.Errorf("subnets: %d are more than the limit of %d", len(s.Subnets), MaxSubnets)
	}
	p := new(problems)
	s.completeAccount(p)
	p.require(s.Pools.MaxVCPUs >= 0, "pools.maxVCPUs", "must not be negative")
	account := s.Controller.ServiceAccount
	p.require(account == "" || strings.Count(account, "/") == 1, "controller.serviceAccount", "want namespace/name, not %q", account)
	s.Nodes.validate(p)
	validateScheduler(p, s.Scheduler)
	for i := range s.Timeline {
		s.completeStep(p, stepField("timeline", i), &s.Timeline[i], 0)
	}
	s.Expect.validate(p, "expect")
	if len(p.errs) > 0 {
		return errors.Join(p.errs...)
	}
	return s.checkLength()
}

// completeStep covers a step that is inside depth repeats.
func (s *Scenario) completeStep(p *problems, field string, step *Step, depth int) {
	actions := step.actions()
	if len(actions) != 1 {
		p.require(false, field, "a step takes exactly one action, and this has %d", len(actions))
		return
	}
	p.require(step.At == 0 || step.After == 0, field, "set at or after, not both")
	p.require(step.For == 0 || actions[0].fault, field+".for", "only a fault has a length, and %s is not one", actions[0].name)
	if w := step.Waves; w != nil {
		p.require(step.Apply != nil, field+".waves", "only apply comes in waves")
		p.require(w.Count > 0 && w.Count <= MaxSteps && w.Every > 0, field+".waves", "want a count from 1 to %d, and every", MaxSteps)
	}
	field += "." + actions[0].name
	completeEdit(p, field, step)
	s.completeIncident(p, field, step)
	if step.Wait != nil {
		step.Wait.complete(p, field)
	}
	if step.Repeat != nil {
		s.completeRepeat(p, field, step.Repeat, depth)
	}
	step.Expect.validate(p, field)
}

// completeEdit covers the steps that change Kubernetes objects.
func completeEdit(p *problems, field string, step *Step) {
	switch {
	case step.Scale != nil:
		step.Scale.Kind = cmp.Or(step.Scale.Kind, "Deployment")
		step.Scale.validate(p, field)
		n := step.Scale.Replicas
		p.require(n != nil && *n >= 0 && *n <= MaxReplicas, field+".replicas", "want a number from 0 to %d", MaxReplicas)
	case step.Patch != nil:
		step.Patch.validate(p, field)
		p.require((step.Patch.Merge == nil) != (step.Patch.JSON == nil), field, "set exactly one of merge and json")
	case step.Delete != nil:
		step.Delete.validate(p, field)
	case step.Rollout != nil:
		step.Rollout.completeWorkload(p, field, "Deployment", "StatefulSet", "DaemonSet")
	case step.Load != nil:
		step.Load.complete(p, field)
	}
}

// spotNotice is how long before it takes a spot instance back EC2 says so.
const spotNotice = Duration(2 * time.Minute)

// completeIncident covers the steps that happen to AWS, nodes and programs.
func (s *Scenario) completeIncident(p *problems, field string, step *Step) {
	switch {
	case step.Interrupt != nil:
		step.Interrupt.Count = cmp.Or(step.Interrupt.Count, 1)
		step.Interrupt.Notice = cmp.Or(step.Interrupt.Notice, spotNotice)
		p.require(step.Interrupt.Count > 0, field+".count", "must not be negative")
		p.zones(field+".zones", step.Interrupt.Zones)
	case step.RecommendRebalance != nil:
		step.RecommendRebalance.Count = cmp.Or(step.RecommendRebalance.Count, 1)
		p.require(step.RecommendRebalance.Count > 0, field+".count", "must not be negative")
		p.zones(field+".zones", step.RecommendRebalance.Zones)
	case step.ReclaimSpotPool != nil:
		step.ReclaimSpotPool.Notice = cmp.Or(step.ReclaimSpotPool.Notice, spotNotice)
		p.zones(field+".zones", step.ReclaimSpotPool.Zones)
	case step.Price != nil:
		oneOf(p, field+".zone", step.Price.Zone, p.regionZones...)
		p.require(step.Price.Factor > 0, field+".factor", "must be above 0")
	case step.Restart != nil:
		step.Restart.Program = cmp.Or(step.Restart.Program, ProgramController)
		oneOf(p, field+".program", step.Restart.Program, ProgramController, ProgramAPIServer)
	case step.Outage != nil:
		step.Outage.Error = cmp.Or(step.Outage.Error, ServerError)
		oneOf(p, field+".error", step.Outage.Error, ServerError, Denied, Throttled)
		p.patterns(field+".calls", step.Outage.Calls)
	case step.Shortage != nil:
		p.patterns(field+".instanceTypes", step.Shortage.InstanceTypes)
		p.zones(field+".zones", step.Shortage.Zones)
		oneOf(p, field+".capacityType", step.Shortage.CapacityType, "", "spot", "on-demand")
		p.require(step.Shortage.Remaining >= 0, field+".remaining", "must not be negative")
	case step.Tenant != nil:
		known := slices.ContainsFunc(s.Subnets, func(subnet Subnet) bool { return subnet.ID == step.Tenant.Subnet })
		p.require(known, field+".subnet", "no subnet has the ID %q", step.Tenant.Subnet)
		p.require(step.Tenant.Addresses >= 0, field+".addresses", "must not be negative")
	case step.ZoneFailure != nil:
		oneOf(p, field+".zone", step.ZoneFailure.Zone, p.regionZones...)
	case step.SlowPods != nil:
		step.SlowPods.validate(p, field)
	}
}

func (t Target) validate(p *problems, field string) {
	p.require(t.Kind != "", field+".kind", "is required")
	p.require(t.Name == "" || t.Selector == "" && t.Count == 0, field, "a name goes with no selector or count")
	p.require(t.Count >= 0, field+".count", "must not be negative")
	_, err := labels.Parse(t.Selector)
	p.require(err == nil, field+".selector", "%v", err)
}

func (w *Wait) complete(p *problems, field string) {
	p.require((w.For == 0) != (w.Until == ""), field, "set exactly one of for and until")
	if w.Until == "" {
		return
	}
	oneOf(p, field+".until", w.Until, PoolsReady, AllRunning, Settled)
	w.Quiet = cmp.Or(w.Quiet, Duration(90*time.Second))
	w.Timeout = cmp.Or(w.Timeout, Duration(10*time.Minute))
}

func (e *Expectation) validate(p *problems, field string) {
	if e == nil {
		return
	}
	p.require(len(newRecorder().judge(field, e)) > 0, field, "expects nothing")
	for _, zone := range slices.Sorted(maps.Keys(e.ZoneShares)) {
		oneOf(p, field+".zoneShares", zone, p.regionZones...)
	}
	for _, cause := range slices.Sorted(maps.Keys(e.EvictionsByCause)) {
		oneOf(p, field+".evictionsByCause", cause, evictionCauses...)
	}
	p.patterns(field+".instanceTypes", e.InstanceTypes)
	p.patterns(field+".capacityTypes", e.CapacityTypes)
	for i, event := range slices.Concat(e.Events, e.NoEvents) {
		p.require(event.Reason != "" || event.Text != "", field, "event %d needs a reason or a text", i+1)
	}
}
