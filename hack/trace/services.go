package main

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
)

// instanceColumns names the fields of an instance in Alibaba's 2025 trace of inference services.
var instanceColumns = []string{"app_name", "cpu_request", "memory_request", "gpu_request", "creation_time", "deletion_time"}

// parseInstance reads a row of that trace. Memory is in GiB, and a time outside the trace is blank.
func parseInstance(fields []string) (pod, error) {
	numbers := []float64{0, 0, 0, -1, math.MaxInt32}
	for i, text := range fields[1:] {
		if isTime := i >= 3; text == "" && isTime {
			continue
		}
		var err error
		if numbers[i], err = strconv.ParseFloat(text, 64); err != nil || !(numbers[i] >= 0 && numbers[i] < math.MaxInt32) {
			return pod{}, fmt.Errorf("%s is %q, which is not an amount", instanceColumns[i+1], text)
		}
	}
	return pod{
		service: fields[0], milliCPU: int(numbers[0] * 1000), memoryMiB: int(numbers[1] * 1024), gpus: int(numbers[2]),
		created: int(numbers[3]), deleted: int(numbers[4]),
	}, nil
}

// convertServices writes a day of every so many services as a scenario. A service's instances of one
// size are a Deployment, which is scaled as they come and go. Its ReplicaSet picks which pod goes.
func convertServices(pods []pod, opts options) ([]byte, error) {
	type change struct{ at, deployment int }
	from, until := opts.day*secondsPerDay, (opts.day+1)*secondsPerDay
	services, deployments, changes := map[string]int{}, map[pod]int{}, map[change]int{}
	var sizes []pod
	var replicas []int
	for _, p := range pods {
		if _, known := services[p.service]; !known {
			services[p.service] = len(services)
		}
		if services[p.service]%opts.everyService != 0 || p.created >= until || p.deleted <= max(from, p.created) {
			continue
		}
		size := p
		size.created, size.deleted = 0, 0
		if _, known := deployments[size]; !known {
			deployments[size], sizes, replicas = len(sizes), append(sizes, size), append(replicas, 0)
		}
		if p.created < from {
			replicas[deployments[size]]++
		} else {
			changes[change{p.created - from, deployments[size]}]++
		}
		if p.deleted < until {
			changes[change{p.deleted - from, deployments[size]}]--
		}
	}
	if len(sizes) == 0 {
		return nil, fmt.Errorf("no pod of the trace exists on day %d; choose another with -day", opts.day)
	}
	var text bytes.Buffer
	fmt.Fprintf(&text, preamble, opts.day)
	for i, size := range sizes {
		fmt.Fprintf(&text, "  - apply: [%s]\n", deployment(fmt.Sprint("service-", i), replicas[i], size, opts))
	}
	text.WriteString(startMeasuring)
	for _, c := range slices.SortedFunc(maps.Keys(changes), func(a, b change) int { return cmp.Or(a.at-b.at, a.deployment-b.deployment) }) {
		replicas[c.deployment] += changes[c]
		fmt.Fprintf(&text, "  - {at: %ds, scale: {name: service-%d, replicas: %d}}\n", c.at, c.deployment, replicas[c.deployment])
	}
	fmt.Fprintf(&text, "  - {at: %ds, report: midnight}\n", secondsPerDay)
	return text.Bytes(), nil
}
