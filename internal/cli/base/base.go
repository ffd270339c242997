// Package base is what Dovetail's two programs share: the root command, the way
// that a command line is run, and the commands "controller" and "version".
//
// The container image links this package and not the rest of the command line, so
// it must import only what the controller needs.
package base

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/options"
	"github.com/dovetail-autoscaler/dovetail/internal/frontend/terminal"
)

// NewRootCommand returns the command "dovetail", with the subcommands that both programs have.
func NewRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "dovetail",
		Short:         "A Kubernetes node autoscaler for AWS that reads Karpenter's resources",
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w (see '%s --help')", err, cmd.CommandPath())
	})
	root.AddCommand(newControllerCommand(), newVersionCommand())
	return root
}

// Run runs one command line, prints its error if it has one, and returns its exit code.
func Run(ctx context.Context, root *cobra.Command, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	if cmd, rest, err := root.Find(args); err == nil && cmd.Name() == controllerCommand {
		cmd.InitDefaultHelpFlag()
		options.AcceptUnknown(cmd.Flags(), rest)
	}
	root.SetArgs(args)
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	if err := root.ExecuteContext(ctx); err != nil {
		fmt.Fprintf(stderr, "dovetail: %s\n", terminal.PrintableLines(err.Error()))
		return 1
	}
	return 0
}

// Graceful lets a command clean up: the first interrupt cancels its context, and
// only a second ends the process. Any other command ends at the first.
func Graceful(cmd *cobra.Command) *cobra.Command {
	run := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
		defer stop()
		context.AfterFunc(ctx, stop)
		cmd.SetContext(ctx)
		return run(cmd, args)
	}
	return cmd
}
