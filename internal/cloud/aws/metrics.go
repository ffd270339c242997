package aws

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"time"

	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/smithy-go/middleware"
	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/utils/clock"

	"github.com/dovetail-autoscaler/dovetail/internal/cloud/inventory"
)

// callMetrics keeps the names and labels that Karpenter's dashboards use.
type callMetrics struct {
	clock                          clock.PassiveClock
	total, tries                   *prometheus.CounterVec
	duration, tryDuration, retries *prometheus.HistogramVec

	batchSize, batchWait *prometheus.HistogramVec
}

func newCallMetrics(clk clock.PassiveClock) callMetrics {
	const prefix = "aws_sdk_go_request_"
	labels, seconds := []string{"service", "action", "code"}, prometheus.ExponentialBuckets(0.01, 2, 13)
	counter := func(name, help string) *prometheus.CounterVec {
		return prometheus.NewCounterVec(prometheus.CounterOpts{Name: prefix + name, Help: help}, labels)
	}
	histogram := func(name, help string, buckets []float64) *prometheus.HistogramVec {
		return prometheus.NewHistogramVec(prometheus.HistogramOpts{Name: prefix + name, Help: help, Buckets: buckets}, labels)
	}
	return callMetrics{
		clock:       clk,
		total:       counter("total", "AWS calls made, by the HTTP status of the answer; 0 means that none came."),
		duration:    histogram("duration_seconds", "How long AWS calls took, retries included.", seconds),
		tries:       counter("attempt_total", "Tries of AWS calls, by the HTTP status of the answer."),
		tryDuration: histogram("attempt_duration_seconds", "How long each try of an AWS call took.", seconds),
		retries:     histogram("retry_count", "How often each AWS call was tried again.", prometheus.LinearBuckets(0, 1, 4)),
		batchSize: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "karpenter_cloudprovider_batcher_batch_size", Help: "Calls that were joined into one.", Buckets: prometheus.ExponentialBuckets(1, 2, 9),
		}, []string{"batcher"}),
		batchWait: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "karpenter_cloudprovider_batcher_batch_time_seconds", Help: "Time for which a batch of calls stayed open.",
		}, []string{"batcher"}),
	}
}

func (m callMetrics) ofBatcher(name string) (size, wait prometheus.Observer) {
	return m.batchSize.WithLabelValues(name), m.batchWait.WithLabelValues(name)
}

// measure adds to an SDK call the steps that count it, and each try of it.
func (m callMetrics) measure(stack *middleware.Stack) error {
	observe := func(ctx context.Context, total *prometheus.CounterVec, duration *prometheus.HistogramVec, start time.Time, err error) []string {
		status := http.StatusOK
		if err != nil {
			status = httpStatus(err)
		}
		labels := []string{awsmiddleware.GetServiceID(ctx), awsmiddleware.GetOperationName(ctx), strconv.Itoa(status)}
		total.WithLabelValues(labels...).Inc()
		duration.WithLabelValues(labels...).Observe(m.clock.Since(start).Seconds())
		return labels
	}
	whole := func(ctx context.Context, in middleware.InitializeInput, next middleware.InitializeHandler) (middleware.InitializeOutput, middleware.Metadata, error) {
		start := m.clock.Now()
		out, metadata, err := next.HandleInitialize(ctx, in)
		tries, _ := retry.GetAttemptResults(metadata)
		m.retries.WithLabelValues(observe(ctx, m.total, m.duration, start, err)...).Observe(float64(max(0, len(tries.Results)-1)))
		return out, metadata, err
	}
	try := func(ctx context.Context, in middleware.FinalizeInput, next middleware.FinalizeHandler) (middleware.FinalizeOutput, middleware.Metadata, error) {
		start := m.clock.Now()
		out, metadata, err := next.HandleFinalize(ctx, in)
		observe(ctx, m.tries, m.tryDuration, start, err)
		return out, metadata, err
	}
	return errors.Join(
		stack.Initialize.Add(middleware.InitializeMiddlewareFunc("CountCall", whole), middleware.After),
		stack.Finalize.Add(middleware.FinalizeMiddlewareFunc("CountTry", try), middleware.After),
	)
}

var staleSince = prometheus.NewDesc("dovetail_aws_data_stale_since_timestamp_seconds",
	"When the reads of a source began to fail. A source that is fresh has no series.",
	[]string{"source", "nodeclass", "call", "instead"}, nil)

type staleCollector struct{ cache *inventory.Cache }

func (staleCollector) Describe(out chan<- *prometheus.Desc) { out <- staleSince }

func (c staleCollector) Collect(out chan<- prometheus.Metric) {
	for _, s := range c.cache.Inventory().Stale {
		out <- prometheus.MustNewConstMetric(staleSince, prometheus.GaugeValue, float64(s.Since.Unix()), string(s.Source), s.Class, s.Call, s.Instead)
	}
}

func (p *Provider) registerMetrics(r prometheus.Registerer) error {
	m := p.api.metrics
	return errors.Join(
		r.Register(m.total), r.Register(m.duration), r.Register(m.tries), r.Register(m.tryDuration), r.Register(m.retries),
		r.Register(m.batchSize), r.Register(m.batchWait), r.Register(staleCollector{p.Cache}),
	)
}
