package unknown_test

import (
	"encoding/json"
	"fmt"
	"testing"

	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
)

func TestOneObjectNeverFailsAList(t *testing.T) {
	for fields, want := range map[string]string{
		`"spec":{"weight":3,"limits":{"cpu":4}}`:                       `[]`,
		`"spec":{"template":{"metadata":{"labels":{"a":"1e999"}}}}`:    `[]`,
		`"spec":{"weight":null,"later":{"a":1}},"status":{"later":[]}`: `[spec.later is an unknown field status.later is an unknown field]`,
		`"spec":{"Weight":3}`:                                            `[spec.Weight is an unknown field]`,
		`"spec":{"weight":"high","replicas":1.5}`:                        `[spec.replicas has a value that cannot be read spec.weight has a value that cannot be read]`,
		`"spec":{"weight":4294967296}`:                                   `[spec.weight has a value that cannot be read]`,
		`"spec":{"limits":{"cpu":"half","memory":"1Gi"}}`:                `[spec.limits.cpu has a value that cannot be read]`,
		`"spec":{"limits":{"cpu":"1e-999999999"}}`:                       `[spec.limits.cpu has a value that cannot be read]`,
		`"spec":{"limits":[1]}`:                                          `[spec.limits has a value that cannot be read]`,
		`"spec":"text"`:                                                  `[spec has a value that cannot be read]`,
		`"spec":{"template":{"spec":{"expireAfter":"30d"}}}`:             `[spec.template.spec.expireAfter has the unknown value "30d"]`,
		`"status":{"conditions":[{},{"lastTransitionTime":"tomorrow"}]}`: `[status.conditions[1].lastTransitionTime has a value that cannot be read]`,
		`"spec":{"disruption":{"budgets":[7,{"reasons":["Empty","X"]}]}}`: `[spec.disruption.budgets[0] has a value that cannot be read ` +
			`spec.disruption.budgets[1].reasons[1] has the unknown value "X"]`,
	} {
		var list karpv1.NodePoolList
		if err := json.Unmarshal([]byte(`{"items":[{`+fields+`,"kind":"NodePool","metadata":{"name":"a"}},{"spec":{"weight":5}}]}`), &list); err != nil {
			t.Errorf("%s: %v", fields, err)
			continue
		}
		odd, sound := list.Items[0].DeepCopy(), list.Items[1]
		if got := fmt.Sprint(odd.Unknown); got != want || odd.Name != "a" || odd.Kind != "NodePool" {
			t.Errorf("%s: %s %s has %s, want %s", fields, odd.Kind, odd.Name, got, want)
		}
		if len(sound.Unknown) > 0 || *sound.Spec.Weight != 5 {
			t.Errorf("%s: the next object is %+v", fields, sound)
		}
	}
}

func TestWhatIsNotAnObjectIsAnError(t *testing.T) {
	if err := json.Unmarshal([]byte(`[1]`), &karpv1.NodePool{}); err == nil {
		t.Error("a list was read as a pool")
	}
}
