package scenario

import (
	"maps"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// PoolEdits changes every NodePool in the manifests, so that one file of pools
// serves many scenarios.
type PoolEdits struct {
	// MaxVCPUs rules out larger instance types.
	MaxVCPUs int `json:"maxVCPUs"`
	// CapacityTypes replaces the pool's capacity-type requirement.
	CapacityTypes []string `json:"capacityTypes"`
	// Only replaces the pool's requirements on each label by a list of values.
	Only                map[string][]string `json:"only"`
	ConsolidationPolicy string              `json:"consolidationPolicy"`
	ConsolidateAfter    string              `json:"consolidateAfter"`
	// Annotations are added to the pool's own.
	Annotations map[string]string `json:"annotations"`
}

func (e PoolEdits) apply(pool map[string]any) error {
	for key, value := range e.Annotations {
		if err := unstructured.SetNestedField(pool, value, "metadata", "annotations", key); err != nil {
			return err
		}
	}
	for field, value := range map[string]string{"consolidationPolicy": e.ConsolidationPolicy, "consolidateAfter": withoutDays(e.ConsolidateAfter)} {
		if value == "" {
			continue
		}
		if err := unstructured.SetNestedField(pool, value, "spec", "disruption", field); err != nil {
			return err
		}
	}
	return e.narrow(pool)
}

// withoutDays writes a duration that has days in hours, since a NodePool takes no larger unit. Other text stays as it is.
func withoutDays(text string) string {
	if d, err := ParseDuration(text); err == nil && leadingDays.MatchString(text) {
		return d.String()
	}
	return text
}

func (e PoolEdits) narrow(pool map[string]any) error {
	only := map[string][]string{}
	maps.Copy(only, e.Only)
	if len(e.CapacityTypes) > 0 {
		only["karpenter.sh/capacity-type"] = e.CapacityTypes
	}
	path := []string{"spec", "template", "spec", "requirements"}
	requirements, _, err := unstructured.NestedSlice(pool, path...)
	if err != nil || e.MaxVCPUs == 0 && len(only) == 0 {
		return err
	}
	for _, key := range slices.Sorted(maps.Keys(only)) {
		requirements = slices.DeleteFunc(requirements, func(r any) bool {
			fields, _ := r.(map[string]any)
			return fields["key"] == key
		})
		requirements = append(requirements, requirement(key, "In", only[key]...))
	}
	if e.MaxVCPUs > 0 {
		requirements = append(requirements, requirement("karpenter.k8s.aws/instance-cpu", "Lt", strconv.Itoa(e.MaxVCPUs+1)))
	}
	return unstructured.SetNestedSlice(pool, requirements, path...)
}

func requirement(key, operator string, values ...string) map[string]any {
	var list []any
	for _, value := range values {
		list = append(list, value)
	}
	return map[string]any{"key": key, "operator": operator, "values": list}
}
