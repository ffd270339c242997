package controlplane

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sandbox/process"
)

// KubernetesVersion is the version that is installed when none is found.
const KubernetesVersion = "1.34.3"

const (
	etcd              = "etcd"
	apiServer         = "kube-apiserver"
	scheduler         = "kube-scheduler"
	controllerManager = "kube-controller-manager"
)

var kubernetesPrograms = []string{apiServer, scheduler, controllerManager}

// findPrograms returns the path of each named program, installing any that is missing.
func findPrograms(ctx context.Context, names []string, progress io.Writer) (map[string]string, error) {
	paths := map[string]string{}
	for _, name := range names {
		path, err := lookUp(name)
		if err != nil {
			dir, err := installInCache(ctx, progress)
			if err != nil {
				return nil, fmt.Errorf("%s is not in KUBEBUILDER_ASSETS or PATH, and installing it failed: %w", name, err)
			}
			path = filepath.Join(dir, name)
		}
		paths[name] = path
	}
	return paths, nil
}

func lookUp(name string) (string, error) {
	if assets := os.Getenv("KUBEBUILDER_ASSETS"); assets != "" {
		if path, err := exec.LookPath(filepath.Join(assets, name)); err == nil {
			return path, nil
		}
	}
	return exec.LookPath(name)
}

func installInCache(ctx context.Context, progress io.Writer) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(cache, "dovetail", fmt.Sprintf("kubernetes-%s-%s-%s", KubernetesVersion, runtime.GOOS, runtime.GOARCH))
	err = installOnce(dir, func(staging string) error {
		_, _ = fmt.Fprintf(progress, "Installing Kubernetes %s and etcd into %s\n", KubernetesVersion, dir)
		for _, name := range []string{"micromamba", "conda"} {
			if conda, err := exec.LookPath(name); err == nil {
				return installFromConda(ctx, conda, staging)
			}
		}
		return makersReleases.install(ctx, staging)
	})
	return filepath.Join(dir, "bin"), err
}

// installOnce has fill make the folder dir, unless it exists. The folder
// appears whole or not at all, however many processes try at once.
func installOnce(dir string, fill func(staging string) error) error {
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return err
	}
	unlock, err := process.Lock(dir + ".lock")
	if err != nil {
		return err
	}
	defer unlock()
	if _, err := os.Stat(dir); err == nil {
		return nil
	}
	staging := dir + ".partial"
	if err := os.RemoveAll(staging); err != nil {
		return err
	}
	if err := fill(staging); err != nil {
		return err
	}
	return os.Rename(staging, dir)
}

func installFromConda(ctx context.Context, conda, prefix string) error {
	cmd := exec.CommandContext(ctx, conda, "create", "--yes", "--quiet", "--prefix", prefix,
		"--override-channels", "--channel", "conda-forge", "kubernetes-server="+KubernetesVersion, "etcd")
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, strings.TrimSpace(string(out)))
	}
	return nil
}
