// Package apiserver serves a simulated cluster to the real reconcilers.
//
// It adds what a client sees of an API server: objects are copies with resource
// versions, a write from an old copy is a conflict, finalizers hold a deletion up,
// times are stored to the second, and a cache shows each change after a lag.
// Nothing here is safe for concurrent use.
package apiserver

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sim/eventqueue"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sim/kube"
)

var errClosed = errors.New("the connection is closed")

// A Server outlives the processes that connect to it.
type Server struct {
	clock    *eventqueue.Queue
	cluster  *kube.Cluster
	revision uint64
	caches   []*Cache
	// downUntil is when it answers again after a restart.
	downUntil time.Time
}

// New returns the server of a cluster that is still empty.
func New(clock *eventqueue.Queue, cluster *kube.Cluster) *Server {
	s := &Server{clock: clock, cluster: cluster}
	cluster.Watch(func(object kube.Object, gone bool) {
		s.revision++
		object.SetResourceVersion(strconv.FormatUint(s.revision, 10))
		for _, cache := range s.caches {
			cache.send(object, gone)
		}
	})
	return s
}

// Restart fails all calls, and holds back all news, for a while.
func (s *Server) Restart(takes time.Duration) { s.downUntil = s.clock.Now().Add(takes) }

// A Client is one process's connection. It is a [client.Reader] that reads from
// the server itself, and a state.Writer.
type Client struct {
	server *Server
	closed bool
}

// Connect returns a new client.
func (s *Server) Connect() *Client { return &Client{server: s} }

// Close fails all later calls, and stops the client's cache.
func (c *Client) Close() {
	c.closed = true
	c.server.caches = slices.DeleteFunc(c.server.caches, func(cache *Cache) bool { return cache.client == c })
}

// reach returns why a call gets no answer, or nil.
func (c *Client) reach() error {
	switch {
	case c.closed:
		return errClosed
	case c.server.clock.Now().Before(c.server.downUntil):
		return apierrors.NewServiceUnavailable("the API server is starting")
	}
	return nil
}

// find returns the cluster's own object of the same kind and name.
func (c *Client) find(like client.Object, key client.ObjectKey) (kube.Object, error) {
	if err := c.reach(); err != nil {
		return nil, err
	}
	stored := kube.Get[kube.Object](c.server.cluster, Kind(like), key.Namespace, key.Name)
	if stored == nil {
		return nil, apierrors.NewNotFound(resourceOf(like), key.Name)
	}
	return stored, nil
}

// Kind returns the kind of an object, or of a list's items, from its Go type.
func Kind(object runtime.Object) string {
	if untyped, ok := object.(*unstructured.Unstructured); ok {
		return untyped.GetKind()
	}
	return strings.TrimSuffix(reflect.TypeOf(object).Elem().Name(), "List")
}

// resourceOf names a kind in errors.
func resourceOf(object runtime.Object) schema.GroupResource {
	return schema.GroupResource{Resource: Kind(object)}
}

// overwrite makes into, which has the same type, a shallow copy of from.
func overwrite(into, from runtime.Object) {
	reflect.ValueOf(into).Elem().Set(reflect.ValueOf(from).Elem())
}

// notModelled words a panic. An error would only be retried, and the run would go on with a wrong result.
func notModelled(format string, args ...any) string {
	return "the simulated API server does not model " + fmt.Sprintf(format, args...)
}
