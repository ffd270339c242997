package ipamd

import (
	"cmp"
	"errors"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/cloud/catalog"
)

// A Mode says what hands out a node's pod addresses.
type Mode int

const (
	// VPCCNI is the VPC CNI's ipamd.
	VPCCNI Mode = iota
	// Overlay is any CNI whose pods take no subnet address.
	Overlay
	// CiliumENI is Cilium's operator, which takes partial amounts, also uses
	// other subnets of the zone and releases nothing.
	CiliumENI
	// Windows is the VPC resource controller, which fills the primary interface only.
	Windows
)

// Config holds the CNI's settings. Start from [Defaults] or [ParseEnv].
type Config struct {
	Mode Mode
	// For Cilium, WarmIPTarget is pre-allocate and MinimumIPTarget is min-allocate.
	WarmENITarget, WarmIPTarget, MinimumIPTarget, WarmPrefixTarget int
	MaxENI                                                         int

	PrefixDelegation, CustomNetworking, SubnetDiscovery, PodENI, IPv6 bool
	// Exclusions reports that subnet discovery respects the tag's value and cluster
	// tags, as it does from v1.22. Cluster is the name that it looks for in cluster tags.
	Exclusions bool
	Cluster    string
	// ManageCordoned keeps the pool growing on a cordoned node.
	ManageCordoned bool
	// ENIConfigLabel and ENIConfigAnnotation are the keys that name a node's ENIConfig.
	ENIConfigLabel, ENIConfigAnnotation string
	// Cooldown, if set, replaces [Timing.Cooldown] in proportion.
	Cooldown *time.Duration
}

// Defaults returns a mode's settings when none is given.
func Defaults(mode Mode) Config {
	switch mode {
	case CiliumENI:
		return Config{Mode: mode, WarmIPTarget: 8}
	case Windows:
		return Config{Mode: mode, WarmIPTarget: 3, MinimumIPTarget: 3}
	case Overlay:
		return Config{Mode: mode}
	default:
		const key = "k8s.amazonaws.com/eniConfig"
		return Config{WarmENITarget: 1, SubnetDiscovery: true, Exclusions: true, ENIConfigLabel: key, ENIConfigAnnotation: key}
	}
}

// ParseEnv reads the env of the aws-node container. Like ipamd, it keeps the
// default where it cannot read a value.
func ParseEnv(env []corev1.EnvVar) Config {
	c := Defaults(VPCCNI)
	numbers := map[string]*int{
		"WARM_ENI_TARGET": &c.WarmENITarget, "WARM_IP_TARGET": &c.WarmIPTarget, "MINIMUM_IP_TARGET": &c.MinimumIPTarget,
		"WARM_PREFIX_TARGET": &c.WarmPrefixTarget, "MAX_ENI": &c.MaxENI,
	}
	switches := map[string]*bool{
		"ENABLE_PREFIX_DELEGATION": &c.PrefixDelegation, "AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG": &c.CustomNetworking,
		"ENABLE_SUBNET_DISCOVERY": &c.SubnetDiscovery, "ENABLE_POD_ENI": &c.PodENI, "ENABLE_IPv6": &c.IPv6,
		"AWS_MANAGE_ENIS_NON_SCHEDULABLE": &c.ManageCordoned,
	}
	keys := map[string]*string{"ENI_CONFIG_LABEL_DEF": &c.ENIConfigLabel, "ENI_CONFIG_ANNOTATION_DEF": &c.ENIConfigAnnotation, "CLUSTER_NAME": &c.Cluster}
	for _, v := range env {
		if n, err := strconv.Atoi(v.Value); err == nil && n >= 0 {
			if field := numbers[v.Name]; field != nil {
				*field = n
			} else if v.Name == "IP_COOLDOWN_PERIOD" {
				c.Cooldown = new(time.Duration(n) * time.Second)
			}
		}
		if on, err := strconv.ParseBool(v.Value); err == nil && switches[v.Name] != nil {
			*switches[v.Name] = on
		}
		if field := keys[v.Name]; field != nil {
			*field = cmp.Or(v.Value, *field)
		}
	}
	return c
}

// ENIConfigName names the ENIConfig of a node with these labels and annotations.
func (c Config) ENIConfigName(labels, annotations map[string]string) string {
	return cmp.Or(labels["vpc.amazonaws.com/externalEniConfig"], annotations[c.ENIConfigAnnotation], labels[c.ENIConfigLabel], "default")
}

func (c Config) hasIPTargets() bool { return c.WarmIPTarget > 0 || c.MinimumIPTarget > 0 }

func (c Config) check() error {
	switch {
	case c.IPv6 && (!c.PrefixDelegation || c.CustomNetworking):
		return errors.New("IPv6 needs prefix delegation and excludes custom networking")
	case c.PrefixDelegation && !c.IPv6 && c.WarmPrefixTarget == 0 && !c.hasIPTargets():
		return errors.New("prefix delegation needs WARM_PREFIX_TARGET, WARM_IP_TARGET or MINIMUM_IP_TARGET")
	}
	return nil
}

// Timing holds ipamd's delays. With the zero value nothing waits.
type Timing struct {
	// Step is the time between steps, and Backoff the pause in growth after a subnet ran out.
	Step, Backoff time.Duration
	// Cooldown and BranchCooldown are how long a freed address stays unused.
	Cooldown, BranchCooldown time.Duration
	// Release is the least time between returns of surplus addresses.
	Release time.Duration
	// InterfaceLife is the least age at which an interface is freed.
	InterfaceLife time.Duration
}

const realCooldown = 30 * time.Second

// RealTiming returns the delays of a real node.
func RealTiming() Timing { return ScaledTiming(1) }

// ScaledTiming returns the real delays times a factor.
func ScaledTiming(factor float64) Timing {
	scale := func(d time.Duration) time.Duration { return time.Duration(float64(d) * factor) }
	return Timing{
		Step: scale(5 * time.Second), Backoff: scale(2 * time.Minute),
		Cooldown: scale(realCooldown), BranchCooldown: scale(time.Minute),
		Release: scale(30 * time.Second), InterfaceLife: scale(time.Minute),
	}
}

func isNitro(t *catalog.InstanceType) bool { return t.Hypervisor == "nitro" || t.BareMetal }
