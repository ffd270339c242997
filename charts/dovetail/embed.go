// Package chart carries the Helm chart's CRDs and RBAC rules inside the binary,
// so that an installed copy can use them with no checkout and no Helm at hand.
package chart

import (
	"embed"
	"io/fs"
)

//go:embed crds/*.yaml rbac/*.yaml
var files embed.FS

// CRDs returns a folder that holds one YAML file for each CustomResourceDefinition.
func CRDs() fs.FS {
	crds, err := fs.Sub(files, "crds")
	if err != nil {
		panic(err) // only a malformed path fails
	}
	return crds
}
