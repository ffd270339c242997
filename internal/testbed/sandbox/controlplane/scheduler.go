package controlplane

import (
	"encoding/json"
	"os"
	"reflect"

	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/profile"
)

const schedulerConfig = "scheduler.json"

// SetProfile starts kube-scheduler again with another profile. It does nothing if the profile is the same.
func (cp *ControlPlane) SetProfile(p profile.Profile) error {
	cp.profileMu.Lock()
	defer cp.profileMu.Unlock()
	if reflect.DeepEqual(cp.profile, p) {
		return nil
	}
	cp.profile = p
	if err := cp.writeSchedulerConfig(); err != nil {
		return err
	}
	return cp.run(scheduler)
}

// writeSchedulerConfig writes a KubeSchedulerConfiguration. With one, the scheduler ignores the flags for its client.
func (cp *ControlPlane) writeSchedulerConfig() error {
	type object = map[string]any
	var plugins []object
	if strategy := cp.profile.ScoringStrategy; strategy != nil {
		plugins = append(plugins, object{"name": "NodeResourcesFit", "args": object{"scoringStrategy": strategy}})
	}
	if constraints := cp.profile.DefaultConstraints; len(constraints) > 0 {
		plugins = append(plugins, object{"name": "PodTopologySpread", "args": object{"defaultingType": "List", "defaultConstraints": constraints}})
	}
	text, err := json.Marshal(object{
		"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration",
		"clientConnection": object{"kubeconfig": cp.Kubeconfig(), "qps": clientQPS, "burst": clientBurst},
		"leaderElection":   object{"leaderElect": false},
		"profiles":         []object{{"schedulerName": "default-scheduler", "pluginConfig": plugins}},
	})
	if err != nil {
		return err
	}
	return os.WriteFile(cp.path(schedulerConfig), text, 0o600)
}
