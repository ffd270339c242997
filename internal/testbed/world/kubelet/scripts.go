package kubelet

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
)

var (
	bootstrapCommand  = regexp.MustCompile(`(?m)^[ \t]*(?:sudo +)?/etc/eks/bootstrap\.sh[ \t]`)
	powerShellCommand = regexp.MustCompile(`(?mi)^[^#\n]*?(-EKSClusterName[ \t])`)
)

// readBootstrapScript reads AL2's call of bootstrap.sh. The first call starts the
// kubelet, so it is the one that registers the Node.
func readBootstrapScript(instance ec2.Instance) (bootstrap, error) {
	parts, err := mimeParts(instance.Template.UserData, "text/x-shellscript")
	if err != nil {
		return bootstrap{}, err
	}
	script := strings.Join(parts, "\n")
	at := bootstrapCommand.FindStringIndex(script)
	if at == nil {
		return bootstrap{}, errors.New("no script runs /etc/eks/bootstrap.sh")
	}
	words, err := splitCommand(script[at[1]:], shell)
	if err != nil {
		return bootstrap{}, fmt.Errorf("bootstrap.sh: %w", err)
	}
	options, positional := namedArguments(words)
	if len(positional) == 0 {
		return bootstrap{}, errors.New("bootstrap.sh is given no cluster name")
	}
	b := bootstrap{cluster: identity{positional[0], options["--apiserver-endpoint"], options["--b64-cluster-ca"]}, script: script}
	b.RAID0 = options["--local-disks"] == "raid0"
	if options["--use-max-pods"] == "false" {
		b.MaxPods = kubeletMaxPods
	}
	err = b.applyFlags(options["--kubelet-extra-args"])
	return b, err
}

// readPowerShell reads Windows's call of Start-EKSBootstrap.ps1.
func readPowerShell(instance ec2.Instance) (bootstrap, error) {
	_, script, _ := strings.Cut(instance.Template.UserData, "<powershell>")
	script, _, closed := strings.Cut(script, "</powershell>")
	at := powerShellCommand.FindStringSubmatchIndex(script)
	if !closed || at == nil || !strings.Contains(script, "Start-EKSBootstrap.ps1") {
		return bootstrap{}, errors.New("no <powershell> block runs Start-EKSBootstrap.ps1")
	}
	words, err := splitCommand(script[at[2]:], powerShell)
	if err != nil {
		return bootstrap{}, fmt.Errorf("the call of Start-EKSBootstrap.ps1: %w", err)
	}
	options, _ := namedArguments(words)
	b := bootstrap{cluster: identity{options["-eksclustername"], options["-apiserverendpoint"], options["-base64clusterca"]}, script: script}
	err = b.applyFlags(options["-kubeletextraargs"])
	return b, err
}

// namedArguments pairs each option, in lower case, with the word after it. Neither
// script understands --name=value.
func namedArguments(words []string) (options map[string]string, positional []string) {
	options = map[string]string{}
	for i := 0; i < len(words); i++ {
		if strings.HasPrefix(words[i], "-") && !strings.Contains(words[i], "=") && i+1 < len(words) {
			options[strings.ToLower(words[i])] = words[i+1]
			i++
		} else {
			positional = append(positional, words[i])
		}
	}
	return options, positional
}
