package e2e

import (
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sandbox"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/scenario"
)

type families map[string]*dto.MetricFamily

// scrape returns a replica's metrics, or none if it does not answer.
func scrape(c *sandbox.Controller) families {
	client := http.Client{Timeout: time.Minute}
	response, err := client.Get(c.MetricsURL)
	if err != nil {
		return nil
	}
	defer func() { _ = response.Body.Close() }()
	parser := expfmt.NewTextParser(model.UTF8Validation)
	found, err := parser.TextToMetricFamilies(response.Body)
	if err != nil {
		return nil
	}
	return found
}

// sum adds up a metric's series, but for those with a label of the given value.
// A histogram gives its count.
func (f families) sum(name string, but ...string) (total float64) {
	for _, m := range f[name].GetMetric() {
		if !slices.ContainsFunc(m.Label, func(l *dto.LabelPair) bool { return slices.Contains(but, l.GetValue()) }) {
			total += m.GetGauge().GetValue() + m.GetCounter().GetValue() + float64(m.GetHistogram().GetSampleCount())
		}
	}
	return total
}

// lacks reports whether a line of karpenter-metrics.txt has no match.
func (f families) lacks(line string) bool {
	fields := strings.Fields(line)
	family := f[fields[0]]
	if family == nil || !strings.EqualFold(family.GetType().String(), fields[1]) {
		return true
	}
	return slices.ContainsFunc(fields[2:], func(name string) bool {
		return !slices.ContainsFunc(family.Metric[0].Label, func(l *dto.LabelPair) bool { return l.GetName() == name })
	})
}

func TestKarpentersMetricsAreServedAndOursAreDocumented(t *testing.T) {
	t.Parallel()
	box := start(t, "testdata/setups/eventful-life.yaml")
	list, err := os.ReadFile("testdata/karpenter-metrics.txt")
	must(t, err)
	var served families
	eventually(t, "the controller is scraped", func() bool { served = scrape(box.Controller); return served != nil })
	for line := range strings.Lines(string(list)) {
		if !strings.HasPrefix(line, "#") && served.lacks(line) {
			t.Errorf("not served: %s", line)
		}
	}
	documented, err := os.ReadFile("../../docs/metrics.md")
	must(t, err)
	for name := range served {
		if strings.HasPrefix(name, "dovetail_") && !strings.Contains(string(documented), "`"+name+"`") {
			t.Errorf("%s is not in docs/metrics.md", name)
		}
	}
}

// awaitRest fails unless there comes a time in which the controller neither plans nor writes.
// Timers of minutes are left to the simulator's test of an idle cluster.
func awaitRest(t *testing.T, c *sandbox.Controller) {
	t.Helper()
	const quietPeriod = 12 * time.Second
	var last float64
	eventually(t, "the controller rests", func() bool {
		if last > 0 {
			time.Sleep(quietPeriod)
		}
		m, before := scrape(c), last
		last = m.sum("client_go_request_total", http.MethodGet) + m.sum("karpenter_scheduler_scheduling_duration_seconds") +
			m.sum("karpenter_voluntary_disruption_decision_evaluation_duration_seconds")
		return last > 0 && last == before
	})
}

func TestZonalShiftKeepsLaunchesOutOfItsZone(t *testing.T) {
	t.Parallel()
	s := load(t, "testdata/setups/no-nodes.yaml")
	s.Controller.SetEnv("ENABLE_ZONAL_SHIFT", "true")
	box := open(t, s)
	box.AWS.SetZonalShift("us-east-1a", time.Now().Add(time.Hour))
	eventually(t, "the pool is told of the shift", func() bool {
		return slices.ContainsFunc(box.Observe().Events, func(e scenario.Event) bool { return e.Reason == "ZonalShiftActive" })
	})
	scale(t, box, "solo", 3)
	eventually(t, "the pods run", func() bool { return running(box) == 3 })
	for _, instance := range box.Account.History() {
		if instance.Zone == "us-east-1a" {
			t.Errorf("%s was launched in the shifted zone", instance.ID)
		}
	}
}
