package options_test

import (
	"strings"
	"testing"
)

func TestTheSchedulersSettingsReachThePlanner(t *testing.T) {
	const strategy = "MostAllocated:cpu=3,nvidia.com/gpu=100"
	for _, config := range []string{
		"podTopologySpread:\n  defaultConstraints:\n  - {maxSkew: 2, topologyKey: rack, whenUnsatisfiable: DoNotSchedule, minDomains: 3}\n",
		`{"podTopologySpread": {"defaultConstraints": [{"maxSkew": 2, "topologyKey": "rack", "whenUnsatisfiable": "DoNotSchedule"}]}}`,
	} {
		o, err := parse("--cluster-name=c", env{"SCHEDULER_CONFIG": config, "SCORING_STRATEGY": strategy})
		if err != nil {
			t.Fatal(err)
		}
		if got := o.Planner(); len(got.DefaultSpread) != 1 || got.DefaultSpread[0].MaxSkew != 2 || got.Scoring.String() != strategy {
			t.Errorf("got %+v from %s", got, config)
		}
	}
	for _, empty := range []string{"{}", "podTopologySpread:", "podTopologySpread: {defaultConstraints: []}"} {
		if o, err := parse("--cluster-name=c", env{"SCHEDULER_CONFIG": empty}); err != nil || len(o.Planner().DefaultSpread) > 0 {
			t.Errorf("%q gave the error %v, or constraints", empty, err)
		}
	}
}

func TestBadSettingsOfTheSchedulerAreRefused(t *testing.T) {
	const valid = "maxSkew: 1, topologyKey: rack, whenUnsatisfiable: DoNotSchedule"
	constraints := func(list string) env {
		return env{"SCHEDULER_CONFIG": "podTopologySpread: {defaultConstraints: [" + list + "]}"}
	}
	for want, variables := range map[string]env{
		"not a file's name":                {"SCHEDULER_CONFIG": "/etc/scheduler.yaml"},
		`unknown field "profiles"`:         {"SCHEDULER_CONFIG": "profiles: []"},
		"[0]: maxSkew must":                constraints("{topologyKey: rack, whenUnsatisfiable: DoNotSchedule}"),
		"[0]: topologyKey must":            constraints("{maxSkew: 1, whenUnsatisfiable: DoNotSchedule}"),
		"[0]: whenUnsatisfiable must":      constraints("{maxSkew: 1, topologyKey: rack}"),
		"[0]: leave out labelSelector":     constraints("{" + valid + ", labelSelector: {}}"),
		"[0]: leave out matchLabelKeys":    constraints("{" + valid + ", matchLabelKeys: [app]}"),
		"[1]: an earlier constraint":       constraints("{" + valid + "}, {" + valid + "}"),
		"LeastAllocated or MostAllocated":  {"SCORING_STRATEGY": "RequestedToCapacityRatio"},
		`"" is not a resource`:             {"SCORING_STRATEGY": "MostAllocated:"},
		`"cpu=101" is not a resource with`: {"SCORING_STRATEGY": "MostAllocated:cpu=101"},
		"cpu has two weights":              {"SCORING_STRATEGY": "MostAllocated:cpu=1,cpu=2"},
	} {
		if _, err := parse("--cluster-name=c", variables); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: got %v, want an error with %q", variables, err, want)
		}
	}
}
