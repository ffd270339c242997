package controlplane

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apiextensions "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset/typed/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/discovery"
)

// InstallCRDs creates the CustomResourceDefinitions in the YAML files anywhere
// in files, and waits until they are served. Finding none is an error.
func (cp *ControlPlane) InstallCRDs(ctx context.Context, files fs.FS) error {
	crds, err := readCRDs(files)
	if err != nil {
		return err
	}
	client, err := apiextensions.NewForConfig(cp.admin)
	if err != nil {
		return err
	}
	for _, crd := range crds {
		if _, err := client.CustomResourceDefinitions().Create(ctx, crd, metav1.CreateOptions{}); err != nil {
			return fmt.Errorf("installing %s: %w", crd.Name, err)
		}
	}
	server := discovery.NewDiscoveryClient(client.RESTClient())
	for _, crd := range crds {
		err := wait.PollUntilContextTimeout(ctx, pollInterval, startTimeout, true, func(context.Context) (bool, error) {
			return served(server, crd), nil
		})
		if err != nil {
			return fmt.Errorf("waiting for %s to be served: %w", crd.Name, err)
		}
	}
	return nil
}

func served(server *discovery.DiscoveryClient, crd *apiextensionsv1.CustomResourceDefinition) bool {
	for _, version := range crd.Spec.Versions {
		if !version.Served {
			continue
		}
		list, err := server.ServerResourcesForGroupVersion(crd.Spec.Group + "/" + version.Name)
		if err != nil || !slices.ContainsFunc(list.APIResources, func(r metav1.APIResource) bool { return r.Name == crd.Spec.Names.Plural }) {
			return false
		}
	}
	return true
}

func readCRDs(files fs.FS) ([]*apiextensionsv1.CustomResourceDefinition, error) {
	var crds []*apiextensionsv1.CustomResourceDefinition
	err := fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if ext := strings.ToLower(path.Ext(name)); err != nil || entry.IsDir() || ext != ".yaml" && ext != ".yml" {
			return err
		}
		data, err := fs.ReadFile(files, name)
		if err != nil {
			return err
		}
		for decoder := yaml.NewYAMLToJSONDecoder(bytes.NewReader(data)); ; {
			crd := new(apiextensionsv1.CustomResourceDefinition)
			if err := decoder.Decode(crd); errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			if crd.Kind == "CustomResourceDefinition" {
				crds = append(crds, crd)
			}
		}
	})
	if err == nil && len(crds) == 0 {
		err = errors.New("no YAML file holds a CustomResourceDefinition")
	}
	return crds, err
}
