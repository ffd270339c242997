package snapshot

import (
	"fmt"
	"slices"

	"k8s.io/utils/ptr"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// A poolRecord is what the store keeps of a NodePool.
type poolRecord struct {
	// pool lacks its class and readiness.
	pool  model.Pool
	class string
	// problem says what is wrong with the pool itself, if anything.
	problem string
	// keeps is its nodes' [model.Node.Unsupported].
	keeps *model.Cause
}

// SetNodePool adds or updates a NodePool. Its status is not read: whether it is
// ready follows from its spec and its class.
func (s *Store) SetNodePool(pool *karpv1.NodePool) {
	record, notices := poolRecordOf(pool)
	s.set(kindNodePool, pool, func(k key) { s.putPool(k, record, notices) })
}

// DeleteNodePool removes a NodePool.
func (s *Store) DeleteNodePool(pool *karpv1.NodePool) {
	s.delete(kindNodePool, pool, func(k key) { s.putPool(k, nil, nil) })
}

func (s *Store) putPool(k key, record *poolRecord, notices []model.Notice) {
	if old := s.pools[k.name]; assign(s.pools, k.name, record) {
		s.stale.pools = true
		if s.poolKeeps(old) != nil || s.poolKeeps(record) != nil {
			s.claimsChanged()
		}
	}
	if record == nil {
		s.markChanged(s.modelPools.put(k, nil))
	}
	s.putNotices(ref{kindNodePool, k}, notices)
}

func poolRecordOf(original *karpv1.NodePool) (*poolRecord, []model.Notice) {
	pool := original.DeepCopy()
	pool.Default()
	template, support := &pool.Spec.Template, SupportOf(pool)
	record := &poolRecord{
		class:   template.Spec.NodeClassRef.Name,
		problem: poolProblem(pool),
		keeps:   support.keepCause(),
		pool: model.Pool{
			Name:          pool.Name,
			Weight:        ptr.Deref(pool.Spec.Weight, 0),
			Labels:        poolLabels(pool),
			Annotations:   template.Annotations,
			Requirements:  requirementsOf(template.Spec.Requirements),
			Taints:        template.Spec.Taints,
			StartupTaints: template.Spec.StartupTaints,
			Limits:        model.ResourcesOf(pool.Spec.Limits),
			Replicas:      pool.Spec.Replicas,
			Hash:          original.Hash(),
			Disruption:    policyOf(&pool.Spec.Disruption),
			Balance:       model.DefaultZoneBalance,
		},
	}
	return record, slices.Concat(support.Notices(), applySettings(&record.pool, pool.Annotations), misplacedSettings(pool.Name, template.Annotations))
}

func poolLabels(pool *karpv1.NodePool) map[string]string {
	return merged(pool.Spec.Template.Labels,
		map[string]string{karpv1.LabelNodePool: pool.Name, awsv1.LabelNodeClass: pool.Spec.Template.Spec.NodeClassRef.Name})
}

func poolProblem(pool *karpv1.NodePool) string {
	if pool.DeletionTimestamp != nil {
		return "it is being deleted"
	}
	if support := SupportOf(pool); support.Unusable {
		return support.Problem()
	}
	if class := pool.Spec.Template.Spec.NodeClassRef; class.Group != awsv1.Group || class.Kind != "EC2NodeClass" {
		return fmt.Sprintf("its nodeClassRef has kind %q and group %q, and Dovetail launches only from EC2NodeClass of %s", class.Kind, class.Group, awsv1.Group)
	}
	if err := pool.Validate(); err != nil {
		return err.Error()
	}
	return ""
}

func requirementsOf(requirements []karpv1.Requirement) []model.Requirement {
	var out []model.Requirement
	for _, r := range requirements {
		out = append(out, model.Requirement{
			Key: model.StableKey(r.Key), Operator: r.Operator, Values: slices.Clone(r.Values), MinValues: ptr.Deref(r.MinValues, 0),
		})
	}
	return out
}

func policyOf(d *karpv1.Disruption) model.DisruptionPolicy {
	policy := model.DisruptionPolicy{Policy: string(d.ConsolidationPolicy), ConsolidateAfter: model.Never, MinSavings: model.DefaultMinSavings}
	if quiet, ok := d.ConsolidateAfter.Value(); ok {
		policy.ConsolidateAfter = quiet
	}
	for _, b := range d.Budgets {
		budget := model.Budget{Nodes: b.Nodes, Schedule: b.Schedule}
		budget.Duration, _ = b.Duration.Value()
		for _, reason := range b.Reasons {
			budget.Reasons = append(budget.Reasons, string(reason))
		}
		policy.Budgets = append(policy.Budgets, budget)
	}
	return policy
}

func (s *Store) refreshPools() {
	if !s.stale.pools {
		return
	}
	s.stale.pools = false
	for name, record := range s.pools {
		pool := record.pool
		pool.Class = s.forecastFor(name, record.class)
		if problem := s.whyNotReady(record); problem != "" {
			pool.NotReady = &model.Cause{Reason: model.PoolNotReady, Pool: name, Detail: problem}
		}
		s.markChanged(s.modelPools.put(key{name: name}, &pool))
	}
}

func (s *Store) whyNotReady(record *poolRecord) string {
	class := s.classes[record.class]
	switch {
	case record.problem != "":
		return record.problem
	case class == nil:
		return fmt.Sprintf("its EC2NodeClass %s does not exist", record.class)
	case class.problem != "":
		return fmt.Sprintf("its EC2NodeClass %s %s", record.class, class.problem)
	case s.inventory.Catalog == nil:
		return s.describeMissing("instance types", cloud.SourceInstanceTypes, cloud.SourceOfferings)
	case s.forecasts[record.class] == nil:
		return fmt.Sprintf("a bug keeps Dovetail from working out the instance types of its EC2NodeClass %s; see the log", record.class)
	case s.inventory.Subnets == nil:
		return s.describeMissing("subnets", cloud.SourceSubnets)
	default:
		return ""
	}
}

// describeMissing names the call that fails, so that missing data is never reported as a pod that does not fit.
func (s *Store) describeMissing(what string, sources ...cloud.Source) string {
	problem := "the region's " + what + " have not been read yet"
	for _, stale := range s.inventory.Stale {
		if slices.Contains(sources, stale.Source) {
			return problem + ": " + stale.String()
		}
	}
	return problem
}
