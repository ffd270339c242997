package v1

import (
	"encoding/json"
	"slices"

	"github.com/dovetail-autoscaler/dovetail/api/internal/spechash"
)

// Versions of a class's hash. Only hashes of the same version can be compared.
const (
	// EC2NodeClassHashVersion names the rules of [EC2NodeClass.Hash].
	EC2NodeClassHashVersion = "v6"
	// EC2NodeClassHashVersionV5 names those of [EC2NodeClass.HashV5].
	EC2NodeClassHashVersionV5 = "v5"
)

// Hash digests the settings whose change makes nodes drift. It equals
// Karpenter 1.15's hash of the same class, defaulted or not.
//
// caBundle is the cluster's CA exactly as the flag gave it, or else the base64
// of the client's CA data.
func (c *EC2NodeClass) Hash(caBundle string) string {
	spec, kubelet := c.hashedSpec(), []byte("null")
	if settings := spec.Kubelet.Settings(); len(settings) > 0 {
		kubelet, _ = json.Marshal(settings) // each is valid JSON
	}
	spec.Kubelet = nil
	return spechash.Of([]any{spec, c.Family(), caBundle, string(kubelet)})
}

// HashV5 equals Karpenter 1.14's hash of the class, which leaves out [EC2NodeClass.FieldsBeyondV5].
func (c *EC2NodeClass) HashV5(caBundle string) string {
	spec := c.hashedSpec()
	spec.EnclaveOptions = nil
	return spechash.Of([]any{spec, c.Family(), caBundle})
}

func (c *EC2NodeClass) hashedSpec() *EC2NodeClassSpec {
	spec := c.Spec.DeepCopy() // printing a quantity writes to it, and c may be shared
	spec.MetadataOptions = spec.MetadataOptions.defaulted()
	return spec
}

// FieldsBeyondV5 returns the sorted paths of the class's settings that Karpenter 1.14
// cannot honour: enclaves, further kubelet settings, and expressions.
func (c *EC2NodeClass) FieldsBeyondV5() (paths []string) {
	if c.Spec.EnclaveOptions.IsEnabled() {
		paths = append(paths, "spec.enclaveOptions")
	}
	for _, name := range c.Spec.Kubelet.FurtherSettings() {
		paths = append(paths, kubeletPath+name)
	}
	for _, e := range c.Spec.Kubelet.Expressions() {
		paths = append(paths, e.Path())
	}
	slices.Sort(paths)
	return paths
}
