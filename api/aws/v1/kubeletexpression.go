package v1

import (
	"maps"
	"slices"
)

const kubeletPath = "spec.kubelet."

// Kubelet settings that may hold CEL expressions.
const (
	SettingMaxPods        = "maxPods"
	SettingKubeReserved   = "kubeReserved"
	SettingSystemReserved = "systemReserved"
)

// A KubeletExpression is a kubelet setting that is worked out for each instance type.
// +kubebuilder:object:generate=false
type KubeletExpression struct {
	// Resource is the key in a reservation, and empty for maxPods.
	Setting, Resource string
	// Text is in CEL.
	Text string
}

// Path returns the expression's place in its class, such as spec.kubelet.kubeReserved.cpu.
func (e KubeletExpression) Path() string {
	if e.Setting == SettingMaxPods {
		return kubeletPath + e.Setting
	}
	return kubeletPath + e.Setting + "." + e.Resource
}

// Expressions lists the configuration's expressions in a fixed order. A nil configuration has none.
func (k *KubeletConfiguration) Expressions() (list []KubeletExpression) {
	if k == nil {
		return nil
	}
	if k.MaxPods == nil && k.MaxPodsExpression != "" {
		list = append(list, KubeletExpression{Setting: SettingMaxPods, Text: k.MaxPodsExpression})
	}
	add := func(setting string, reserved map[string]string) {
		for _, name := range slices.Sorted(maps.Keys(reserved)) {
			if IsKubeletExpression(reserved[name]) {
				list = append(list, KubeletExpression{Setting: setting, Resource: name, Text: reserved[name]})
			}
		}
	}
	add(SettingKubeReserved, k.KubeReserved)
	add(SettingSystemReserved, k.SystemReserved)
	return list
}
