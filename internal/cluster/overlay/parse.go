package overlay

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	karpv1alpha1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1alpha1"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// An Overlay is a NodeOverlay that has been validated.
type Overlay struct {
	name         string
	weight       int32
	requirements []model.Requirement
	// price is nil if the overlay leaves prices alone.
	price    *priceChange
	capacity model.Resources
}

// A priceChange multiplies a price and then adds to it.
type priceChange struct {
	factor, dollars float64
	// absolute reports that the old price does not count.
	absolute bool
}

// forecastResources follow from the instance type, so no overlay may set them.
var forecastResources = []corev1.ResourceName{
	corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourceEphemeralStorage, corev1.ResourcePods,
	awsv1.ResourceNVIDIAGPU, awsv1.ResourceAMDGPU, awsv1.ResourceHabanaGaudi, awsv1.ResourceNeuron, awsv1.ResourceNeuronCore,
	awsv1.ResourceEFA, awsv1.ResourcePodENI,
}

// Parse checks an overlay, and keeps no reference into it.
func Parse(from *karpv1alpha1.NodeOverlay) (_ *Overlay, err error) {
	spec := &from.Spec
	o := &Overlay{name: from.Name, weight: spec.Weight, capacity: model.ResourcesOf(spec.Capacity)}
	for _, r := range spec.Requirements {
		o.requirements = append(o.requirements, model.Requirement{Key: model.StableKey(r.Key), Operator: r.Operator, Values: slices.Clone(r.Values)})
	}
	for _, resource := range slices.Sorted(maps.Keys(o.capacity)) {
		if slices.Contains(forecastResources, resource) {
			return nil, fmt.Errorf("its capacity sets %s, which follows from the instance type", resource)
		}
		if o.capacity[resource] < 0 {
			return nil, fmt.Errorf("its capacity of %s is negative", resource)
		}
	}
	if o.price, err = parsePrice(spec); err != nil {
		return nil, err
	}
	return o, nil
}

func parsePrice(spec *karpv1alpha1.NodeOverlaySpec) (*priceChange, error) {
	text := spec.Price + spec.PriceAdjustment
	if text == "" {
		return nil, nil
	}
	digits, percent := strings.CutSuffix(text, "%")
	number, err := strconv.ParseFloat(digits, 64)
	switch {
	case spec.Price != "" && spec.PriceAdjustment != "":
		return nil, errors.New("it sets both price and priceAdjustment")
	case err != nil, math.IsNaN(number), math.Abs(number) > maxNumber:
		return nil, fmt.Errorf("its price or priceAdjustment %q is not a number up to %d", text, maxNumber)
	case spec.Price != "":
		return &priceChange{dollars: number, absolute: true}, nil
	case percent:
		return &priceChange{factor: 1 + number/100}, nil
	default:
		return &priceChange{factor: 1, dollars: number}, nil
	}
}

// maxNumber keeps sums of prices exact to the cent.
const maxNumber = 1_000_000_000
