package main

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// A pod is one row of a trace. Its times are seconds from the trace's start.
type pod struct {
	service                   string
	milliCPU, memoryMiB, gpus int
	created, deleted          int
}

// podColumns names the fields of a pod, in order. A trace may have others.
var podColumns = []string{"cpu_milli", "memory_mib", "num_gpu", "creation_time", "deletion_time"}

// parsePod reads a row of Alibaba's 2023 trace.
func parsePod(fields []string) (p pod, err error) {
	for i, field := range []*int{&p.milliCPU, &p.memoryMiB, &p.gpus, &p.created, &p.deleted} {
		if *field, err = strconv.Atoi(fields[i]); err != nil || *field < 0 {
			return p, fmt.Errorf("%s is %q, which is not a whole number", podColumns[i], fields[i])
		}
	}
	return p, nil
}

func readFile(name string, columns []string, parse func([]string) (pod, error)) ([]pod, error) {
	f, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	pods, err := read(f, columns, parse)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return pods, nil
}

func read(r io.Reader, columns []string, parse func([]string) (pod, error)) ([]pod, error) {
	rows := csv.NewReader(transform.NewReader(r, unicode.BOMOverride(unicode.UTF8.NewDecoder())))
	header, err := rows.Read()
	if err != nil {
		return nil, fmt.Errorf("reading the header: %w", err)
	}
	for _, column := range columns {
		if !slices.Contains(header, column) {
			return nil, fmt.Errorf("the header has no column %s; columns are separated by commas", column)
		}
	}
	var pods []pod
	for {
		row, err := rows.Read()
		if errors.Is(err, io.EOF) {
			return pods, nil
		}
		if err != nil {
			return nil, err
		}
		var fields []string
		for _, column := range columns {
			fields = append(fields, row[slices.Index(header, column)])
		}
		p, err := parse(fields)
		if err != nil {
			line, _ := rows.FieldPos(0)
			return nil, fmt.Errorf("line %d: %w", line, err)
		}
		pods = append(pods, p)
	}
}
