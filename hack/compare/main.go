// Compare runs Dovetail and Karpenter through the same scenarios in the
// sandbox, one run at a time and each case over a fixed span. It writes a
// table, and a side-by-side page for each case. It needs Linux, where it can
// tell whether anything else used the machine during a run.
//
// Karpenter is built elsewhere, and given as a binary and a folder of CRDs:
//
//	make compare PEER=/path/to/karpenter PEER_CRDS=/path/to/crds
//
// Each run's result is kept as OUT/CASE/SIDE-SEED.json, with its logs beside
// it. A run is made again only if its binary or scenario has changed, so an interrupted
// comparison resumes. After a change to the sandbox, empty OUT. The table covers every
// result in OUT, whatever was selected:
//
//	go run ./hack/compare -run /dovetail -again   # Dovetail's side alone, afresh
//	go run ./hack/compare -run '^$'               # only the table and the pages
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"regexp"
	"syscall"
)

type options struct {
	dovetail, peer, peerCRDs string
	out                      string
	filter                   *regexp.Regexp
	seeds                    int
	again                    bool
	// maxOtherLoad is the largest [run.OtherLoad] of a run that is kept.
	maxOtherLoad float64
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := compare(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	if err != nil && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "compare:", err)
		os.Exit(1)
	}
}

func compare(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	o, err := parse(args, stderr)
	if err != nil {
		return err
	}
	jobs, err := o.jobs()
	if err != nil {
		return err
	}
	failures := o.runAll(ctx, jobs, stderr)
	if ctx.Err() != nil {
		return errors.New("interrupted; the same command resumes")
	}
	return errors.Join(failures, publish(o.out, stdout))
}

func parse(args []string, stderr io.Writer) (o options, err error) {
	flags := flag.NewFlagSet("compare", flag.ContinueOnError)
	flags.SetOutput(stderr)
	flags.StringVar(&o.dovetail, "dovetail", "bin/dovetail-controller", "Dovetail's `binary`")
	flags.StringVar(&o.peer, "peer", "", "Karpenter's `binary`")
	flags.StringVar(&o.peerCRDs, "peer-crds", "", "the `folder` of Karpenter's CRDs")
	flags.StringVar(&o.out, "out", "bin/compare", "the `folder` for results, logs, the table and the pages")
	filter := flags.String("run", "", "make only the runs whose CASE/SIDE-SEED matches this `regexp`")
	flags.IntVar(&o.seeds, "seeds", 3, "how many times each case is run, but for large and the faults")
	flags.BoolVar(&o.again, "again", false, "also make the selected runs that have a result")
	flags.Float64Var(&o.maxOtherLoad, "max-other-load", 0.03, "discard a run if other programs used more than this `share` of the machine's CPU time")
	if err := flags.Parse(args); err != nil {
		return o, err
	}
	if flags.NArg() > 0 {
		return o, fmt.Errorf("unexpected argument %q: cases are selected with -run", flags.Arg(0))
	}
	if o.seeds < 1 {
		return o, errors.New("-seeds must be above 0")
	}
	if o.filter, err = regexp.Compile(*filter); err != nil {
		return o, fmt.Errorf("-run: %w", err)
	}
	return o, nil
}
