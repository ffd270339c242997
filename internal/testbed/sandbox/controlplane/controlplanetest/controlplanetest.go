// Package controlplanetest gives the tests of one binary a shared, real API
// server. A test that asks for it fails if it cannot start; none is skipped.
//
//	var server = controlplanetest.Server{CRDs: crds}
//
//	func TestMain(m *testing.M) { os.Exit(server.Run(m)) }
//
//	func TestPool(t *testing.T) {
//		config := server.Get(t).Config()
//		...
//	}
package controlplanetest

import (
	"context"
	"io/fs"
	"os"
	"sync"
	"testing"

	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sandbox/controlplane"
)

// A Server is a control plane that starts when a test first asks for it.
type Server struct {
	// CRDs, if set, are installed before any test gets the server.
	CRDs fs.FS
	// Options adds programs or an audit log. Its Dir is ignored.
	Options controlplane.Options

	once  sync.Once
	dir   string
	plane *controlplane.ControlPlane
	err   error
}

// Run runs the tests, stops the control plane and returns the exit code.
func (s *Server) Run(m *testing.M) int {
	code := m.Run()
	if s.plane != nil {
		s.plane.Stop()
	}
	_ = os.RemoveAll(s.dir)
	return code
}

// Get returns the control plane, or fails the test.
func (s *Server) Get(t testing.TB) *controlplane.ControlPlane {
	t.Helper()
	s.once.Do(func() { s.err = s.start(context.Background()) })
	if s.err != nil {
		t.Fatalf("starting the control plane: %v", s.err)
	}
	return s.plane
}

func (s *Server) start(ctx context.Context) (err error) {
	if s.dir, err = os.MkdirTemp("", "dovetail-test-"); err != nil {
		return err
	}
	opts := s.Options
	opts.Dir, opts.Progress = s.dir, os.Stderr
	if s.plane, err = controlplane.Start(ctx, opts); err != nil || s.CRDs == nil {
		return err
	}
	return s.plane.InstallCRDs(ctx, s.CRDs)
}
