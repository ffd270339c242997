package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"

	"github.com/dovetail-autoscaler/dovetail/internal/frontend/record"
	"github.com/dovetail-autoscaler/dovetail/internal/frontend/report/page"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/scenario"
)

// publish writes the table and the pages for every result that has been kept.
func (o options) publish(ctx context.Context, stdout io.Writer) error {
	var all []comparison
	for _, b := range benchmarks {
		c, err := read(os.DirFS(o.out), b)
		if err != nil {
			return fmt.Errorf("in %s: %w", o.out, err)
		}
		if len(c.entries) == 0 {
			continue
		}
		if b.kind != fault {
			if c.bound, err = o.lowerBound(ctx, b); err != nil {
				return fmt.Errorf("the lower bound of %s: %w", b.name, err)
			}
		}
		if err := o.writePage(c); err != nil {
			return err
		}
		all = append(all, c)
	}
	if len(all) == 0 {
		return fmt.Errorf("%s holds no result; -run matches names such as web-capped/dovetail", o.out)
	}
	text := tables(all)
	fmt.Fprint(stdout, text)
	return os.WriteFile(filepath.Join(o.out, "README.md"), []byte(text), 0o644)
}

// read returns the results that a case has.
func read(out fs.FS, b benchmark) (comparison, error) {
	c := comparison{benchmark: b}
	for _, s := range sides {
		files, err := fs.Glob(out, path.Join(b.name, s.name+"-*.json"))
		if err != nil {
			return c, err
		}
		e := entry{side: s}
		for _, file := range files {
			result, err := readResult(out, file)
			if err != nil {
				return c, fmt.Errorf("%s: %w; delete it to make that run again", file, err)
			}
			e.runs = append(e.runs, result)
		}
		if len(e.runs) > 0 {
			c.entries = append(c.entries, e)
		}
	}
	return c, nil
}

func readResult(out fs.FS, file string) (*record.Result, error) {
	data, err := fs.ReadFile(out, file)
	if err != nil {
		return nil, err
	}
	var result record.Result
	if err := json.Unmarshal(data, &result); err != nil {
		return nil, err
	}
	if result.Version != scenario.Version || result.Controller == nil {
		return nil, fmt.Errorf("not a sandbox's result of version %d", scenario.Version)
	}
	return &result, nil
}

// writePage draws each side's first run.
func (o options) writePage(c comparison) error {
	var runs []page.Run
	for _, e := range c.entries {
		runs = append(runs, page.Run{Name: e.side.title, Result: e.runs[0]})
	}
	var html bytes.Buffer
	if err := page.Runs(&html, runs...); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(o.out, c.name+".html"), html.Bytes(), 0o644)
}

// lowerBound asks `dovetail plan` for the least that the case's workload can cost.
func (o options) lowerBound(ctx context.Context, b benchmark) (float64, error) {
	s, err := b.load()
	if err != nil {
		return 0, err
	}
	manifests := slices.Clone(s.Manifests)
	for _, step := range s.Timeline {
		manifests = append(manifests, step.Apply...)
	}
	objects, err := s.Objects(manifests)
	if err != nil {
		return 0, err
	}
	var input bytes.Buffer
	for _, object := range objects {
		data, err := object.MarshalJSON()
		if err != nil {
			return 0, err
		}
		fmt.Fprintf(&input, "---\n%s\n", data)
	}
	cmd := exec.CommandContext(ctx, o.dovetail, "plan", "-f", "-", "-o", "json")
	cmd.Stdin = &input
	output, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return 0, fmt.Errorf("%w: %s", err, exit.Stderr)
	} else if err != nil {
		return 0, err
	}
	var plan struct{ LowerBoundPerHour float64 }
	err = json.Unmarshal(output, &plan)
	return plan.LowerBoundPerHour, err
}
