package main

import (
	"archive/tar"
	"bytes"
	"debug/elf"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	oci "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"golang.org/x/crypto/x509roots/fallback/bundle"
)

const (
	program = "dovetail"
	roots   = "ca-certificates.crt"
	// user is a number so that the kubelet can tell that it is not root.
	user = "65532:65532"
)

var architectures = map[elf.Machine]string{elf.EM_X86_64: "amd64", elf.EM_AARCH64: "arm64"}

// write makes dir an OCI layout that holds one index, with an image for each binary.
func write(dir, version string, binaries []string) (oci.Hash, error) {
	var index oci.ImageIndex = empty.Index
	for _, path := range binaries {
		binary, err := os.ReadFile(path)
		if err != nil {
			return oci.Hash{}, err
		}
		platform, err := platformOf(binary)
		if err != nil {
			return oci.Hash{}, fmt.Errorf("%s: %w", path, err)
		}
		image, err := imageOf(binary, platform, version)
		if err != nil {
			return oci.Hash{}, err
		}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: image, Descriptor: oci.Descriptor{Platform: &platform}})
	}
	folder, err := layout.Write(dir, empty.Index)
	if err != nil {
		return oci.Hash{}, err
	}
	if err := folder.AppendIndex(index, layout.WithAnnotations(map[string]string{"org.opencontainers.image.ref.name": version})); err != nil {
		return oci.Hash{}, err
	}
	return index.Digest()
}

func platformOf(binary []byte) (oci.Platform, error) {
	file, err := elf.NewFile(bytes.NewReader(binary))
	switch {
	case err != nil:
		return oci.Platform{}, fmt.Errorf("not a Linux program: %w", err)
	case slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }):
		return oci.Platform{}, errors.New("it needs a C library, which the image lacks: build it with CGO_ENABLED=0")
	case architectures[file.Machine] == "":
		return oci.Platform{}, fmt.Errorf("it is built for %s, not amd64 or arm64", file.Machine)
	default:
		return oci.Platform{OS: "linux", Architecture: architectures[file.Machine]}, nil
	}
}

func imageOf(binary []byte, platform oci.Platform, version string) (oci.Image, error) {
	image, err := mutate.ConfigFile(empty.Image, &oci.ConfigFile{
		OS: platform.OS, Architecture: platform.Architecture, RootFS: oci.RootFS{Type: "layers"},
		Config: oci.Config{
			Entrypoint: []string{"/" + program},
			Cmd:        []string{"controller"},
			User:       user,
			Env:        []string{"SSL_CERT_FILE=/" + roots},
			Labels: map[string]string{
				"org.opencontainers.image.title":    "Dovetail",
				"org.opencontainers.image.version":  version,
				"org.opencontainers.image.licenses": "Apache-2.0",
				"org.opencontainers.image.source":   "https://github.com/dovetail-autoscaler/dovetail",
			},
		},
	})
	if err != nil {
		return nil, err
	}
	rootsLayer, rootsErr := layerOf(roots, 0o444, trustedRoots())
	programLayer, programErr := layerOf(program, 0o555, binary)
	if err := errors.Join(rootsErr, programErr); err != nil {
		return nil, err
	}
	image = mutate.ConfigMediaType(mutate.MediaType(image, types.OCIManifestSchema1), types.OCIConfigJSON)
	return mutate.AppendLayers(image, rootsLayer, programLayer)
}

// trustedRoots returns Mozilla's certificate authorities, less those that it
// trusts only on conditions which a PEM file cannot state.
func trustedRoots() []byte {
	var all []byte
	for root := range bundle.Roots() {
		if root.Constraint == nil {
			all = append(all, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate})...)
		}
	}
	return all
}

func layerOf(name string, mode int64, content []byte) (oci.Layer, error) {
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	if err := w.WriteHeader(&tar.Header{Name: name, Mode: mode, Size: int64(len(content))}); err != nil {
		return nil, err
	}
	_, err := w.Write(content)
	if err := errors.Join(err, w.Close()); err != nil {
		return nil, err
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(archive.Bytes())), nil }
	return tarball.LayerFromOpener(open, tarball.WithMediaType(types.OCILayer), tarball.WithCompressedCaching)
}
