package hpa

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	"k8s.io/utils/ptr"
	kjson "sigs.k8s.io/json"
)

// Kind is the kind of an HPA's object.
const Kind = "HorizontalPodAutoscaler"

// The defaults of the API server and of kube-controller-manager.
const (
	defaultUtilization     = 80
	defaultTolerance       = 0.1
	defaultScaleDownWindow = 5 * time.Minute
	defaultPolicySeconds   = 15
)

// The API server's limits.
const (
	maxWindowSeconds = 3600
	maxPolicySeconds = 1800
)

// A Spec is an HPA's settings, with the defaults filled in.
type Spec struct {
	TargetKind, TargetName   string
	MinReplicas, MaxReplicas int
	// Utilization is the target, in percent of the pods' requests.
	Utilization int

	up, down rules
	// hasBehavior is set if the HPA has spec.behavior. Kubernetes uses older, simpler rules for one without.
	hasBehavior bool
}

// rules are those for scaling in one direction.
type rules struct {
	tolerance    float64
	window       time.Duration
	selectPolicy autoscalingv2.ScalingPolicySelect
	policies     []autoscalingv2.HPAScalingPolicy
}

// Default returns the settings of an HPA that gives only its bounds.
func Default(minReplicas, maxReplicas int) Spec {
	double := autoscalingv2.HPAScalingPolicy{Type: autoscalingv2.PercentScalingPolicy, Value: 100, PeriodSeconds: defaultPolicySeconds}
	fourPods := autoscalingv2.HPAScalingPolicy{Type: autoscalingv2.PodsScalingPolicy, Value: 4, PeriodSeconds: defaultPolicySeconds}
	up := rules{tolerance: defaultTolerance, selectPolicy: autoscalingv2.MaxChangePolicySelect}
	down := up
	up.policies = []autoscalingv2.HPAScalingPolicy{double, fourPods}
	down.policies, down.window = up.policies[:1], defaultScaleDownWindow
	return Spec{MinReplicas: minReplicas, MaxReplicas: maxReplicas, Utilization: defaultUtilization, up: up, down: down}
}

// Parse reads an HPA from JSON. Its first metric with a utilization target
// gives [Spec.Utilization]. An error names the field at fault.
func Parse(object []byte) (Spec, error) {
	from, err := decode(object)
	if err != nil {
		return Spec{}, err
	}
	s := Default(int(ptr.Deref(from.MinReplicas, 1)), int(from.MaxReplicas))
	s.TargetKind, s.TargetName = from.ScaleTargetRef.Kind, from.ScaleTargetRef.Name
	if target := utilization(from.Metrics); target != nil {
		s.Utilization = int(*target)
	}
	switch {
	case s.TargetKind == "" || s.TargetName == "":
		return s, errors.New("spec.scaleTargetRef: needs a kind and a name")
	case s.MinReplicas < 0:
		return s, errors.New("spec.minReplicas: must not be negative")
	case s.MaxReplicas < max(1, s.MinReplicas):
		return s, errors.New("spec.maxReplicas: must be at least 1, and at least minReplicas")
	case s.Utilization < 1:
		return s, errors.New("spec: the target utilization must be above 0")
	case from.Behavior == nil:
		return s, nil
	}
	s.hasBehavior = true
	return s, cmp.Or(s.up.override("spec.behavior.scaleUp", from.Behavior.ScaleUp), s.down.override("spec.behavior.scaleDown", from.Behavior.ScaleDown))
}

// decode returns an HPA's spec as autoscaling/v2 has it.
func decode(object []byte) (spec autoscalingv2.HorizontalPodAutoscalerSpec, err error) {
	var envelope struct {
		APIVersion string          `json:"apiVersion"`
		Spec       json.RawMessage `json:"spec"`
	}
	if err := json.Unmarshal(object, &envelope); err != nil {
		return spec, err
	}
	switch {
	case envelope.Spec == nil:
		return spec, errors.New("spec: is required")
	case envelope.APIVersion == autoscalingv2.SchemeGroupVersion.String():
		return decodeSpec[autoscalingv2.HorizontalPodAutoscalerSpec](envelope.Spec)
	case envelope.APIVersion != autoscalingv1.SchemeGroupVersion.String():
		return spec, fmt.Errorf("apiVersion: want autoscaling/v2 or autoscaling/v1, not %q", envelope.APIVersion)
	}
	v1, err := decodeSpec[autoscalingv1.HorizontalPodAutoscalerSpec](envelope.Spec)
	cpu := &autoscalingv2.ResourceMetricSource{Target: autoscalingv2.MetricTarget{AverageUtilization: v1.TargetCPUUtilizationPercentage}}
	return autoscalingv2.HorizontalPodAutoscalerSpec{
		ScaleTargetRef: autoscalingv2.CrossVersionObjectReference(v1.ScaleTargetRef),
		MinReplicas:    v1.MinReplicas, MaxReplicas: v1.MaxReplicas, Metrics: []autoscalingv2.MetricSpec{{Resource: cpu}},
	}, err
}

func decodeSpec[T any](data []byte) (spec T, err error) {
	unknown, err := kjson.UnmarshalStrict(data, &spec)
	if err := cmp.Or(err, errors.Join(unknown...)); err != nil {
		return spec, fmt.Errorf("spec: %w", err)
	}
	return spec, nil
}

func utilization(metrics []autoscalingv2.MetricSpec) *int32 {
	for _, m := range metrics {
		if m.Resource != nil && m.Resource.Target.AverageUtilization != nil {
			return m.Resource.Target.AverageUtilization
		}
		if m.ContainerResource != nil && m.ContainerResource.Target.AverageUtilization != nil {
			return m.ContainerResource.Target.AverageUtilization
		}
	}
	return nil
}

// override replaces the defaults by the fields that an HPA sets.
func (r *rules) override(field string, from *autoscalingv2.HPAScalingRules) error {
	if from == nil {
		return nil
	}
	if from.Tolerance != nil {
		r.tolerance = from.Tolerance.AsApproximateFloat64()
	}
	if from.StabilizationWindowSeconds != nil {
		r.window = time.Duration(*from.StabilizationWindowSeconds) * time.Second
	}
	if len(from.Policies) > 0 {
		r.policies = from.Policies
	}
	r.selectPolicy = ptr.Deref(from.SelectPolicy, r.selectPolicy)
	return r.validate(field)
}

func (r *rules) validate(field string) error {
	choices := []autoscalingv2.ScalingPolicySelect{autoscalingv2.MaxChangePolicySelect, autoscalingv2.MinChangePolicySelect, autoscalingv2.DisabledPolicySelect}
	switch {
	case r.tolerance < 0:
		return fmt.Errorf("%s.tolerance: must not be negative", field)
	case r.window < 0 || r.window > maxWindowSeconds*time.Second:
		return fmt.Errorf("%s.stabilizationWindowSeconds: want a number from 0 to %d", field, maxWindowSeconds)
	case !slices.Contains(choices, r.selectPolicy):
		return fmt.Errorf("%s.selectPolicy: %q is not one of %q", field, r.selectPolicy, choices)
	}
	for i, p := range r.policies {
		known := p.Type == autoscalingv2.PodsScalingPolicy || p.Type == autoscalingv2.PercentScalingPolicy
		if !known || p.Value < 1 || p.PeriodSeconds < 1 || p.PeriodSeconds > maxPolicySeconds {
			return fmt.Errorf("%s.policies[%d]: want the type Pods or Percent, a value above 0, and periodSeconds from 1 to %d", field, i, maxPolicySeconds)
		}
	}
	return nil
}
