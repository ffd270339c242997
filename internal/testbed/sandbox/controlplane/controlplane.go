// Package controlplane runs a real Kubernetes control plane on loopback:
// etcd, kube-apiserver with RBAC on, and optionally kube-scheduler and
// kube-controller-manager.
//
// The programs come from KUBEBUILDER_ASSETS or PATH; failing that they are
// installed into the user's cache folder. None outlives the process that
// started it. Pods need no service account, and nothing runs their containers.
package controlplane

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"

	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sandbox/process"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/profile"
)

const (
	startTimeout = 3 * time.Minute
	pollInterval = 100 * time.Millisecond
)

// Options says what to run.
type Options struct {
	// Dir is an existing folder for data, keys and logs. The caller removes it.
	Dir string
	// LogDir, if set, is an existing folder that takes the logs instead.
	LogDir string
	// Scheduler and ControllerManager start those programs too.
	Scheduler, ControllerManager bool
	// Audit records every request in [ControlPlane.AuditLog].
	Audit bool
	// Progress, if set, is told when programs must be installed.
	Progress io.Writer
}

// A ControlPlane is a running control plane. It is safe for concurrent use.
type ControlPlane struct {
	opts     Options
	programs map[string]string
	ca       *authority
	admin    *rest.Config

	etcdPort, peerPort, apiPort int
	releasePorts                func()

	restarts atomic.Int64

	profileMu sync.Mutex
	profile   profile.Profile

	mu      sync.Mutex
	running map[string]*process.Process
}

// Start starts a control plane and waits until its API server is ready.
func Start(ctx context.Context, opts Options) (*ControlPlane, error) {
	if opts.LogDir == "" {
		opts.LogDir = opts.Dir
	}
	if opts.Progress == nil {
		opts.Progress = io.Discard
	}
	// The API server would append to an earlier run's.
	if err := os.RemoveAll(filepath.Join(opts.LogDir, auditLog)); err != nil {
		return nil, err
	}
	programs, err := findPrograms(ctx, opts.programNames(), opts.Progress)
	if err != nil {
		return nil, err
	}
	cp := &ControlPlane{opts: opts, programs: programs, running: map[string]*process.Process{}}
	if err := cp.writeFiles(); err != nil {
		return nil, err
	}
	ports, release, err := process.ReservePorts(3)
	if err != nil {
		return nil, err
	}
	cp.etcdPort, cp.peerPort, cp.apiPort, cp.releasePorts = ports[0], ports[1], ports[2], release
	if err := cp.start(ctx); err != nil {
		cp.Stop()
		return nil, err
	}
	return cp, nil
}

func (o Options) programNames() []string {
	names := []string{etcd, apiServer}
	if o.Scheduler {
		names = append(names, scheduler)
	}
	if o.ControllerManager {
		names = append(names, controllerManager)
	}
	return names
}

func (cp *ControlPlane) start(ctx context.Context) (err error) {
	if cp.admin, err = cp.ConfigFor(Admin); err != nil {
		return err
	}
	if err := writeKubeconfig(cp.Kubeconfig(), cp.admin); err != nil {
		return err
	}
	for _, name := range cp.opts.programNames() {
		if err := cp.run(name); err != nil {
			return err
		}
		if name == apiServer {
			if err := cp.awaitReady(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

// run starts a program, in place of any earlier run of it.
func (cp *ControlPlane) run(name string) error {
	cp.mu.Lock()
	defer cp.mu.Unlock()
	if old := cp.running[name]; old != nil {
		old.Kill()
	}
	p, err := process.Start(process.Spec{
		Name:    name,
		Command: append([]string{cp.programs[name]}, cp.flags(name)...),
		Env:     programEnv,
		Log:     filepath.Join(cp.opts.LogDir, name+".log"),
	})
	if err != nil {
		return err
	}
	cp.running[name] = p
	return nil
}

func (cp *ControlPlane) awaitReady(ctx context.Context) error {
	client, err := discovery.NewDiscoveryClientForConfig(cp.admin)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	// The default namespace is made just after the server reports ready.
	for _, path := range []string{"/readyz", "/api/v1/namespaces/default"} {
		for client.RESTClient().Get().AbsPath(path).MaxRetries(0).Do(ctx).Error() != nil {
			if err := cp.Err(); err != nil {
				return err
			}
			select {
			case <-time.After(pollInterval):
			case <-ctx.Done():
				return cp.notReady(ctx.Err())
			}
		}
	}
	return nil
}

func (cp *ControlPlane) notReady(cause error) error {
	if !errors.Is(cause, context.DeadlineExceeded) {
		return cause
	}
	cp.mu.Lock()
	defer cp.mu.Unlock()
	return fmt.Errorf("%s did not become ready; its log ends:\n%s", apiServer, cp.running[apiServer].Tail())
}

// Err describes a program that has exited by itself, or returns nil.
func (cp *ControlPlane) Err() error {
	cp.mu.Lock()
	defer cp.mu.Unlock()
	for _, name := range cp.opts.programNames() {
		if p := cp.running[name]; p != nil && p.Exited() {
			return p.ExitError()
		}
	}
	return nil
}

// RestartAPIServer kills the API server, starts it on the same address and
// data, and waits until it is ready.
func (cp *ControlPlane) RestartAPIServer(ctx context.Context) error {
	cp.restarts.Add(1)
	// On a starved machine it may give up on its own start, and a kubelet would start it again.
	for attempt := 1; ; attempt++ {
		if err := cp.run(apiServer); err != nil {
			return err
		}
		if err := cp.awaitReady(ctx); err == nil || attempt == 3 || cp.Err() == nil {
			return err
		}
	}
}

// Restarts returns how often the API server has been restarted.
func (cp *ControlPlane) Restarts() int64 { return cp.restarts.Load() }

// Stop ends every program and waits. The data is disposable, so none is given
// time to shut down.
func (cp *ControlPlane) Stop() {
	cp.mu.Lock()
	defer cp.mu.Unlock()
	for _, name := range slices.Backward(cp.opts.programNames()) {
		if p := cp.running[name]; p != nil {
			p.Kill()
		}
	}
	clear(cp.running)
	cp.releasePorts()
}

// Config returns a new client configuration with every right and no rate limit.
func (cp *ControlPlane) Config() *rest.Config { return rest.CopyConfig(cp.admin) }

// Kubeconfig returns the path of a kubeconfig with every right.
func (cp *ControlPlane) Kubeconfig() string { return cp.path("admin.kubeconfig") }

// AuditLog returns the path of the audit log, which has one JSON event a line.
func (cp *ControlPlane) AuditLog() string { return filepath.Join(cp.opts.LogDir, auditLog) }

const auditLog = "audit.log"

func (cp *ControlPlane) path(name string) string { return filepath.Join(cp.opts.Dir, name) }
