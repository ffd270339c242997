// Package cli is Dovetail's command line, one file to a command.
//
// Data goes to standard output and progress to standard error. A command
// returns its error and never prints it: [Run] does that, once.
package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
)

// version is set by the linker in release builds.
var version string

// Main runs the process's command line and returns its exit code.
func Main() int {
	return Run(context.Background(), os.Args[1:], os.Stdin, os.Stdout, os.Stderr)
}

// graceful lets a command clean up: the first interrupt asks it to stop, and
// only a second ends the process. Any other command ends at the first.
func graceful(cmd *cobra.Command) *cobra.Command {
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

// Run runs one command line and returns its exit code.
func Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := newRootCommand()
	root.SetArgs(args)
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	if err := root.ExecuteContext(ctx); err != nil {
		_, _ = fmt.Fprintf(stderr, "dovetail: %s\n", printableLines(err.Error()))
		return 1
	}
	return 0
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "dovetail",
		Short:         "A Kubernetes node autoscaler for AWS that reads Karpenter's resources",
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	// kubectl runs a program of this name, found on PATH, for "kubectl dovetail".
	if strings.HasPrefix(filepath.Base(os.Args[0]), "kubectl-") {
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl dovetail"}
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w (see '%s --help')", err, cmd.CommandPath())
	})
	root.AddCommand(newPlanCommand(), newExplainCommand(), newSnapshotCommand(), newDoctorCommand(), newReportCommand())
	root.AddCommand(graceful(newControllerCommand()), newHandBackCommand(), graceful(newSandboxCommand()), graceful(newSimulateCommand()), newVersionCommand())
	return root
}

func newVersionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print Dovetail's version",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := fmt.Fprintln(cmd.OutOrStdout(), "dovetail", buildVersion())
			return err
		},
	}
}

// buildVersion returns the release's version, or else the one that Go recorded.
func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return info.Main.Version
	}
	return version
}
