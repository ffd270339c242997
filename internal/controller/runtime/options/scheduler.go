package options

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/yaml"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// Scheduler holds the flags that say how kube-scheduler is configured.
type Scheduler struct {
	// DefaultSpread is from --scheduler-config, and Scoring from --scoring-strategy.
	DefaultSpread []corev1.TopologySpreadConstraint
	Scoring       model.ScoringStrategy
}

// The names of the flags of a [Scheduler].
const (
	FlagSchedulerConfig = "scheduler-config"
	FlagScoringStrategy = "scoring-strategy"
)

// Bind declares the flags on fs.
func (s *Scheduler) Bind(fs *pflag.FlagSet) {
	fs.Var(&parsedFlag[[]corev1.TopologySpreadConstraint]{value: &s.DefaultSpread, parse: parseSchedulerConfig}, FlagSchedulerConfig,
		"kube-scheduler's podTopologySpread.defaultConstraints, as YAML or JSON text")
	fs.Var(&parsedFlag[model.ScoringStrategy]{value: &s.Scoring, parse: parseScoringStrategy}, FlagScoringStrategy,
		"kube-scheduler's LeastAllocated or MostAllocated, with any weights as in MostAllocated:cpu=3,memory=1 (default: from eks:DescribeCluster)")
}

// Override puts the settings whose flags fs was given into a planner's options.
func (s *Scheduler) Override(fs *pflag.FlagSet, planner *model.Options) {
	if fs.Changed(FlagSchedulerConfig) {
		planner.DefaultSpread = s.DefaultSpread
	}
	if fs.Changed(FlagScoringStrategy) {
		planner.Scoring = s.Scoring
	}
}

// A parsedFlag is a flag whose text is parsed as it is set.
type parsedFlag[T any] struct {
	text  string
	value *T
	parse func(string) (T, error)
}

func (*parsedFlag[T]) Type() string { return "string" }

func (f *parsedFlag[T]) String() string { return f.text }

func (f *parsedFlag[T]) Set(text string) error {
	value, err := f.parse(text)
	if err == nil {
		f.text, *f.value = text, value
	}
	return err
}

// A schedulerConfig is the document of --scheduler-config, whose shape is Karpenter's.
type schedulerConfig struct {
	PodTopologySpread podTopologySpread `json:"podTopologySpread"`
}

type podTopologySpread struct {
	DefaultConstraints []corev1.TopologySpreadConstraint `json:"defaultConstraints"`
}

func parseSchedulerConfig(text string) ([]corev1.TopologySpreadConstraint, error) {
	var config schedulerConfig
	if err := yaml.UnmarshalStrict([]byte(text), &config); err != nil {
		return nil, fmt.Errorf("want a document with only podTopologySpread.defaultConstraints, and not a file's name: %w", err)
	}
	constraints := config.PodTopologySpread.DefaultConstraints
	var errs []error
	for i, c := range constraints {
		require := func(ok bool, rule string) {
			if !ok {
				errs = append(errs, fmt.Errorf("podTopologySpread.defaultConstraints[%d]: %s", i, rule))
			}
		}
		require(c.MaxSkew > 0, "maxSkew must be at least 1")
		require(len(validation.IsQualifiedName(c.TopologyKey)) == 0, "topologyKey must be a label's key, such as "+corev1.LabelTopologyZone)
		require(c.WhenUnsatisfiable == corev1.DoNotSchedule || c.WhenUnsatisfiable == corev1.ScheduleAnyway,
			"whenUnsatisfiable must be DoNotSchedule or ScheduleAnyway")
		require(c.LabelSelector == nil, "leave out labelSelector, since each pod's Services and controller give it")
		require(len(c.MatchLabelKeys) == 0, "leave out matchLabelKeys, which kube-scheduler ignores here")
		require(!slices.ContainsFunc(constraints[:i], func(earlier corev1.TopologySpreadConstraint) bool {
			return earlier.TopologyKey == c.TopologyKey && earlier.WhenUnsatisfiable == c.WhenUnsatisfiable
		}), "an earlier constraint has the same topologyKey and whenUnsatisfiable")
	}
	return constraints, errors.Join(errs...)
}

// parseScoringStrategy is the reverse of [model.ScoringStrategy.String]. Empty text gives the zero value.
func parseScoringStrategy(text string) (model.ScoringStrategy, error) {
	const heaviest = 100
	name, weights, weighted := strings.Cut(text, ":")
	s := model.ScoringStrategy{Type: model.ScoringType(name)}
	if text != "" && s.Type != model.LeastAllocated && s.Type != model.MostAllocated {
		return s, fmt.Errorf("the strategy must be %s or %s", model.LeastAllocated, model.MostAllocated)
	}
	if !weighted {
		return s, nil
	}
	for entry := range strings.SplitSeq(weights, ",") {
		resource, number, _ := strings.Cut(strings.TrimSpace(entry), "=")
		weight, err := strconv.Atoi(number)
		if err != nil || weight < 1 || weight > heaviest || len(validation.IsQualifiedName(resource)) > 0 {
			return s, fmt.Errorf("%q is not a resource with a weight from 1 to %d, such as cpu=3", entry, heaviest)
		}
		if slices.ContainsFunc(s.Resources, func(r model.ResourceWeight) bool { return string(r.Name) == resource }) {
			return s, fmt.Errorf("%s has two weights", resource)
		}
		s.Resources = append(s.Resources, model.ResourceWeight{Name: corev1.ResourceName(resource), Weight: weight})
	}
	return s, nil
}
