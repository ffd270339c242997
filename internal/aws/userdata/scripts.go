package userdata

import (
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

func windows(n Node) string {
	var b strings.Builder
	b.WriteString("<powershell>\n")
	// A script that brings its own tags would end the block before the node joins.
	own, otherTags := n.Custom, ""
	if parts := powerShellBlock.FindStringSubmatch(own); parts != nil {
		own, otherTags = parts[2], strings.TrimSpace(parts[1]+parts[3])
	}
	if own = strings.TrimSpace(own); own != "" {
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
	return b.String()
}

var (
	// powerShellBlock may stand among EC2's other tags, such as persist.
	powerShellBlock = regexp.MustCompile(`(?s)^(.*?)<powershell>(.*)</powershell>(.*)$`)
	// PowerShell ends a string at typographic quotes too.
	powerShellQuotes = strings.NewReplacer("'", "''", "‘", "‘‘", "’", "’’", "‚", "‚‚", "‛", "‛‛")
)
