package cli

import (
	"cmp"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dovetail-autoscaler/dovetail/internal/cli/base"
	"github.com/dovetail-autoscaler/dovetail/internal/controller"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/options"
	"github.com/dovetail-autoscaler/dovetail/internal/frontend/handback"
)

func newHandBackCommand() *cobra.Command {
	var (
		cluster base.Kubeconfig
		h       handback.HandBack
		dryRun  bool
	)
	cmd := &cobra.Command{
		Use:   "hand-back",
		Short: "Ready a cluster for Karpenter, after Dovetail has stopped",
		Long: `Clear what only Dovetail would have cleared: its taints, the marks of a
disruption that was under way, nominations and deletion costs of pods, and its
two ConfigMaps. Launches whose nodes would join with Dovetail's taint are
cancelled.

Stop Dovetail first, and start Karpenter afterwards. No pod is evicted, no node
that has joined is deleted, and running the command twice is harmless.`,
		Example: `  kubectl -n kube-system scale deployment dovetail --replicas 0
  dovetail hand-back -n kube-system
  kubectl -n kube-system scale deployment karpenter --replicas 2`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if h.Client, err = connectToChange(&cluster, dryRun); err != nil {
				return err
			}
			h.Lease.Namespace, h.Now = cmp.Or(h.Lease.Namespace, h.Namespace), time.Now()
			h.Report = func(object, what string) { fmt.Fprintf(cmd.OutOrStdout(), "%s: %s\n", object, what) }
			if err := h.Run(cmd.Context()); err != nil {
				return err
			}
			if dryRun {
				fmt.Fprintln(cmd.ErrOrStderr(), "This was a dry run: nothing was changed.")
			} else {
				fmt.Fprintln(cmd.ErrOrStderr(), "The cluster is ready for Karpenter.")
			}
			return nil
		},
	}
	flags := cmd.Flags()
	cluster.Bind(cmd)
	flags.StringVarP(&h.Namespace, "namespace", "n", options.DefaultNamespace, "the namespace that Dovetail ran in")
	flags.StringVar(&h.Lease.Name, "leader-election-name", options.DefaultLease, "name of the lease")
	flags.StringVar(&h.Lease.Namespace, "leader-election-namespace", "", "namespace of the lease (default: --namespace)")
	flags.BoolVar(&dryRun, "dry-run", false, "only list what would be changed")
	return cmd
}

func connectToChange(cluster *base.Kubeconfig, dryRun bool) (client.Client, error) {
	config, err := cluster.Loader().ClientConfig()
	if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	scheme, err := controller.NewScheme()
	if err != nil {
		return nil, err
	}
	config.QPS = -1 // calls go one after another
	config.WarningHandler = rest.NoWarnings{}
	return client.New(config, client.Options{Scheme: scheme, DryRun: &dryRun})
}
