package options

import (
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"net"
	"net/url"
	"slices"
	"strings"
	"time"
)

func (o *Options) validate() error {
	var errs []error
	require := func(ok bool, flag, rule string) {
		if !ok {
			errs = append(errs, fmt.Errorf("%s %s", spell(flag), rule))
		}
	}
	oneOf := func(flag, value string, allowed ...string) {
		require(slices.Contains(allowed, value), flag, fmt.Sprintf("is %q; it must be one of %s", value, strings.Join(allowed, ", ")))
	}
	_, errCA := base64.StdEncoding.DecodeString(o.ClusterCABundle)

	require(o.ClusterName != "", "cluster-name", "is required")
	require(o.ClusterEndpoint == "" || isURL(o.ClusterEndpoint), "cluster-endpoint", "must be a URL such as https://api.example.com")
	require(errCA == nil, "cluster-ca-bundle", "must be a PEM bundle in base64")
	require(o.MaxCostPerHour >= 0 && !math.IsInf(o.MaxCostPerHour, 0), FlagMaxCost, "must be dollars an hour, such as 12.5, or 0 for no cap")
	require(o.ReservedENIs >= 0, "reserved-enis", "must not be negative")
	require(o.VMMemoryOverhead >= 0 && o.VMMemoryOverhead < 1, "vm-memory-overhead-percent", "must be a share below 1, such as 0.075")
	require(o.AMIRefresh >= time.Minute, "ami-refresh-interval", "must be at least 1m")
	require(o.SubnetRefresh >= time.Minute, "subnet-refresh-interval", "must be at least 1m")
	require(o.SecurityGroupRefresh >= time.Minute, "security-group-refresh-interval", "must be at least 1m")
	require(o.BatchIdle >= 0, "batch-idle-duration", "must not be negative")
	require(o.BatchMax >= 0, "batch-max-duration", "must not be negative")
	require(o.KubeClientQPS > 0, "kube-client-qps", "must be positive")
	require(o.KubeClientBurst > 0, "kube-client-burst", "must be positive")
	require(o.BindAddress == "" || net.ParseIP(o.BindAddress) != nil, "bind-address", "must be an IP address such as 127.0.0.1")
	require(isPort(o.MetricsPort), "metrics-port", "must be from 0 to 65535")
	require(isPort(o.HealthProbePort), "health-probe-port", "must be from 0 to 65535")
	require(o.MetricsPort == 0 || o.MetricsPort != o.HealthProbePort, "health-probe-port", "must differ from the metrics port")
	require(o.LeaderElectionName != "", "leader-election-name", "must not be empty")
	oneOf("preference-policy", o.PreferencePolicy, "Respect", "Ignore")
	oneOf("min-values-policy", o.MinValuesPolicy, "Strict", "BestEffort")
	oneOf("log-level", o.LogLevel, "debug", "info", "error")
	return errors.Join(errs...)
}

func isURL(text string) bool {
	u, err := url.Parse(text)
	return err == nil && u.IsAbs() && u.Hostname() != ""
}

func isPort(n int) bool { return n >= 0 && n <= 65535 }
