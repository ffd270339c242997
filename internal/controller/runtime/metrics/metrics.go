// Package metrics declares the controller's Prometheus metrics. They have
// Karpenter's names, types and labels, so that dashboards and alerts carry over.
package metrics

import (
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

const prefix = "karpenter_"

// Metrics holds the metrics that reconcilers update. [New] lists their labels.
type Metrics struct {
	ClaimsCreated, NodesCreated, NodesTerminated *prometheus.CounterVec
	ClaimTermination, InstanceTermination        *prometheus.HistogramVec
	NodeTermination                              *prometheus.SummaryVec
	Scheduling, Evaluation                       *prometheus.HistogramVec
	Decisions, DisruptionFailures                *prometheus.CounterVec
	CloudDuration                                *prometheus.HistogramVec
	CloudErrors                                  *prometheus.CounterVec
	LaunchFailures, TerminationFailures          *prometheus.CounterVec
	PoolUsage, PoolLimit                         *prometheus.GaugeVec
	HeldByCap                                    *prometheus.GaugeVec
	Unschedulable, QueueDepth                    *prometheus.GaugeVec

	claimsTerminated, claimsDisrupted *prometheus.CounterVec
}

// New registers the metrics.
func New(registry prometheus.Registerer, version string) *Metrics {
	f := promauto.With(registry)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return f.NewCounterVec(prometheus.CounterOpts{Name: prefix + name, Help: help}, labels)
	}
	gauge := func(name, help string, labels ...string) *prometheus.GaugeVec {
		return f.NewGaugeVec(prometheus.GaugeOpts{Name: prefix + name, Help: help}, labels)
	}
	histogram := func(name, help string, buckets []float64, labels ...string) *prometheus.HistogramVec {
		return f.NewHistogramVec(prometheus.HistogramOpts{Name: prefix + name, Help: help, Buckets: buckets}, labels)
	}
	short := []float64{0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60}
	long := prometheus.ExponentialBuckets(1, 2, 12)

	gauge("build_info", "Always 1; the labels describe the binary.", "version", "goversion", "goarch", "commit").
		WithLabelValues(version, runtime.Version(), runtime.GOARCH, commit()).Set(1)
	// A search is bounded by work and never by the clock.
	counter("voluntary_disruption_consolidation_timeouts_total", "Always 0: no search times out.", "consolidation_type").WithLabelValues("multi")
	return &Metrics{
		ClaimsCreated:    counter("nodeclaims_created_total", "NodeClaims made.", "reason", "nodepool", "min_values_relaxed"),
		claimsTerminated: counter("nodeclaims_terminated_total", "NodeClaims whose deletion has finished.", "nodepool", "capacity_type", "zone"),
		claimsDisrupted:  counter("nodeclaims_disrupted_total", "NodeClaims that the controller chose to delete.", "reason", "nodepool", "capacity_type", "consolidation_policy", "termination_mode"),
		NodesCreated:     counter("nodes_created_total", "Nodes that have joined.", "nodepool", "zone"),
		NodesTerminated:  counter("nodes_terminated_total", "Nodes whose deletion has finished.", "nodepool", "zone"),

		ClaimTermination:    histogram("nodeclaims_termination_duration_seconds", "Time from deleting a NodeClaim until it is gone.", long, "nodepool"),
		InstanceTermination: histogram("nodeclaims_instance_termination_duration_seconds", "Time from terminating an instance until it is gone.", long, "nodepool"),
		NodeTermination: f.NewSummaryVec(prometheus.SummaryOpts{
			Name: prefix + "nodes_termination_duration_seconds", Help: "Time from deleting a Node until it is gone.",
			Objectives: Quantiles(),
		}, []string{"nodepool"}),

		Scheduling:    histogram("scheduler_scheduling_duration_seconds", "Time taken to plan for pending pods.", short, "controller"),
		HeldByCap:     f.NewGaugeVec(prometheus.GaugeOpts{Name: "dovetail_cap_held_pods", Help: "Pods for which the last plan found no node because of a cap."}, []string{"cap"}),
		Unschedulable: gauge("scheduler_unschedulable_pods_count", "Pods for which the last plan found no node.", "controller"),
		QueueDepth:    gauge("scheduler_queue_depth", "Pods in the plan that is being made. There is one at a time, so scheduling_id is empty.", "controller", "scheduling_id"),

		Evaluation:         histogram("voluntary_disruption_decision_evaluation_duration_seconds", "Time taken to look for nodes to remove.", short, "reason", "consolidation_type"),
		Decisions:          counter("voluntary_disruption_decisions_total", "Disruptions begun.", "decision", "reason", "consolidation_type"),
		DisruptionFailures: counter("voluntary_disruption_queue_failures_total", "Operations that were cancelled.", "decision", "reason", "consolidation_type"),

		CloudDuration: histogram("cloudprovider_duration_seconds", "Time taken by operations on instances.", short, "controller", "method", "provider"),
		CloudErrors:   counter("cloudprovider_errors_total", "Operations on instances that failed.", "controller", "method", "provider", "error", "nodepool"),

		LaunchFailures:      counter("cloudprovider_instance_launch_failures_total", "Choices of a launch that EC2 refused, by its error code.", "zone", "zone_id", "capacity_type", "reason"),
		TerminationFailures: counter("cloudprovider_instance_termination_failures_total", "Failed calls to terminate a NodeClaim's instance.", "zone", "zone_id"),

		PoolUsage: gauge("nodepools_usage", "Capacity that a pool has launched.", "nodepool", "resource_type"),
		PoolLimit: gauge("nodepools_limit", "Capacity that a pool may launch.", "nodepool", "resource_type"),
	}
}

// ClaimTerminated counts the end of a claim with those labels.
func (m *Metrics) ClaimTerminated(labels map[string]string) {
	m.claimsTerminated.WithLabelValues(labels[model.LabelPool], labels[model.LabelCapacityType], labels[corev1.LabelTopologyZone]).Inc()
}

// Quantiles returns the objectives of a summary.
func Quantiles() map[float64]float64 {
	return map[float64]float64{0: 0, 0.5: 0.05, 0.9: 0.01, 0.99: 0.001, 1: 0}
}

// ResourceType returns a resource's value of the label resource_type.
func ResourceType(name corev1.ResourceName) string {
	return strings.ReplaceAll(strings.ToLower(string(name)), "-", "_")
}

func commit() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range info.Settings {
			if setting.Key == "vcs.revision" {
				return setting.Value
			}
		}
	}
	return ""
}
