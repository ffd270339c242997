package metrics

import (
	"net/http"
	"strconv"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// Client registers the client_go_ metrics, and returns a wrapper that measures
// a transport's requests to the API server.
func Client(registry prometheus.Registerer) func(http.RoundTripper) http.RoundTripper {
	f := promauto.With(registry)
	total := f.NewCounterVec(prometheus.CounterOpts{
		Name: "client_go_request_total", Help: "Requests to the API server, by the HTTP status of the answer.",
	}, []string{"code", "method"})
	duration := f.NewHistogramVec(prometheus.HistogramOpts{
		Name: "client_go_request_duration_seconds", Help: "Time until the API server began to answer.", Buckets: prometheus.ExponentialBuckets(0.001, 2, 14),
	}, []string{"verb", "group", "version", "kind", "subresource"})
	return func(next http.RoundTripper) http.RoundTripper { return meter{next, total, duration} }
}

type meter struct {
	next     http.RoundTripper
	total    *prometheus.CounterVec
	duration *prometheus.HistogramVec
}

func (m meter) RoundTrip(request *http.Request) (*http.Response, error) {
	if labels := describeRequest(request); labels != nil {
		defer prometheus.NewTimer(m.duration.WithLabelValues(labels...)).ObserveDuration()
	}
	response, err := m.next.RoundTrip(request)
	code := "<error>"
	if err == nil {
		code = strconv.Itoa(response.StatusCode)
	}
	m.total.WithLabelValues(code, request.Method).Inc()
	return response, err
}

// WrappedRoundTripper lets client-go reach the transport below.
func (m meter) WrappedRoundTripper() http.RoundTripper { return m.next }

// describeRequest returns the labels of a request's duration, or nil for a watch
// and for a path that names no resource.
func describeRequest(request *http.Request) []string {
	// The core group's path lacks the group's name.
	_, path, _ := strings.Cut(strings.Replace(request.URL.Path, "/api/", "/apis//", 1), "/apis/")
	parts := strings.Split(path, "/")
	if len(parts) < 3 || request.URL.Query().Has("watch") {
		return nil
	}
	group, version, rest := parts[0], parts[1], parts[2:]
	if rest[0] == "namespaces" && len(rest) > 2 {
		rest = rest[2:]
	}
	verb, subresource := request.Method, ""
	if len(rest) > 2 {
		subresource = rest[2]
	}
	switch {
	case verb == http.MethodPost:
		verb = "CREATE"
	case verb == http.MethodPut:
		verb = "UPDATE"
	case verb == http.MethodGet && len(rest) == 1:
		verb = "LIST"
	}
	return []string{verb, group, version, rest[0], subresource}
}
