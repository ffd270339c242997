package aws

import (
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// callMetrics keeps the names and labels that Karpenter's dashboards use.
type callMetrics struct {
	total    *prometheus.CounterVec
	duration *prometheus.HistogramVec

	batchSize, batchWait *prometheus.HistogramVec
}

var serviceIDs = map[string]string{"arc-zonal-shift": "ARC Zonal Shift", "ec2": "EC2", "eks": "EKS", "iam": "IAM", "pricing": "Pricing", "sqs": "SQS", "ssm": "SSM"}

func newCallMetrics() callMetrics {
	labels := []string{"service", "action", "code"}
	return callMetrics{
		total: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "aws_sdk_go_request_total",
			Help: "AWS calls made, by the HTTP status of the answer; 0 means that none came.",
		}, labels),
		duration: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name:    "aws_sdk_go_request_duration_seconds",
			Help:    "How long AWS calls took, retries included.",
			Buckets: prometheus.ExponentialBuckets(0.01, 2, 13),
		}, labels),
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

func (m callMetrics) observe(action string, err error, took time.Duration) {
	service, name, _ := strings.Cut(action, ":")
	status := http.StatusOK
	if err != nil {
		status = httpStatus(err)
	}
	labels := []string{serviceIDs[service], name, strconv.Itoa(status)}
	m.total.WithLabelValues(labels...).Inc()
	m.duration.WithLabelValues(labels...).Observe(took.Seconds())
}

var staleSince = prometheus.NewDesc("dovetail_aws_data_stale_since_timestamp_seconds",
	"When the reads of a source began to fail. A source that is fresh has no series.",
	[]string{"source", "nodeclass", "call", "instead"}, nil)

type staleCollector struct{ stock *stock }

func (staleCollector) Describe(out chan<- *prometheus.Desc) { out <- staleSince }

func (c staleCollector) Collect(out chan<- prometheus.Metric) {
	for _, s := range c.stock.Inventory().Stale {
		out <- prometheus.MustNewConstMetric(staleSince, prometheus.GaugeValue, float64(s.Since.Unix()), string(s.Source), s.Class, s.Call, s.Instead)
	}
}

func (p *Provider) registerMetrics(r prometheus.Registerer) error {
	m := p.api.metrics
	return errors.Join(r.Register(m.total), r.Register(m.duration), r.Register(m.batchSize), r.Register(m.batchWait), r.Register(staleCollector{p.stock}))
}
