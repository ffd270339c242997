package ec2

import (
	"cmp"
	"errors"
	"math"
	"reflect"
	"slices"
	"strings"
)

// Allocation strategies.
const (
	LowestPrice                  = "lowest-price"
	Prioritized                  = "prioritized"
	Diversified                  = "diversified"
	CapacityOptimized            = "capacity-optimized"
	CapacityOptimizedPrioritized = "capacity-optimized-prioritized"
	PriceCapacityOptimized       = "price-capacity-optimized"
)

// A FleetRequest is a CreateFleet call of type instant. The account keeps it, so
// the caller must not change it afterwards.
type FleetRequest struct {
	ClientToken  string
	CapacityType string
	// Strategy defaults to [LowestPrice].
	Strategy  string
	Count     int
	Overrides []Override
	// Tags holds the tags for new resources, by resource type.
	Tags map[string]Tags
}

// An Override is one pool that a fleet may launch into.
type Override struct {
	Template     TemplateRef
	Type, Subnet string
	// Zone is optional, and must be the subnet's.
	Zone string
	// ImageID, if set, wins over the template's.
	ImageID string
	// Priority is nil for the last place. Lower wins.
	Priority *float64
}

// A FleetResult may hold all, some or none of the instances asked for, and may
// hold errors even if it holds all. It is shared.
type FleetResult struct {
	ID       string
	Launches []FleetLaunch
	Errors   []FleetError
	// Repeated reports that this is the result of an earlier call with the same client token.
	Repeated bool
}

// A FleetLaunch is an instance that a fleet made.
type FleetLaunch struct {
	Override Override
	Instance Instance
}

// A FleetError says why a pool that was tried gave no instance.
type FleetError struct {
	Override      Override
	Code, Message string
}

type fleetRecord struct {
	request FleetRequest
	result  FleetResult
}

// A pool is an override with its references resolved.
type pool struct {
	Override
	template LaunchTemplate
	subnet   *subnet
	price    float64
	// depth stands for EC2's spare capacity, from 0 to 1, which it never shows.
	depth float64
}

// CreateFleet tries the pools in the strategy's order until it has enough
// instances. An error means that the request as a whole was refused. Repeating a
// request with its client token returns the first result.
func (a *Account) CreateFleet(req FleetRequest) (FleetResult, error) {
	return a.CreateFleetIf(req, func(Override) error { return nil })
}

// CreateFleetIf is [Account.CreateFleet] under a policy or a rate limit. admit is
// asked before each launch, and may refuse it with an [*Error]. It must not call the account.
func (a *Account) CreateFleetIf(req FleetRequest, admit func(Override) error) (FleetResult, error) {
	defer a.enter()()
	if earlier, ok := a.fleets[req.ClientToken]; ok {
		if !reflect.DeepEqual(earlier.request, req) {
			return FleetResult{}, Errorf("IdempotentParameterMismatch", "The client token %s was used with different parameters.", req.ClientToken)
		}
		earlier.result.Repeated = true
		return earlier.result, nil
	}
	if err := checkFleet(req); err != nil {
		return FleetResult{}, err
	}
	pools, err := a.resolvePools(req)
	if err != nil {
		return FleetResult{}, err
	}
	slices.SortStableFunc(pools, a.poolOrder(req.Strategy))
	result := a.fill(req, pools, admit)
	if req.ClientToken != "" && (len(result.Launches) > 0 || !a.opts.RetryFailedFleets) {
		a.fleets[req.ClientToken] = fleetRecord{req, result}
	}
	return result, nil
}

func checkFleet(req FleetRequest) error {
	strategies := map[string][]string{
		OnDemand:      {"", LowestPrice, Prioritized},
		CapacityBlock: {"", LowestPrice, Prioritized},
		Spot:          {"", LowestPrice, Diversified, CapacityOptimized, CapacityOptimizedPrioritized, PriceCapacityOptimized},
	}
	switch {
	case !slices.Contains(strategies[req.CapacityType], req.Strategy):
		return Errorf(CodeInvalidValue, "Capacity type %q with allocation strategy %q is not valid.", req.CapacityType, req.Strategy)
	case len(req.ClientToken) > 64:
		return Errorf(CodeInvalidValue, "A client token has at most 64 characters.")
	case req.Count < 1 || req.Count > 10000:
		return Errorf("InvalidTargetCapacitySpecification", "The target capacity must be from 1 to 10000, not %d.", req.Count)
	case len(req.Overrides) == 0:
		return Errorf("InvalidFleetConfig", "The fleet names no instance type.")
	}
	return checkTags(req.Tags["instance"])
}

func (a *Account) resolvePools(req FleetRequest) ([]pool, error) {
	pools := make([]pool, 0, len(req.Overrides))
	seen := map[[2]string]bool{}
	for _, o := range req.Overrides {
		template, err := a.template(o.Template)
		if err != nil {
			return nil, err
		}
		s, err := a.subnet(o.Subnet)
		if err != nil {
			return nil, err
		}
		if o.Zone != "" && o.Zone != s.Zone {
			return nil, Errorf(CodeInvalidValue, "Subnet %s is in %s, not %s.", s.ID, s.Zone, o.Zone)
		}
		key := [2]string{o.Type, s.Zone}
		if seen[key] {
			return nil, Errorf("InvalidFleetConfig", "The fleet configuration contains duplicate instance pools.")
		}
		seen[key] = true
		pools = append(pools, pool{
			Override: o, template: template, subnet: s,
			price: a.price(o.Type, s.Zone, req.CapacityType),
			depth: a.draw("depth/" + o.Type + "/" + s.Zone),
		})
	}
	return pools, nil
}

func (a *Account) poolOrder(strategy string) func(x, y pool) int {
	priority := func(p pool) float64 {
		if p.Priority == nil {
			return math.Inf(1)
		}
		return *p.Priority
	}
	shallowness := func(p pool) float64 { return max(0, a.opts.LowCapacitySpotPools-p.depth) }
	return func(x, y pool) int {
		cheaper, deeper := cmp.Compare(x.price, y.price), cmp.Compare(y.depth, x.depth)
		switch strategy {
		case Prioritized, CapacityOptimizedPrioritized:
			return cmp.Or(cmp.Compare(priority(x), priority(y)), deeper)
		case CapacityOptimized, Diversified:
			return deeper
		case PriceCapacityOptimized:
			return cmp.Or(cmp.Compare(shallowness(x), shallowness(y)), cheaper, deeper)
		}
		return cmp.Or(cheaper, deeper)
	}
}

func (a *Account) fill(req FleetRequest, pools []pool, admit func(Override) error) FleetResult {
	result := FleetResult{ID: a.newID("fleet")}
	for len(result.Launches) < req.Count && len(pools) > 0 {
		p := pools[0]
		data := p.template.Data
		data.ImageID = cmp.Or(p.ImageID, data.ImageID)
		var in *instance
		err := admit(p.Override)
		if err == nil {
			in, err = a.launch(LaunchSpec{Type: p.Type, Subnet: p.Subnet, CapacityType: req.CapacityType, Data: data, Tags: req.Tags["instance"]})
		}
		if failure, ok := errors.AsType[*Error](err); ok {
			result.report(p.Override, failure)
			pools = pools[1:]
			continue
		}
		in.Fleet, in.ClientToken = result.ID, req.ClientToken
		in.Tags = MergeTags(in.Tags, Tags{"aws:ec2:fleet-id": result.ID, "aws:ec2launchtemplate:id": p.template.ID, "aws:ec2launchtemplate:version": "1"})
		result.Launches = append(result.Launches, FleetLaunch{p.Override, a.viewInstance(in)})
		if req.Strategy == Diversified {
			pools = append(pools[1:], p)
		}
	}
	return result
}

// report adds a pool's error. As in EC2, a cause that is not the pool's own is
// given once, and the other pools that it stops only point to it.
func (r *FleetResult) report(o Override, e *Error) {
	repeated := slices.ContainsFunc(r.Errors, func(old FleetError) bool { return old.Code == e.Code && old.Message == e.Message })
	if repeated && (strings.HasPrefix(e.Code, "Invalid") || e.Code == CodeThrottled) {
		e = Errorf("UnfulfillableCapacity", "Failed to fulfill capacity. Please review errors in the response.")
	}
	r.Errors = append(r.Errors, FleetError{o, e.Code, e.Message})
}
