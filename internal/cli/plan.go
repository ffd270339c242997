package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/dovetail-autoscaler/dovetail/internal/frontend/report"
	"github.com/dovetail-autoscaler/dovetail/internal/frontend/report/page"
)

func newPlanCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "plan",
		Short: "Show which nodes Dovetail would launch and remove, and the cost",
		Long: `Show which nodes Dovetail would launch and remove, what the fleet would cost,
and how far that can be at most from the cheapest. It changes nothing.

With -f it plans for files, and needs no cluster and no AWS account. Without, it
reads the cluster of the current kubeconfig context, whoever scales it.

It exits with 0 if it made a plan, even one that leaves pods pending.`,
		Example: `  # What would my cluster cost?
  dovetail plan

  # What would this chart cost on these pools?
  helm template shop ./chart | dovetail plan -f pools.yaml -f -

  # Try a changed pool on a saved cluster.
  dovetail plan -f snapshot.json -f pool.yaml -o json

  # Draw the plan for a built-in scenario, within its subnets.
  dovetail plan --scenario subnet-exhaustion -o html > plan.html`,
		Args: noFileArgs,
	}
	source, format := bindSource(cmd), bindViewFormat(cmd, formatHTML)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		c, err := source.read(cmd)
		if err != nil {
			return err
		}
		decision := report.Decide(c)
		plan := decision.Plan()
		printWarnings(cmd, plan.Warnings)
		if format.name == formatHTML {
			return page.Plan(cmd.OutOrStdout(), decision, plan)
		}
		return format.write(cmd.OutOrStdout(), plan)
	}
	return cmd
}

// noFileArgs catches "-f *.yaml", of which the shell makes one flag and many arguments.
func noFileArgs(_ *cobra.Command, args []string) error {
	if len(args) > 0 {
		return fmt.Errorf("unexpected argument %q: put -f before each file, or give their folder", args[0])
	}
	return nil
}
