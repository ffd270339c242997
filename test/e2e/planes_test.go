package e2e

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	chart "github.com/dovetail-autoscaler/dovetail/charts/dovetail"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sandbox/controlplane"
)

// To start a control plane costs more than most tests do, so they take turns on a few.
var (
	idlePlanes = make(chan *plane, 64)
	// starting admits few planes to their start, which is all work and no waiting.
	starting = make(chan struct{}, 2)
)

type plane struct {
	*controlplane.ControlPlane
	dir string
}

// borrowPlane returns a control plane that has the CRDs and nothing else.
func borrowPlane(t *testing.T) *controlplane.ControlPlane {
	t.Helper()
	starting <- struct{}{}
	defer func() { <-starting }()
	p := &plane{}
	t.Cleanup(func() {
		if t.Failed() {
			p.stop()
		} else {
			idlePlanes <- p
		}
	})
	select {
	case p = <-idlePlanes:
		must(t, wipe(t.Context(), p.Config()))
	default:
		must(t, p.start(t.Context()))
	}
	return p.ControlPlane
}

func (p *plane) start(ctx context.Context) (err error) {
	if p.dir, err = os.MkdirTemp("", "dovetail-e2e-"); err != nil {
		return err
	}
	p.ControlPlane, err = controlplane.Start(ctx, controlplane.Options{Dir: p.dir, Scheduler: true, ControllerManager: true, Progress: os.Stderr})
	if err != nil {
		return err
	}
	return p.InstallCRDs(ctx, chart.CRDs())
}

func (p *plane) stop() {
	if p.ControlPlane != nil {
		p.Stop()
	}
	_ = os.RemoveAll(p.dir)
}

func stopPlanes() {
	for len(idlePlanes) > 0 {
		(<-idlePlanes).stop()
	}
}

// wipe deletes every object that the API server did not make itself, but for
// CRDs, and for events, of which a sandbox heeds only new ones.
func wipe(ctx context.Context, config *rest.Config) error {
	config.WarningHandler = rest.NoWarnings{}
	groups, err := discovery.NewDiscoveryClientForConfigOrDie(config).ServerPreferredResources()
	if err != nil {
		return err
	}
	var kinds []schema.GroupVersionResource
	// The core group is listed first, and pods must go after what makes them.
	for _, group := range slices.Backward(groups) {
		for _, r := range group.APIResources {
			if slices.Contains(r.Verbs, "delete") && r.Name != "events" && r.Name != "customresourcedefinitions" {
				kinds = append(kinds, schema.FromAPIVersionAndKind(group.GroupVersion, "").GroupVersion().WithResource(r.Name))
			}
		}
	}
	api := metadata.NewForConfigOrDie(config)
	for len(kinds) > 0 {
		var dirty []schema.GroupVersionResource
		for _, kind := range kinds {
			found, err := wipeKind(ctx, api.Resource(kind))
			if err != nil {
				return fmt.Errorf("wiping %s: %w", kind.Resource, err)
			}
			if found {
				dirty = append(dirty, kind)
			}
		}
		kinds = dirty
	}
	return nil
}

func wipeKind(ctx context.Context, api metadata.Getter) (found bool, err error) {
	list, err := api.List(ctx, metav1.ListOptions{})
	if err != nil {
		return false, err
	}
	var calls errgroup.Group
	calls.SetLimit(16)
	for _, object := range list.Items {
		if slices.ContainsFunc(object.ManagedFields, isAPIServer) {
			continue
		}
		found = true
		calls.Go(func() (err error) {
			api := api.Namespace(object.Namespace)
			if len(object.Finalizers) > 0 {
				_, err = api.Patch(ctx, object.Name, types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`), metav1.PatchOptions{})
			}
			if err == nil {
				err = api.Delete(ctx, object.Name, metav1.DeleteOptions{GracePeriodSeconds: new(int64(0))})
			}
			if apierrors.IsNotFound(err) {
				return nil
			}
			return err
		})
	}
	return found, calls.Wait()
}

func isAPIServer(entry metav1.ManagedFieldsEntry) bool {
	return entry.Manager == "kube-apiserver" || strings.HasPrefix(entry.Manager, "api-priority-and-fairness")
}
