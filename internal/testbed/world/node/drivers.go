package node

import (
	"errors"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/testbed/scenario"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/dra"
)

// wipeDelay is how long a kubelet keeps the slices of a driver that has stopped, in case it is only restarting.
const wipeDelay = 30 * time.Second

// A publisher is one DRA driver on a node.
type publisher struct {
	*dra.Driver
	// pool is nil until the driver has read the devices. Its first `published` slices exist.
	pool      []*resourcev1.ResourceSlice
	published int
	// startedAt is zero while the driver is not there, and stoppedAt while it runs.
	startedAt, stoppedAt time.Time
}

func newPublishers() []publisher {
	publishers := make([]publisher, len(dra.Drivers))
	for i, driver := range dra.Drivers {
		publishers[i].Driver = driver
	}
	return publishers
}

// runsDaemon reports whether a daemon's pod of some kind has started and is not being deleted.
func (n *Node) runsDaemon(is func(*corev1.PodSpec) bool) bool {
	return slices.ContainsFunc(n.daemons, func(pod *podState) bool {
		return !pod.startedAt.IsZero() && pod.DeletionTimestamp == nil && is(&pod.Spec)
	})
}

// syncDrivers publishes the devices of each driver that runs, and wipes those of each that has stopped.
func (n *Node) syncDrivers(object *corev1.Node) error {
	if n.never[scenario.PublishDevices] {
		return nil
	}
	var errs []error
	for i := range n.publishers {
		var err error
		if p := &n.publishers[i]; n.runsDaemon(p.RunsIn) {
			err = n.publish(p, object)
		} else if !p.startedAt.IsZero() {
			err = n.wipe(p)
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("driver %s: %w", n.publishers[i].Name, err))
		}
	}
	return errors.Join(errs...)
}

// publish creates the slices that are due: one each agentTime, from the driver's start.
func (n *Node) publish(p *publisher, object *corev1.Node) error {
	behaviour := n.shared.opts.Behaviour
	if p.stoppedAt = (time.Time{}); p.startedAt.IsZero() {
		p.startedAt = n.now
		if devices, starts := p.Devices(n.instance); starts {
			p.pool = p.Slices(object, withFaults(devices, p.Name, n.deviceFaults), behaviour.SliceSize())
		}
	}
	for ; p.published < len(p.pool) && n.reached(p.startedAt.Add(time.Duration(p.published+1)*behaviour.AgentTime.Std())); p.published++ {
		if err := n.api.CreateResourceSlice(p.pool[p.published]); err != nil {
			return err
		}
	}
	return nil
}

func (n *Node) wipe(p *publisher) error {
	if p.stoppedAt.IsZero() {
		p.stoppedAt = n.now
	}
	if !n.reached(p.stoppedAt.Add(wipeDelay)) {
		return nil
	}
	for ; p.published > 0; p.published-- {
		if err := n.api.DeleteResourceSlice(p.pool[p.published-1].Name); err != nil {
			return err
		}
	}
	*p = publisher{Driver: p.Driver}
	return nil
}

// withoutPlugin lists the node's extended resources that no device plugin serves. A scenario need not list
// its device plugins, unless the cluster has the DRA driver for the same devices.
func (n *Node) withoutPlugin() (resources []corev1.ResourceName) {
	for _, driver := range dra.Drivers {
		name := driver.Resources[0]
		if _, has := n.spec.Devices[name]; !has || name == n.spec.BuiltInPlugin || n.runsDaemon(driver.PluginRunsIn) {
			continue
		}
		if slices.ContainsFunc(n.api.DaemonSets(), func(set *appsv1.DaemonSet) bool { return driver.RunsIn(&set.Spec.Template.Spec) }) {
			resources = append(resources, driver.Resources...)
		}
	}
	return resources
}
