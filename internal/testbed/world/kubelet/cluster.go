package kubelet

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
)

// A Cluster is what user data must name for its node to join.
type Cluster struct {
	// An empty Name or Endpoint accepts any value but an empty one.
	Name, Endpoint string
	// OwnUserData holds the user data that users wrote in their EC2NodeClasses. It
	// was written for a real cluster, so the modelled one also goes by what it names.
	OwnUserData []string
}

// An identity is the cluster that user data names.
type identity struct{ name, endpoint, ca string }

var (
	clusterName = regexp.MustCompile(`^[0-9A-Za-z][\w.-]*$`)
	endpointURL = regexp.MustCompile(`^https://[\w.:\[\]-]+(/\S*)?$`)
	variable    = regexp.MustCompile(`\$\{?(\w+)`)
)

// checkCluster says why user data does not lead to the cluster. read is the image's way of reading user data.
func (b bootstrap) checkCluster(want Cluster, instance ec2.Instance, read func(ec2.Instance) (bootstrap, error)) error {
	err := b.cluster.checkIs(want)
	if err != nil && slices.ContainsFunc(want.OwnUserData, func(text string) bool {
		instance.Template.UserData = text
		own, err := read(instance)
		return err == nil && own.cluster == b.cluster
	}) {
		return b.checkForm()
	}
	return err
}

func (id identity) checkIs(want Cluster) error {
	if id.name == "" || id.name != cmp.Or(want.Name, id.name) {
		return fmt.Errorf("it names cluster %q, not %q", id.name, want.Name)
	}
	if id.endpoint == "" || id.endpoint != cmp.Or(want.Endpoint, id.endpoint) {
		return fmt.Errorf("it names endpoint %q, not %q", id.endpoint, want.Endpoint)
	}
	return id.checkCA()
}

func (id identity) checkCA() error {
	if _, err := base64.StdEncoding.DecodeString(id.ca); err != nil {
		return fmt.Errorf("the cluster's certificate is not base64: %w", err)
	}
	return nil
}

// checkForm refuses what no cluster could have, such as a placeholder.
func (b bootstrap) checkForm() error {
	id := b.cluster
	switch {
	case !clusterName.MatchString(id.name) && !b.computes(id.name):
		return fmt.Errorf("%q is not a cluster's name", id.name)
	case b.script != "" && (id.endpoint == "" || id.ca == ""):
		return nil // Unless a bootstrap script is given both, it asks EKS for both.
	case !endpointURL.MatchString(id.endpoint) && !b.computes(id.endpoint):
		return fmt.Errorf("the cluster's endpoint %q is not an https URL", id.endpoint)
	case b.computes(id.ca):
		return nil
	}
	return id.checkCA()
}

// computes reports whether an argument is a command's output, or has a variable that the
// script sets. Scripts are never run, so such an argument is taken to be right.
func (b bootstrap) computes(argument string) bool {
	if name := variable.FindStringSubmatch(argument); name != nil {
		return regexp.MustCompile(`\b` + name[1] + `[ \t]*=`).MatchString(b.script)
	}
	return b.script != "" && (strings.Contains(argument, "$(") || strings.Contains(argument, "`"))
}
