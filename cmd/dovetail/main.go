// Command dovetail is a Kubernetes node autoscaler for AWS.
package main

import (
	"os"

	"github.com/dovetail-autoscaler/dovetail/internal/cli"
)

func main() { os.Exit(cli.Main()) }
