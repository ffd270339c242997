package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const header = "name,cpu_milli,memory_mib,num_gpu,gpu_milli,creation_time,deletion_time\n"

func runOn(t *testing.T, trace string, args ...string) (string, error) {
	t.Helper()
	file := filepath.Join(t.TempDir(), "trace.csv")
	if err := os.WriteFile(file, []byte(trace), 0o600); err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	err := run(append(args, file), &out)
	return out.String(), err
}

func TestCostAndBoundFollowArrivalsAndDepartures(t *testing.T) {
	measure := func(rows string) (cost, bound float64) {
		out, err := runOn(t, "\ufeff"+header+rows, "-day", "1")
		if err == nil {
			_, err = fmt.Sscanf(out, "mean cost $%f/h, mean bound $%f/h", &cost, &bound)
		}
		if err != nil {
			t.Fatal(err)
		}
		return cost, bound
	}
	cost, bound := measure("all-day,30000,60000,1,500,0,999999\r\nyesterday,8000,1024,0,0,5,86400\r\n")
	halfCost, halfBound := measure("half-a-day,30000,60000,1,500,100000,143200\n")
	if bound <= 0 || cost < bound || halfCost < 0.49*cost || halfCost > 0.52*cost || halfBound < 0.49*bound || halfBound > 0.51*bound {
		t.Errorf("a whole day costs %v against a bound of %v, and half a day %v against %v", cost, bound, halfCost, halfBound)
	}
}

func TestAServicesInstancesAreOneDeploymentThatScales(t *testing.T) {
	const trace = "app_name,cpu_request,memory_request,gpu_request,creation_time,deletion_time\n" +
		"a,8,40.0,1,,\nskipped,8,40.0,1,,\na,8,40.0,1,,50.0\na,8,40.0,1,20.0,\n"
	out, err := runOn(t, trace, "-services", "2", "-convert")
	for _, want := range []string{"replicas: 2, selector", "memory: 40960Mi", "{at: 20s, scale: {name: service-0, replicas: 3}}", "{at: 50s, scale: {name: service-0, replicas: 2}}"} {
		if err != nil || !strings.Contains(out, want) || strings.Contains(out, "service-1") {
			t.Fatalf("want one Deployment and %q; got %v and\n%s", want, err, out)
		}
	}
	if _, err := runOn(t, trace+"a,many,1,0,,\n", "-services", "1"); err == nil || !strings.Contains(err.Error(), `line 6: cpu_request is "many"`) {
		t.Errorf("got %v", err)
	}
}

func TestBadTracesNameTheCause(t *testing.T) {
	for trace, want := range map[string]string{
		"":                                   "reading the header",
		strings.ReplaceAll(header, ",", ";"): "no column cpu_milli",
		header + "a,1.5,1,0,0,0,9\n":         `line 2: cpu_milli is "1.5"`,
		header + "a,1,1,0,0,90000,90009\n":   "no pod of the trace exists on day 0",
	} {
		if _, err := runOn(t, trace); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
