package controller_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/options"
)

// karpenterFlags lists Karpenter's flags by their defaults. Only ignore-dra-requests has another here.
var karpenterFlags = map[string]string{
	"":      "cluster-name cluster-endpoint cluster-ca-bundle interruption-queue leader-election-namespace karpenter-service scheduler-config",
	"false": "isolated-vpc eks-control-plane disable-dry-run enable-zonal-shift enable-profiling disable-leader-election disable-cluster-state-observability legacy-node-repair",
	"true":  "disable-controller-warmup",
	"8080":  "metrics-port", "8081": "health-probe-port", "200": "kube-client-qps", "300": "kube-client-burst",
	"-1": "memory-limit", "1000": "cpu-requests", "0": "reserved-enis", "0.075": "vm-memory-overhead-percent",
	"1s": "batch-idle-duration", "10s": "batch-max-duration", "1m0s": "ami-refresh-interval subnet-refresh-interval security-group-refresh-interval",
	"info": "log-level", "stdout": "log-output-paths", "stderr": "log-error-output-paths",
	"Respect": "preference-policy", "Strict": "min-values-policy", "karpenter-leader-election": "leader-election-name",
	"DRAEFA=false,DRANVIDIAGPU=false,NodeClassCEL=false,RebootForRepair=false": "aws-feature-gates",
	"CapacityBuffer=false,NodeOverlay=false,NodeRepair=false,PodDeletionCostManagement=false,ReservedCapacity=true," +
		"SpotToSpotConsolidation=false,StaticCapacity=false,TerminateFirstDrift=false,TerminateFirstRepair=false": "feature-gates",
}

func TestKarpentersFlagsKeepTheirDefaultsAndVariables(t *testing.T) {
	var o options.Options
	flags := pflag.NewFlagSet("controller", pflag.ContinueOnError)
	o.Bind(flags)
	read := map[string]bool{}
	_ = o.Complete(flags, func(name string) string { read[name] = true; return "" }) // it lacks a cluster's name
	for value, names := range karpenterFlags {
		for name := range strings.FieldsSeq(names) {
			if flag := flags.Lookup(name); flag == nil || flag.DefValue != value {
				t.Errorf("--%s: got %+v, want the default %q", name, flag, value)
			}
			if variable := strings.ToUpper(strings.ReplaceAll(name, "-", "_")); !read[variable] {
				t.Errorf("%s is not read", variable)
			}
		}
	}
}

const karpenterEventReasons = `
	FailedScheduling NoCompatibleInstanceTypes InsufficientCapacityError FailedDraining TerminationGracePeriodExpiring
	FailedConsistencyCheck NodeRepairBlocked SpotInterrupted CapacityReservationInstanceInterrupted InstanceStopping
	InstanceTerminating InstanceUnhealthy TerminatingOnInterruption ZonalShiftActive Nominated DisruptionBlocked
	DisruptionLaunching DisruptionWaitingReadiness DisruptionTerminating Unconsolidatable Evicted Disrupted
	AwaitingVolumeDetachment SpotRebalanceRecommendation`

// This only guards against a renaming. The scenario karpenters-events-are-sent sees them sent.
func TestKarpentersEventReasonsAreSpeltInTheCodeAndTheManual(t *testing.T) {
	var source strings.Builder
	for _, dir := range []string{".", "../core/model", "../cloud/notice"} {
		must(t, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
			if err != nil || filepath.Ext(path) != ".go" || strings.HasSuffix(path, "_test.go") {
				return err
			}
			text, err := os.ReadFile(path)
			source.Write(text)
			return err
		}))
	}
	manual, err := os.ReadFile("../../docs/controller.md")
	must(t, err)
	for reason := range strings.FieldsSeq(karpenterEventReasons) {
		if !strings.Contains(source.String(), strconv.Quote(reason)) || !strings.Contains(string(manual), "`"+reason+"`") {
			t.Errorf("%s is missing from the code or from docs/controller.md", reason)
		}
	}
}
