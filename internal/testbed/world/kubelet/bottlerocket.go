package kubelet

import (
	"errors"
	"maps"
	"slices"

	"github.com/pelletier/go-toml/v2"
	"k8s.io/utils/ptr"

	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
)

// bottlerocketSettings holds the settings that affect the Node.
type bottlerocketSettings struct {
	Kubernetes struct {
		Name           string              `toml:"cluster-name"`
		Endpoint       string              `toml:"api-server"`
		CA             string              `toml:"cluster-certificate"`
		MaxPods        int                 `toml:"max-pods"`
		NameSource     string              `toml:"hostname-override-source"`
		Labels         map[string]string   `toml:"node-labels"`
		Taints         map[string][]string `toml:"node-taints"`
		KubeReserved   map[string]string   `toml:"kube-reserved"`
		SystemReserved map[string]string   `toml:"system-reserved"`
		EvictionHard   map[string]string   `toml:"eviction-hard"`
	}
	DevicePlugins     struct{ NVIDIA struct{ Enabled *bool } } `toml:"kubelet-device-plugins"`
	BootstrapCommands map[string]struct{ Commands [][]string } `toml:"bootstrap-commands"`
}

func readBottlerocket(instance ec2.Instance) (bootstrap, error) {
	var document struct{ Settings bottlerocketSettings }
	if err := toml.Unmarshal([]byte(instance.Template.UserData), &document); err != nil {
		return bootstrap{}, err
	}
	k := document.Settings.Kubernetes
	if k.CA == "" {
		return bootstrap{}, errors.New("settings.kubernetes has no cluster-certificate")
	}
	b := bootstrap{
		cluster:  identity{k.Name, k.Endpoint, k.CA},
		Settings: Settings{Labels: k.Labels, MaxPods: k.MaxPods, EvictionHard: k.EvictionHard, NameByID: k.NameSource == "instance-id"},
	}
	b.NoGPUPlugin = !ptr.Deref(document.Settings.DevicePlugins.NVIDIA.Enabled, true)
	for _, key := range slices.Sorted(maps.Keys(k.Taints)) {
		for _, valueAndEffect := range k.Taints[key] {
			b.Taints = append(b.Taints, parseTaints(key+"="+valueAndEffect)...)
		}
	}
	for _, group := range document.Settings.BootstrapCommands {
		b.RAID0 = b.RAID0 || slices.ContainsFunc(group.Commands, func(command []string) bool {
			return len(command) >= 3 && slices.Equal(command[:3], []string{"apiclient", "ephemeral-storage", "bind"})
		})
	}
	var kubeErr, systemErr error
	b.KubeReserved, kubeErr = parseResources(k.KubeReserved)
	b.SystemReserved, systemErr = parseResources(k.SystemReserved)
	return b, errors.Join(kubeErr, systemErr)
}
