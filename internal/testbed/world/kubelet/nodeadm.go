package kubelet

import (
	"cmp"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"math"
	"net/netip"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/yaml"

	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
)

// A nodeConfig holds the fields of nodeadm's NodeConfig that affect the Node.
type nodeConfig struct {
	APIVersion, Kind string
	Spec             struct {
		Cluster      struct{ Name, APIServerEndpoint, CertificateAuthority, CIDR string }
		FeatureGates map[string]bool
		Instance     struct{ LocalStorage struct{ Strategy string } }
		Kubelet      struct {
			Flags             []string
			MaxPodsExpression string
			Config            struct {
				MaxPods, PodsPerCore                        int
				RegisterWithTaints                          []corev1.Taint
				KubeReserved, SystemReserved, EvictionHard  map[string]string
				ReservedSystemCPUs                          string
				KubeReservedCgroup, SystemReservedCgroup    *string
				LocalStorageCapacityIsolation, RegisterNode *bool
			}
		}
	}
}

// mergeNodeConfigs merges as nodeadm does: later values win, maps merge, lists
// are replaced and flags add up. Decoding into one value gives the first three.
func mergeNodeConfigs(parts []string) (nodeConfig, error) {
	var merged nodeConfig
	var flags []string
	for _, part := range parts {
		earlierTaints := merged.Spec.Kubelet.Config.RegisterWithTaints
		merged.APIVersion, merged.Kind = "", ""
		merged.Spec.Kubelet.Flags, merged.Spec.Kubelet.Config.RegisterWithTaints = nil, nil
		if err := yaml.Unmarshal([]byte(part), &merged); err != nil {
			return merged, fmt.Errorf("NodeConfig: %w", err)
		}
		if merged.APIVersion != "node.eks.aws/v1alpha1" || merged.Kind != "NodeConfig" {
			return merged, fmt.Errorf("a part is %q of %q, not a NodeConfig", merged.Kind, merged.APIVersion)
		}
		flags = append(flags, merged.Spec.Kubelet.Flags...)
		if merged.Spec.Kubelet.Config.RegisterWithTaints == nil {
			merged.Spec.Kubelet.Config.RegisterWithTaints = earlierTaints
		}
	}
	merged.Spec.Kubelet.Flags = flags
	return merged, nil
}

func readNodeadm(instance ec2.Instance) (bootstrap, error) {
	parts, err := mimeParts(instance.Template.UserData, "application/node.eks.aws")
	if err != nil {
		return bootstrap{}, err
	}
	merged, err := mergeNodeConfigs(parts)
	if err != nil {
		return bootstrap{}, err
	}
	spec, config := merged.Spec, merged.Spec.Kubelet.Config
	if _, err := netip.ParsePrefix(spec.Cluster.CIDR); err != nil || spec.Cluster.CertificateAuthority == "" {
		return bootstrap{}, errors.New("no NodeConfig gives the cluster's certificateAuthority and cidr")
	}
	if !ptr.Deref(config.RegisterNode, true) {
		return bootstrap{}, errors.New("registerNode is off, and nothing else makes the Node")
	}
	// nodeadm names both cgroups.
	if config.ReservedSystemCPUs != "" && ptr.Deref(config.KubeReservedCgroup, "/runtime")+ptr.Deref(config.SystemReservedCgroup, "/system") != "" {
		return bootstrap{}, errors.New("the kubelet takes reservedSystemCPUs only if kubeReservedCgroup and systemReservedCgroup are empty")
	}
	b := bootstrap{
		cluster: identity{spec.Cluster.Name, spec.Cluster.APIServerEndpoint, spec.Cluster.CertificateAuthority},
		Settings: Settings{
			Taints: config.RegisterWithTaints, PodsPerCore: config.PodsPerCore, EvictionHard: config.EvictionHard,
			ReservedCPUs: config.ReservedSystemCPUs, NoLocalStorage: !ptr.Deref(config.LocalStorageCapacityIsolation, true),
			RAID0: spec.Instance.LocalStorage.Strategy == "RAID0", NameByID: spec.FeatureGates["InstanceIdNodeName"],
		},
	}
	b.reservedPods = evaluateMaxPods(spec.Kubelet.MaxPodsExpression, instance)
	b.MaxPods = cmp.Or(config.MaxPods, b.reservedPods)
	if b.KubeReserved, err = parseResources(config.KubeReserved); err != nil {
		return bootstrap{}, err
	}
	if b.SystemReserved, err = parseResources(config.SystemReserved); err != nil {
		return bootstrap{}, err
	}
	err = b.applyFlags(strings.Join(spec.Kubelet.Flags, " "))
	return b, err
}

// evaluateMaxPods evaluates a maxPodsExpression made of integer arithmetic. For
// any other, or a result out of range, it returns 0, which leaves nodeadm's default in force.
func evaluateMaxPods(expression string, instance ec2.Instance) int {
	tree, err := parser.ParseExpr(expression)
	if err != nil {
		return 0
	}
	network := instance.Type.Network
	n, ok := evaluate(tree, map[string]int{"default_enis": network.ENIs, "ips_per_eni": network.IPv4PerENI, "max_pods": interfacePods(instance.Type)})
	if !ok || n > math.MaxInt32 {
		return 0
	}
	return max(n, 0)
}

func evaluate(tree ast.Expr, variables map[string]int) (int, bool) {
	switch e := tree.(type) {
	case *ast.Ident:
		n, ok := variables[e.Name]
		return n, ok
	case *ast.BasicLit:
		n, err := strconv.Atoi(e.Value)
		return n, err == nil
	case *ast.ParenExpr:
		return evaluate(e.X, variables)
	case *ast.BinaryExpr:
		x, okX := evaluate(e.X, variables)
		y, okY := evaluate(e.Y, variables)
		results := map[token.Token]int{token.ADD: x + y, token.SUB: x - y, token.MUL: x * y}
		if y != 0 {
			results[token.QUO] = x / y
		}
		n, ok := results[e.Op]
		return n, ok && okX && okY
	}
	return 0, false
}
