//go:build !unix

package process

import (
	"errors"
	"os"
	"os/exec"
)

var errUnsupported = errors.New("the sandbox needs a Unix system")

func startGuarded(*exec.Cmd) (release func(), err error) { return nil, errUnsupported }

func terminate(*os.Process) {}

func peakBytes(*os.ProcessState) int64 { return 0 }

// Lock is not supported on this system.
func Lock(string) (unlock func(), err error) { return nil, errUnsupported }
