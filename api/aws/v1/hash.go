package v1

import "github.com/dovetail-autoscaler/dovetail/api/internal/spechash"

// EC2NodeClassHashVersion names the rules of [EC2NodeClass.Hash]. Only hashes of
// the same version can be compared.
const EC2NodeClassHashVersion = "v5"

// Hash digests the settings whose change makes nodes drift. It equals
// Karpenter's hash of the same class, defaulted or not.
//
// caBundle is the cluster's CA exactly as the flag gave it, or else the base64
// of the client's CA data.
func (c *EC2NodeClass) Hash(caBundle string) string {
	spec := c.Spec.DeepCopy() // printing a quantity writes to it, and c may be shared
	spec.MetadataOptions = spec.MetadataOptions.defaulted()
	return spechash.Of([]any{spec, c.Family(), caBundle})
}
