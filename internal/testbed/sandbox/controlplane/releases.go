package controlplane

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"strings"
)

const etcdVersion = "v3.6.5"

// releases says where the programs' makers publish them with their checksums.
type releases struct {
	kubernetes, etcd string
	os, arch         string
}

var makersReleases = releases{
	kubernetes: "https://dl.k8s.io/release",
	etcd:       "https://github.com/etcd-io/etcd/releases/download",
	os:         runtime.GOOS,
	arch:       runtime.GOARCH,
}

// install downloads every program into prefix/bin.
func (r releases) install(ctx context.Context, prefix string) error {
	if r.os != "linux" {
		return fmt.Errorf("the Kubernetes project releases no servers for %s: install micromamba, or build them and set KUBEBUILDER_ASSETS", r.os)
	}
	bin := filepath.Join(prefix, "bin")
	if err := os.MkdirAll(bin, 0o755); err != nil {
		return err
	}
	for _, name := range kubernetesPrograms {
		url := fmt.Sprintf("%s/v%s/bin/linux/%s/%s", r.kubernetes, KubernetesVersion, r.arch, name)
		program, err := downloadVerified(ctx, url, url+".sha256")
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(bin, name), program, 0o755); err != nil {
			return err
		}
	}
	release, folder := r.etcd+"/"+etcdVersion, "etcd-"+etcdVersion+"-linux-"+r.arch
	archive, err := downloadVerified(ctx, release+"/"+folder+".tar.gz", release+"/SHA256SUMS")
	if err != nil {
		return err
	}
	program, err := extract(archive, folder+"/etcd")
	if err != nil {
		return fmt.Errorf("reading etcd from %s.tar.gz: %w", folder, err)
	}
	return os.WriteFile(filepath.Join(bin, etcd), program, 0o755)
}

// downloadVerified downloads a file whose SHA-256 sum is published at sumsURL,
// either alone or as sha256sum prints it.
func downloadVerified(ctx context.Context, url, sumsURL string) ([]byte, error) {
	sums, err := download(ctx, sumsURL)
	if err != nil {
		return nil, err
	}
	data, err := download(ctx, url)
	if err != nil {
		return nil, err
	}
	digest := sha256.Sum256(data)
	sum := hex.EncodeToString(digest[:])
	for line := range strings.Lines(string(sums)) {
		if line := strings.Join(strings.Fields(line), " "); line == sum || line == sum+" "+path.Base(url) {
			return data, nil
		}
	}
	return nil, fmt.Errorf("%s has the checksum %s, which is not the one in %s", url, sum, sumsURL)
}

func download(ctx context.Context, url string) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return nil, err
	}
	defer func() { _ = resp.Body.Close() }()
	if resp.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s: %s", url, resp.Status)
	}
	return io.ReadAll(resp.Body)
}

func extract(tarGz []byte, name string) ([]byte, error) {
	unzipped, err := gzip.NewReader(bytes.NewReader(tarGz))
	if err != nil {
		return nil, err
	}
	for archive := tar.NewReader(unzipped); ; {
		header, err := archive.Next()
		if err != nil {
			return nil, err
		}
		if header.Name == name {
			return io.ReadAll(archive)
		}
	}
}
