package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/dovetail-autoscaler/dovetail/examples"
	"github.com/dovetail-autoscaler/dovetail/internal/scenario/summary"
	"github.com/dovetail-autoscaler/dovetail/internal/sim"
)

type simulateFlags struct {
	scenarioFlags
	start    time.Time
	progress time.Duration
}

func newSimulateCommand() *cobra.Command {
	var flags simulateFlags
	cmd := &cobra.Command{
		Use:   "simulate SCENARIO",
		Short: "Run a scenario in virtual time, a day in seconds",
		Long: `Run a scenario in virtual time. The planner is the real one; Kubernetes, AWS and
the nodes are models. It needs nothing but this program, gives the same result
for the same seed, and fails if an expectation is missed.

SCENARIO is a file, or one of: ` + strings.Join(examples.Names(), ", ") + ".",
		Example: `  dovetail simulate churn
  dovetail simulate churn --progress 30s --seed 2
  dovetail simulate my-week.yaml --start 2026-03-07T18:00:00Z -o json`,
		Args:      cobra.ExactArgs(1),
		ValidArgs: examples.Names(),
		RunE:      func(cmd *cobra.Command, args []string) error { return flags.run(cmd, args[0]) },
	}
	flags.bind(cmd)
	cmd.Flags().TimeVar(&flags.start, "start", sim.DefaultStart, []string{time.RFC3339}, "time on the virtual clock at first, which budgets' schedules go by")
	cmd.Flags().DurationVar(&flags.progress, "progress", 0, "print each step, and the main numbers this often in virtual time")
	return cmd
}

func (f *simulateFlags) run(cmd *cobra.Command, name string) error {
	s, err := f.load(cmd, name)
	if err != nil {
		return err
	}
	opts := sim.Options{Start: f.start.UTC(), Warn: func(text string) { fmt.Fprintln(cmd.ErrOrStderr(), "warning:", text) }}
	if f.progress > 0 {
		opts.Watcher = summary.Progress(cmd.ErrOrStderr(), f.progress)
	}
	result, err := sim.Run(cmd.Context(), s, opts)
	if errors.Is(err, context.Canceled) {
		return errors.New("interrupted")
	}
	if err != nil {
		return err
	}
	if err := f.write(cmd.OutOrStdout(), result); err != nil {
		return err
	}
	if missed := len(result.Missed()); missed > 0 {
		return fmt.Errorf("%d of %d expectations were missed", missed, len(result.Verdicts))
	}
	return nil
}
