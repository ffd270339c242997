package v1

import (
	"bytes"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"

	kjson "sigs.k8s.io/json"
)

// typedKubelet has the fields of [KubeletConfiguration] without its JSON methods.
// +kubebuilder:object:generate=false
type typedKubelet KubeletConfiguration

// UnmarshalJSON reads any JSON object. A mistake in one class's settings must not
// keep a list of classes from being read.
func (k *KubeletConfiguration) UnmarshalJSON(data []byte) error {
	var settings map[string]json.RawMessage
	if err := json.Unmarshal(data, &settings); err != nil {
		return err
	}
	*k = KubeletConfiguration{}
	for name, value := range settings {
		settings[name] = asStored(value)
		// A failed read may have filled a part of the field, so each is tried first.
		if new(KubeletConfiguration).setTyped(name, settings[name]) {
			k.setTyped(name, settings[name])
		}
	}
	typed := k.typedSettings()
	maps.DeleteFunc(settings, func(name string, value json.RawMessage) bool { return bytes.Equal(typed[name], value) })
	if len(settings) > 0 {
		k.Other = settings
	}
	return nil
}

// MarshalJSON writes [KubeletConfiguration.Settings].
func (k KubeletConfiguration) MarshalJSON() ([]byte, error) { return json.Marshal(k.Settings()) }

// Settings returns a new map of every setting by its JSON name, spelled as the API server
// would store it. A nil configuration has none.
func (k *KubeletConfiguration) Settings() map[string]json.RawMessage {
	if k == nil {
		return map[string]json.RawMessage{}
	}
	settings := k.typedSettings()
	for name, value := range k.Other {
		var read KubeletConfiguration
		if value = asStored(value); !read.setTyped(name, value) {
			read = KubeletConfiguration{}
		}
		if bytes.Equal(read.typedSettings()[name], settings[name]) {
			settings[name] = value
		}
	}
	return settings
}

// FurtherSettings returns the sorted names of the settings that have no typed field.
func (k *KubeletConfiguration) FurtherSettings() []string {
	if k == nil {
		return nil
	}
	names := slices.Sorted(maps.Keys(k.Other))
	for field := range reflect.TypeFor[KubeletConfiguration]().Fields() {
		if typed, _, _ := strings.Cut(field.Tag.Get("json"), ","); typed != "-" {
			names = slices.DeleteFunc(names, func(name string) bool { return name == typed })
		}
	}
	return names
}

// setTyped reads a setting into its typed field, if it has one. It returns false if the value does not fit.
func (k *KubeletConfiguration) setTyped(name string, value json.RawMessage) bool {
	if name == SettingMaxPods && json.Unmarshal(value, &k.MaxPodsExpression) == nil {
		return true
	}
	object, err := json.Marshal(map[string]json.RawMessage{name: value})
	return err == nil && kjson.UnmarshalCaseSensitivePreserveInts(object, (*typedKubelet)(k)) == nil
}

func (k *KubeletConfiguration) typedSettings() (settings map[string]json.RawMessage) {
	// The typed fields always encode, and always as an object.
	text, _ := json.Marshal((*typedKubelet)(k))
	_ = json.Unmarshal(text, &settings)
	if k.MaxPods == nil && k.MaxPodsExpression != "" {
		settings[SettingMaxPods], _ = json.Marshal(k.MaxPodsExpression)
	}
	return settings
}

// asStored respells a value as the API server does, with sorted keys and 1.0 as 1, since the text is hashed.
func asStored(value json.RawMessage) json.RawMessage {
	var decoded any
	if kjson.UnmarshalCaseSensitivePreserveInts(value, &decoded) != nil {
		return value // a number beyond float64
	}
	text, _ := json.Marshal(decoded) // it was read from JSON
	return text
}
