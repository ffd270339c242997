package base

import (
	"maps"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/client-go/tools/clientcmd"
)

// Kubeconfig holds the flags that choose a cluster.
type Kubeconfig struct{ file, context string }

// Bind adds --kubeconfig and --context to a command and to those below it.
func (k *Kubeconfig) Bind(cmd *cobra.Command) {
	cmd.PersistentFlags().StringVar(&k.file, "kubeconfig", "", "the kubeconfig file (default: as for kubectl)")
	cmd.PersistentFlags().StringVar(&k.context, "context", "", "the kubeconfig context (default: the current one)")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("context", k.completeContexts))
}

// Given reports whether either flag has a value.
func (k *Kubeconfig) Given() bool { return k.file != "" || k.context != "" }

// Loader finds the cluster as kubectl does, or else uses the pod's service account.
func (k *Kubeconfig) Loader() clientcmd.ClientConfig {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = k.file
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{CurrentContext: k.context})
}

func (k *Kubeconfig) completeContexts(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	config, _ := k.Loader().RawConfig() // a completion cannot report an error
	return slices.Sorted(maps.Keys(config.Contexts)), cobra.ShellCompDirectiveNoFileComp
}
