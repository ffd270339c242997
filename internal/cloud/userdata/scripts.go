package userdata

import (
	"errors"
	"regexp"
	"strings"
)

func al2(n Node) (string, error) {
	parts, err := userParts(n.Custom, func(string) string { return typeShell })
	if err != nil {
		return "", err
	}
	args := []string{"/etc/eks/bootstrap.sh " + shellQuote(n.Cluster.Name), "--apiserver-endpoint " + shellQuote(n.Cluster.Endpoint)}
	if n.Cluster.CABundle != "" {
		args = append(args, "--b64-cluster-ca "+shellQuote(n.Cluster.CABundle))
	}
	if dns := n.Kubelet.ClusterDNS; len(dns) > 0 {
		if strings.Contains(dns[0], ":") {
			args = append(args, "--ip-family ipv6")
		}
		args = append(args, "--dns-cluster-ip "+shellQuote(dns[0]))
	}
	if n.Kubelet.MaxPods != nil {
		args = append(args, "--use-max-pods false")
	}
	if n.RAID0 {
		args = append(args, "--local-disks raid0")
	}
	args = append(args, "--kubelet-extra-args "+shellQuote(n.kubeletFlags()))
	script := "#!/bin/bash\nset -ex\n" + strings.Join(args, " \\\n  ") + "\n"
	return archive(append(parts, newPart(typeShell, script))), nil
}

func shellQuote(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" }

func windows(n Node) (string, error) {
	own, otherTags, err := untagged(n.Custom)
	if err != nil {
		return "", err
	}
	var b strings.Builder
	b.WriteString("<powershell>\n")
	if own != "" {
		b.WriteString(own + "\n")
	}
	b.WriteString(`& "$env:ProgramFiles\Amazon\EKS\Start-EKSBootstrap.ps1"`)
	argument := func(name, value string) {
		if value != "" {
			b.WriteString(" -" + name + " '" + powerShellQuotes.Replace(value) + "'")
		}
	}
	argument("EKSClusterName", n.Cluster.Name)
	argument("APIServerEndpoint", n.Cluster.Endpoint)
	argument("Base64ClusterCA", n.Cluster.CABundle)
	argument("KubeletExtraArgs", n.kubeletFlags())
	if dns := n.Kubelet.ClusterDNS; len(dns) > 0 {
		argument("DNSClusterIP", dns[0])
	}
	b.WriteString("\n</powershell>" + otherTags)
	return b.String(), nil
}

// untagged parts Windows user data into its script and EC2's other tags, such as
// persist. A tag left in the script would end the block before the node joins.
func untagged(text string) (script, otherTags string, err error) {
	outside := strings.TrimSpace(powerShellBlock.ReplaceAllString(text, ""))
	if strings.Contains(outside, "<powershell>") || strings.Contains(outside, "</powershell>") {
		return "", "", errors.New("spec.userData has a powershell tag without its pair")
	}
	var blocks []string
	for _, block := range powerShellBlock.FindAllStringSubmatch(text, -1) {
		blocks = append(blocks, strings.TrimSpace(block[1]))
	}
	if blocks == nil {
		return outside, "", nil
	}
	return strings.Join(blocks, "\n"), outside, nil
}

var (
	powerShellBlock = regexp.MustCompile(`(?s)<powershell>(.*?)</powershell>`)
	// PowerShell ends a string at typographic quotes too.
	powerShellQuotes = strings.NewReplacer("'", "''", "‘", "‘‘", "’", "’’", "‚", "‚‚", "‛", "‛‛")
)
