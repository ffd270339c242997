package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/dovetail-autoscaler/dovetail/internal/report"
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

  # Plan within the subnets of a built-in scenario.
  dovetail plan --scenario subnet-exhaustion`,
		Args: noFileArgs,
	}
	source, format := bindSource(cmd), bindViewFormat(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		c, err := source.read(cmd)
		if err != nil {
			return err
		}
		plan := report.Decide(c).Plan()
		printWarnings(cmd, plan.Warnings)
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
