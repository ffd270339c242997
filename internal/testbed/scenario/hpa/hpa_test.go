package hpa_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/dovetail-autoscaler/dovetail/internal/testbed/scenario/hpa"
)

func parse(version, fields string) (hpa.Spec, error) {
	data, err := yaml.YAMLToJSON(fmt.Appendf(nil, "{apiVersion: autoscaling/%s, spec: {scaleTargetRef: {kind: Deployment, name: web}, %s}}", version, fields))
	if err != nil {
		return hpa.Spec{}, err
	}
	return hpa.Parse(data)
}

// needs gives the load over time, as the replicas that would meet the target exactly.
type needs map[time.Duration]float64

func TestReplicasOverTime(t *testing.T) {
	const (
		wide        = "maxReplicas: 1000, metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 100}}}], "
		atOnce      = "stabilizationWindowSeconds: 0, "
		fourOrTenth = "policies: [{type: Pods, value: 4, periodSeconds: 60}, {type: Percent, value: 10, periodSeconds: 60}]"
	)
	for _, tt := range []struct {
		name, spec string
		replicas   int
		needs      needs
		// want lists the scalings of the first 12 minutes.
		want string
	}{
		{"twice the target doubles", wide, 10, needs{0: 20}, "0s:20"},
		{"half the target halves, after five minutes", wide, 10, needs{0: 5}, "5m0s:5"},
		{"a tenth either way is tolerated", wide, 100, needs{0: 110, time.Minute: 90}, ""},
		{"more than a tenth is not", wide, 100, needs{0: 113, time.Minute: 98}, "0s:113 5m45s:98"},
		{"utilization is rounded down to a percent", wide, 100, needs{0: 110.9}, ""},
		{"replicas are rounded up", wide, 10, needs{0: 12.1}, "0s:13"},
		{"a dip shorter than the window changes nothing", wide, 10, needs{time.Minute: 5, 5 * time.Minute: 10}, ""},
		{"a fall is followed five minutes late", wide, 10, needs{time.Minute: 8, 2 * time.Minute: 4}, "5m45s:8 6m45s:4"},
		{"without behavior it grows to double or to four", wide, 1, needs{0: 20}, "0s:4 15s:8 30s:16 45s:20"},
		{"with behavior it doubles or adds four", wide + "behavior: {}", 1, needs{0: 30}, "0s:5 15s:10 30s:20 45s:30"},
		{"it stops at the bounds", "minReplicas: 3, maxReplicas: 12", 10, needs{0: 20, time.Minute: 0}, "0s:12 5m45s:3"},
		{"a count above the bounds is cut at once", "maxReplicas: 12", 30, needs{0: 30}, "0s:12"},
		{"a count below the bounds is raised at once", "minReplicas: 9, maxReplicas: 12", 1, needs{0: 1}, "0s:9"},
		{"a workload at zero is left alone", wide, 0, needs{0: 10}, ""},
		{
			// Kubernetes's own example: 8 of 80 go, then 8 of 72, and from 40 down 4 a minute.
			"the policy that allows more applies", wide + "behavior: {scaleDown: {" + atOnce + fourOrTenth + "}}", 80, needs{0: 10},
			"0s:72 1m0s:64 2m0s:57 3m0s:51 4m0s:45 5m0s:40 6m0s:36 7m0s:32 8m0s:28 9m0s:24 10m0s:20 11m0s:16",
		},
		{"Min picks the policy that allows less", wide + "behavior: {scaleDown: {selectPolicy: Min, " + atOnce + fourOrTenth + "}}", 80, needs{0: 68}, "0s:76 1m0s:72"},
		{"Disabled stops one direction", wide + "behavior: {scaleDown: {selectPolicy: Disabled}}", 10, needs{0: 15, time.Minute: 1}, "0s:15"},
		{"a policy counts earlier changes in its period", wide + "behavior: {scaleUp: {" + fourOrTenth + "}}", 10, needs{0: 13, 15 * time.Second: 20}, "0s:13 15s:14 1m0s:17 1m15s:18 2m0s:20"},
		{"a window for scaling up ignores a spike", wide + "behavior: {scaleUp: {stabilizationWindowSeconds: 120}}", 10, needs{time.Minute: 20, 2 * time.Minute: 15}, "2m45s:15"},
		{"a shorter window for scaling down", wide + "behavior: {scaleDown: {stabilizationWindowSeconds: 60}}", 10, needs{0: 5}, "1m0s:5"},
		{"a tolerance is for one direction", wide + "behavior: {scaleUp: {tolerance: 0.05}}", 100, needs{0: 105, time.Minute: 106, 2 * time.Minute: 97}, "1m0s:106"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			spec, err := parse("v2", tt.spec)
			if err != nil {
				t.Fatal(err)
			}
			autoscaler, replicas, need := hpa.Autoscaler{Spec: spec}, tt.replicas, float64(tt.replicas)
			var got []string
			for now := time.Duration(0); now < 12*time.Minute; now += hpa.SyncPeriod {
				if n, ok := tt.needs[now]; ok {
					need = n
				}
				// What a clone sees must not reach the original.
				clone := autoscaler.Clone()
				clone.Sync(now, replicas, 1e6)
				if next := autoscaler.Sync(now, replicas, need*float64(spec.Utilization)); next != replicas {
					got, replicas = append(got, fmt.Sprintf("%s:%d", now, next)), next
				}
			}
			if !slices.Equal(got, strings.Fields(tt.want)) {
				t.Errorf("got %s, want %s", got, tt.want)
			}
		})
	}
}

func TestTargetUtilization(t *testing.T) {
	for _, tt := range []struct {
		version, fields string
		want            int
	}{
		{"v1", "", 80},
		{"v1", "targetCPUUtilizationPercentage: 50", 50},
		{"v2", "", 80},
		{"v2", "metrics: [{type: External}, {type: ContainerResource, containerResource: {target: {averageUtilization: 65}}}]", 65},
	} {
		spec, err := parse(tt.version, "maxReplicas: 9, "+tt.fields)
		if err != nil || spec.Utilization != tt.want || spec.MinReplicas != 1 || spec.MaxReplicas != 9 || spec.TargetName != "web" {
			t.Errorf("%s %s: got %+v (%v), want a target of %d", tt.version, tt.fields, spec, err, tt.want)
		}
	}
}

func TestBadHPAIsRefusedByField(t *testing.T) {
	for _, tt := range []struct{ version, fields, want string }{
		{"v2beta1", "maxReplicas: 1", "apiVersion: want autoscaling/v2"},
		{"v2", "minReplicas: 3, maxReplicas: 2", "spec.maxReplicas"},
		{"v2", "minReplicas: -1, maxReplicas: 2", "spec.minReplicas"},
		{"v2", "maxReplicas: 2, behaviour: {}", `unknown field "behaviour"`},
		{"v1", "maxReplicas: 2, targetCPUUtilizationPercentage: 0", "utilization must be above 0"},
		{"v2", "maxReplicas: 2, behavior: {scaleUp: {tolerance: -1}}", "spec.behavior.scaleUp.tolerance"},
		{"v2", "maxReplicas: 2, behavior: {scaleUp: {selectPolicy: max}}", "scaleUp.selectPolicy"},
		{"v2", "maxReplicas: 2, behavior: {scaleDown: {stabilizationWindowSeconds: 3601}}", "scaleDown.stabilizationWindowSeconds"},
		{"v2", "maxReplicas: 2, behavior: {scaleDown: {policies: [{type: Pods, value: 1}]}}", "scaleDown.policies[0]"},
	} {
		if _, err := parse(tt.version, tt.fields); err == nil || !strings.Contains(err.Error(), tt.want) {
			t.Errorf("%s: got %v, want an error with %q", tt.fields, err, tt.want)
		}
	}
}
