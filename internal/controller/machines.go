package controller

import (
	"context"
	"errors"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/metrics"
)

// machines measures one reconciler's calls, and holds back its writes once
// the lease is in doubt. Methods are labelled with Karpenter's names for them.
type machines struct {
	next       cloud.InstanceProvider
	controller string
	leading    func() error
	metrics    *metrics.Metrics
}

func (m machines) Prepare(ctx context.Context, order cloud.LaunchSpec) (request cloud.Request, err error) {
	err = m.write("Prepare", func() error { request, err = m.next.Prepare(ctx, order); return err })
	return request, err
}

func (m machines) Launch(ctx context.Context, request cloud.Request) (launched cloud.Launched, err error) {
	err = m.write("Create", func() error { launched, err = m.next.Launch(ctx, request); return err })
	return launched, err
}

func (m machines) Instance(ctx context.Context, id string) (instance cloud.Instance, err error) {
	err = m.measure("Get", func() error { instance, err = m.next.Instance(ctx, id); return err })
	return instance, err
}

func (m machines) Instances(ctx context.Context) (instances []cloud.Instance, err error) {
	err = m.measure("List", func() error { instances, err = m.next.Instances(ctx); return err })
	return instances, err
}

func (m machines) InstancesOf(ctx context.Context, claim string) (instances []cloud.Instance, err error) {
	err = m.measure("List", func() error { instances, err = m.next.InstancesOf(ctx, claim); return err })
	return instances, err
}

func (m machines) Terminate(ctx context.Context, id string) error {
	return m.write("Delete", func() error { return m.next.Terminate(ctx, id) })
}

func (m machines) Tag(ctx context.Context, id string, tags map[string]string) error {
	return m.write("Tag", func() error { return m.next.Tag(ctx, id, tags) })
}

func (m machines) write(method string, call func() error) error {
	if err := m.leading(); err != nil {
		return err
	}
	return m.measure(method, call)
}

func (m machines) measure(method string, call func() error) error {
	const provider = "aws"
	defer prometheus.NewTimer(m.metrics.CloudDuration.WithLabelValues(m.controller, method, provider)).ObserveDuration()
	err := call()
	if err != nil {
		m.metrics.CloudErrors.WithLabelValues(m.controller, method, provider, errorLabel(err)).Inc()
	}
	return err
}

func errorLabel(err error) string {
	if refusal, ok := errors.AsType[*cloud.LaunchError](err); ok && refusal.ClassError() {
		return "NodeClassNotReadyError"
	} else if ok && len(refusal.Cooldowns) > 0 {
		return "InsufficientCapacityError"
	}
	if errors.Is(err, cloud.ErrNotFound) {
		return "NodeClaimNotFoundError"
	}
	return ""
}
