package userdata

import (
	"encoding/json"
	"maps"

	"sigs.k8s.io/yaml"
)

// nodeConfig is the part of nodeadm's NodeConfig that is generated.
type nodeConfig struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Spec       struct {
		Cluster struct {
			Name     string `json:"name"`
			Endpoint string `json:"apiServerEndpoint"`
			CA       string `json:"certificateAuthority,omitempty"`
			CIDR     string `json:"cidr"`
		} `json:"cluster"`
		Instance struct {
			LocalStorage struct {
				Strategy string `json:"strategy"`
			} `json:"localStorage"`
		} `json:"instance,omitzero"`
		Kubelet struct {
			// The class's fields are named as the kubelet's own are.
			Config map[string]json.RawMessage `json:"config"`
			Flags  []string                   `json:"flags,omitempty"`
		} `json:"kubelet"`
	} `json:"spec"`
}

func al2023(n Node) (string, error) {
	parts, err := userParts(n.Custom, nodeConfigOrShell)
	if err != nil {
		return "", err
	}
	c := nodeConfig{APIVersion: "node.eks.aws/v1alpha1", Kind: "NodeConfig"}
	c.Spec.Cluster.Name = n.Cluster.Name
	c.Spec.Cluster.Endpoint = n.Cluster.Endpoint
	c.Spec.Cluster.CA = n.Cluster.CABundle
	c.Spec.Cluster.CIDR = n.Cluster.ServiceCIDR
	if n.RAID0 {
		c.Spec.Instance.LocalStorage.Strategy = "RAID0"
	}
	if c.Spec.Kubelet.Config, err = kubeletConfig(n); err != nil {
		return "", err
	}
	if len(n.Labels) > 0 {
		c.Spec.Kubelet.Flags = []string{"--node-labels=" + joinPairs(n.Labels, "=")}
	}
	text, err := yaml.Marshal(c)
	if err != nil {
		return "", err
	}
	return archive(append(parts, newPart(typeNodeConfig, string(text)))), nil
}

func kubeletConfig(n Node) (config map[string]json.RawMessage, err error) {
	config = n.Kubelet.Settings()
	// The kubelet applies these as a merge patch, in which a null would remove the image's default.
	maps.DeleteFunc(config, func(_ string, value json.RawMessage) bool { return string(value) == "null" })
	// A kubelet takes reserved CPUs or reserved cgroups, not both, and nodeadm names the cgroups unless told otherwise.
	if cpus, ok := config["reservedSystemCPUs"]; ok && string(cpus) != `""` {
		config["kubeReservedCgroup"], config["systemReservedCgroup"] = json.RawMessage(`""`), json.RawMessage(`""`)
	}
	if len(n.Taints) > 0 {
		config["registerWithTaints"], err = json.Marshal(n.Taints)
	}
	return config, err
}

func nodeConfigOrShell(text string) string {
	var fields map[string]json.RawMessage
	if yaml.Unmarshal([]byte(text), &fields) == nil && len(fields) > 0 {
		return typeNodeConfig
	}
	return typeShell
}
