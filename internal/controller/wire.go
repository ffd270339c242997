package controller

import (
	"context"
	"errors"
	"net/http"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud/aws"
	"github.com/dovetail-autoscaler/dovetail/internal/cluster/snapshot"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/addresses"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/capacitybuffer"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/disruption"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/nodeclaim/gc"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/nodeclaim/interruption"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/nodeclaim/lifecycle"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/nodeclaim/podevents"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/nodeclaim/tagging"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/nodeclaim/termination"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/nodeclass"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/nodeoverlay"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/nodepool"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/provisioning"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/events"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/loop"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/memory"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/metrics"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/state"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/shadow"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/statemetrics"
)

// parts are what the reconcilers share.
type parts struct {
	Config
	kube     kubernetes.Interface
	provider *aws.Provider
	cluster  *state.Cluster
	memory   *memory.Store
	buffers  *capacitybuffer.Keeper
	metrics  *metrics.Metrics
	loops    *loop.Supervisor
	leading  func() error
}

func wire(ctx context.Context, mgr manager.Manager, c Config, leading func() error, unreadable []string) (err error) {
	p := parts{Config: c, leading: leading, loops: loop.NewSupervisor(c.Registry, c.Clock, c.Log)}
	if p.kube, err = kubernetes.NewForConfigAndClient(c.REST, mgr.GetHTTPClient()); err != nil {
		return err
	}
	if p.provider, err = newProvider(ctx, c, p.kube, leading, p.loops); err != nil {
		return err
	}
	store := snapshot.NewStore()
	store.SetOptions(c.Options.Planner())
	store.SetForecastOptions(c.Options.Forecast())
	if p.cluster, err = state.New(ctx, mgr, store, p.provider, p.loops, c.Clock, unreadable); err != nil {
		return err
	}
	anyKind, err := dynamic.NewForConfigAndClient(c.REST, mgr.GetHTTPClient())
	if err != nil {
		return err
	}
	if err := p.cluster.WatchNetwork(p.kube, anyKind, c.Log); err != nil {
		return err
	}
	if err := errors.Join(mgr.Add(p.provider), mgr.AddHealthzCheck("loops", p.loops.Check), mgr.AddReadyzCheck("cluster", p.ready)); err != nil {
		return err
	}
	if c.Options.Shadow {
		return errors.Join(
			mgr.Add(shadow.New(p.cluster, p.Planner, p.loops, c.Registry, c.Clock, c.Log)),
			shadow.FollowClasses(mgr, p.provider),
		)
	}
	p.metrics = metrics.New(c.Registry, c.Version)
	p.memory = memory.NewStore(memory.History(p.kube.CoreV1().ConfigMaps(c.Options.Namespace), c.Log), p.cluster.SetMemory, c.Clock, c.Log)
	if !slices.Contains(unreadable, "nodeoverlays") {
		if err := (&nodeoverlay.Reconciler{Cluster: p.cluster, Clock: c.Clock}).Setup(mgr); err != nil {
			return err
		}
	}
	p.buffers = &capacitybuffer.Keeper{Cluster: p.cluster, Store: store, Loops: p.loops, Clock: c.Clock, Log: c.Log}
	if c.Options.Gates.CapacityBuffer && !slices.Contains(unreadable, "capacitybuffers") {
		if err := p.buffers.Setup(mgr); err != nil {
			return err
		}
	}
	return p.addReconcilers(ctx, mgr)
}

func (p parts) ready(*http.Request) error {
	if !p.cluster.Synced() {
		return errors.New("the cluster has not been read yet")
	}
	return nil
}

func (p parts) machines(controller string) cloud.InstanceProvider {
	return machines{next: p.provider, controller: controller, leading: p.leading, metrics: p.metrics}
}

// addReconcilers adds everything that acts. It runs only in the leader.
func (p parts) addReconcilers(ctx context.Context, mgr manager.Manager) error {
	broadcaster := record.NewBroadcaster(record.WithContext(ctx))
	broadcaster.StartRecordingToSink(&corev1client.EventSinkImpl{Interface: p.kube.CoreV1().Events("")})
	sink := broadcaster.NewRecorder(mgr.GetScheme(), corev1.EventSource{Component: events.Source})
	recorder := events.NewRecorder(sink, p.Clock)
	health, o := &nodepool.Health{}, p.Options

	return errors.Join(
		mgr.Add(recorder),
		mgr.Add(p.memory),
		mgr.Add(&statemetrics.Census{Cluster: p.cluster, Informers: mgr.GetCache(), Registry: p.Registry, Loops: p.loops, Brief: o.DisableStateMetrics, Clock: p.Clock}),
		nodeclass.Setup(mgr, nodeclass.Options{
			Classes: p.provider, Stock: p.provider, Memory: p.memory, Recorder: sink, Loops: p.loops, Clock: p.Clock,
			ReservedCapacity: o.Gates.ReservedCapacity, AMIRefresh: o.AMIRefresh, SubnetRefresh: o.SubnetRefresh,
		}),
		(&nodepool.Reconciler{
			Cluster: p.cluster, Health: health, Metrics: p.metrics, NoMetrics: o.DisableStateMetrics, Clock: p.Clock,
		}).Setup(mgr),
		(&provisioning.Provisioner{
			Cluster: p.cluster, Decide: p.Planner.Provision, BatchIdle: o.BatchIdle, BatchMax: o.BatchMax, Memory: p.memory, Health: health,
			SpareHeld: p.buffers.Note, Events: recorder, Metrics: p.metrics, Loops: p.loops, Clock: p.Clock, Log: p.Log,
		}).Setup(mgr),
		(&lifecycle.Reconciler{
			Cluster: p.cluster, Machines: p.machines("nodeclaim.lifecycle"), Stock: p.provider, Memory: p.memory, Health: health,
			Events: recorder, Metrics: p.metrics, Clock: p.Clock, Log: p.Log,
		}).Setup(mgr),
		(&addresses.Reliever{
			Cluster: p.cluster, Decide: p.Planner.Addresses, Stock: p.provider, Memory: p.memory, Core: p.kube.CoreV1(),
			Events: recorder, Metrics: addresses.NewMetrics(p.Registry), Loops: p.loops, Clock: p.Clock, Log: p.Log,
		}).Setup(mgr),
		(&tagging.Reconciler{Cluster: p.cluster, Machines: p.machines("nodeclaim.tagging"), Events: recorder, Clock: p.Clock}).Setup(mgr),
		(&podevents.Reconciler{Cluster: p.cluster, Clock: p.Clock}).Setup(mgr),
		mgr.Add(&disruption.Disrupter{
			Cluster: p.cluster, Decide: p.Planner.Disrupt, Memory: p.memory, Core: p.kube.CoreV1(),
			Events: recorder, Metrics: disruption.NewMetrics(p.Registry, p.metrics), Loops: p.loops, Clock: p.Clock, Log: p.Log,
		}),
		mgr.Add(&interruption.Watcher{
			Cluster: p.cluster, Source: p.provider, Stock: p.provider, Memory: p.memory,
			Queue: o.InterruptionQueue != "", Reservations: o.Gates.ReservedCapacity, ZonalShift: o.ZonalShift,
			Events: recorder, Metrics: p.metrics, Counters: interruption.NewCounters(p.Registry), Loops: p.loops, Clock: p.Clock, Log: p.Log,
		}),
		(&termination.Reconciler{
			Cluster: p.cluster, Machines: p.machines("node.termination"), Core: p.kube.CoreV1(),
			Events: recorder, Metrics: p.metrics, Clock: p.Clock, Log: p.Log,
		}).Setup(mgr),
		mgr.Add(&gc.Collector{
			Cluster: p.cluster, Machines: p.machines("instance.garbagecollection"), Metrics: p.metrics, Loops: p.loops, Clock: p.Clock, Log: p.Log,
		}),
	)
}
