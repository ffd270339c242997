package userdata

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"

	"github.com/pelletier/go-toml/v2"
	"k8s.io/apimachinery/pkg/util/version"
)

// A table is a TOML table. It is untyped so that every setting of the user's survives.
type table = map[string]any

func bottlerocket(n Node) (string, error) {
	root := table{}
	if err := toml.Unmarshal([]byte(n.Custom), &root); err != nil {
		if at, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := at.Position()
			return "", fmt.Errorf("spec.userData is not valid TOML at line %d: %w", line, err)
		}
		return "", fmt.Errorf("spec.userData is not valid TOML: %w", err)
	}
	k8s, err := descend(root, "settings", "kubernetes")
	if err != nil {
		return "", err
	}
	labels, err := descend(k8s, "node-labels")
	if err != nil {
		return "", err
	}
	for key, value := range n.Labels {
		labels[key] = value
	}
	taints := map[string][]string{}
	for _, t := range n.Taints {
		taints[t.Key] = append(taints[t.Key], t.Value+":"+string(t.Effect))
	}
	k8s["node-taints"] = taints
	k8s["cluster-name"] = n.Cluster.Name
	k8s["api-server"] = n.Cluster.Endpoint
	if n.Cluster.CABundle != "" {
		k8s["cluster-certificate"] = n.Cluster.CABundle
	}
	setKubelet(k8s, n)
	if n.RAID0 {
		commands, err := descend(root, "settings", "bootstrap-commands")
		if err != nil {
			return "", err
		}
		commands["000-mount-instance-storage"] = mountLocalDisks(n.ImageName)
	}
	text, err := toml.Marshal(root)
	return string(text), err
}

// descend returns the table at a path, making what is missing.
func descend(t table, path ...string) (table, error) {
	for _, key := range path {
		if t[key] == nil {
			t[key] = table{}
		}
		next, ok := t[key].(table)
		if !ok {
			return nil, fmt.Errorf("%q in spec.userData must be a TOML table", key)
		}
		t = next
	}
	return t, nil
}

func setKubelet(k8s table, n Node) {
	k := n.Kubelet
	if len(k.ClusterDNS) > 0 {
		k8s["cluster-dns-ip"] = k.ClusterDNS[0]
	}
	for key, values := range map[string]map[string]string{
		"kube-reserved":              k.KubeReserved,
		"system-reserved":            k.SystemReserved,
		"eviction-hard":              k.EvictionHard,
		"eviction-soft":              k.EvictionSoft,
		"eviction-soft-grace-period": gracePeriods(k),
	} {
		if len(values) > 0 {
			k8s[key] = values
		}
	}
	for key, value := range map[string]*int32{"max-pods": k.MaxPods, "eviction-max-pod-grace-period": k.EvictionMaxPodGracePeriod} {
		if value != nil {
			k8s[key] = *value
		}
	}
	// Older releases take these two only as strings.
	for key, value := range map[string]*int32{
		"image-gc-high-threshold-percent": k.ImageGCHighThresholdPercent,
		"image-gc-low-threshold-percent":  k.ImageGCLowThresholdPercent,
	} {
		if value != nil {
			k8s[key] = strconv.Itoa(int(*value))
		}
	}
	if k.CPUCFSQuota != nil {
		k8s["cpu-cfs-quota-enforced"] = *k.CPUCFSQuota
	}
}

var (
	release = regexp.MustCompile(`-v(\d+\.\d+\.\d+)`)
	// bindsByDefault is the first release that knows which directories to move.
	bindsByDefault = version.MajorMinor(1, 46)
)

func mountLocalDisks(imageName string) table {
	bind := []string{"apiclient", "ephemeral-storage", "bind"}
	if !releaseAtLeast(imageName, bindsByDefault) {
		bind = append(bind, "--dirs", "/var/lib/containerd", "/var/lib/kubelet", "/var/log/pods")
	}
	return table{
		"commands":  [][]string{{"apiclient", "ephemeral-storage", "init"}, bind},
		"essential": true,
		"mode":      "always",
	}
}

func releaseAtLeast(imageName string, least *version.Version) bool {
	match := release.FindStringSubmatch(imageName)
	if match == nil {
		return false
	}
	v, err := version.ParseGeneric(match[1])
	return err == nil && v.AtLeast(least)
}
