// Command dovetail-controller is the program in Dovetail's container image. It has
// the commands "controller" and "version" of dovetail and no other, so the process
// that holds the IAM role links no simulator, emulator or reader of users' files.
package main

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dovetail-autoscaler/dovetail/internal/cli/base"
)

func main() {
	os.Exit(base.Run(context.Background(), newRootCommand(), os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}

func newRootCommand() *cobra.Command {
	root := base.NewRootCommand()
	root.CompletionOptions.DisableDefaultCmd = true
	// The root takes any other command line whole, to say where that command is.
	root.Args, root.DisableFlagParsing = cobra.ArbitraryArgs, true
	root.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 || args[0] == "-h" || args[0] == "--help" {
			return cmd.Help()
		}
		return fmt.Errorf("the image runs only 'controller' and 'version', not %q; the dovetail program in a release's archive has every command", strings.Join(args, " "))
	}
	return root
}
