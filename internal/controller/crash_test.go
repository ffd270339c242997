package controller_test

import (
	"bytes"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
)

// kinds tells the controller's writes apart, by request line and then by the
// first mark that the body holds.
var kinds = []struct{ request, mark, name string }{
	{"PATCH ec2nodeclasses", `"finalizers":null`, "release the class"},
	{"PATCH ec2nodeclasses", "", "hold and hash the class"},
	{"PATCH ec2nodeclasses/status", "", "resolve the class"},
	{"PATCH nodepools", "", "hash the pool"},
	{"PATCH nodepools/status", "", "report on the pool"},
	{"PUT configmaps", "dovetail-memory", "save the memory"},
	{"PUT configmaps", "", "save the inventory"},
	{"POST nodeclaims", "", "create a claim"},
	{"PATCH nodeclaims", "launch-request", "store a request"},
	{"PATCH nodeclaims", `"labels"`, "label a claim"},
	{"PATCH nodeclaims", "tagged", "note the tags"},
	{"PATCH nodeclaims", `"finalizers":null`, "release a claim"},
	{"PATCH nodeclaims/status", `"providerID"`, "record an instance"},
	{"PATCH nodeclaims/status", `"nodeName"`, "record a node"},
	{"PATCH nodeclaims/status", `"lastPodEventTime"`, "record a pod event"},
	{"PATCH nodeclaims/status", "InstanceTerminating", "record a termination"},
	{"PATCH nodeclaims/status", "VolumesDetached", "record the end of a drain"},
	{"PATCH nodeclaims/status", "Drained", "record the start of a drain"},
	{"PATCH nodeclaims/status", "DisruptionReason", "record a disruption"},
	{"PATCH nodeclaims/status", "ConsistentStateFound", "record an initialisation"},
	{"DELETE nodeclaims", "", "delete a claim"},
	{"PATCH nodes", "karpenter.sh/registered", "register a node"},
	{"PATCH nodes", "karpenter.sh/initialized", "initialise a node"},
	{"PATCH nodes", "gated-since", "remove an opening taint"},
	{"PATCH nodes", "exclude-from-external", "cordon a node"},
	{"PATCH nodes", "karpenter.sh/disrupted", "taint a node"},
	{"PATCH nodes", `"finalizers":null`, "release a node"},
	{"DELETE nodes", "", "delete a node"},
	{"PATCH pods/status", "", "nominate a pod"},
	{"PATCH pods", `"controller":false`, "release a pod"},
	{"PATCH pods", `"controller":true`, "give a pod back"},
	{"POST pods/eviction", "", evictAPod},
	{"CreateInstanceProfile", "", "create a profile"},
	{"AddRoleToInstanceProfile", "", "give a profile its role"},
	{"CreateLaunchTemplate", "", "create a template"},
	{"CreateFleet", "", "launch an instance"},
	{"CreateTags", "", "tag an instance"},
	{"TerminateInstances", "", "terminate an instance"},
	{"DeleteLaunchTemplate", "", "delete a template"},
	{"RemoveRoleFromInstanceProfile", "", "take a profile's role"},
	{"DeleteInstanceProfile", "", "delete a profile"},
}

const evictAPod = "evict a pod"

// lapsing lists the writes that need not be made again after a crash.
var lapsing = []string{"record a pod event", "record a disruption"}

func kindOf(request string, body []byte) string {
	for _, k := range kinds {
		if k.request == request && bytes.Contains(body, []byte(k.mark)) {
			return k.name
		}
	}
	return ""
}

// A saboteur kills the controller just before the first write of each kind,
// and just after the second, whose answer is lost. Then it starts another.
type saboteur struct {
	*rig
	current *replica
	dead    *atomic.Bool

	mu      sync.Mutex
	crashes map[string]int
}

var errDead = errors.New("the process is dead")

// pass sends a request on, unless the process is dead or dies of it.
func (s *saboteur) pass(dead *atomic.Bool, kind string, send func() (tookEffect bool)) error {
	s.mu.Lock()
	if dead.Load() || kind == "" || s.crashes[kind] == 2 {
		s.mu.Unlock()
		if dead.Load() {
			return errDead
		}
		send()
		return nil
	}
	defer s.mu.Unlock()
	if s.crashes[kind] == 1 && !send() {
		return nil
	}
	s.crashes[kind]++
	dead.Store(true)
	return errDead
}

func readBody(request *http.Request) []byte {
	if request.Body == nil {
		return nil
	}
	body, _ := io.ReadAll(request.Body) // a broken body fails the request further on
	request.Body = io.NopCloser(bytes.NewReader(body))
	return body
}

// requestLine gives, for instance, "PATCH nodeclaims/status".
func requestLine(request *http.Request) string {
	_, rest, _ := strings.Cut(request.URL.Path, "/v1/")
	parts := strings.Split(rest, "/")
	if parts[0] == "namespaces" && len(parts) > 2 {
		parts = parts[2:]
	}
	if len(parts) == 3 {
		return request.Method + " " + parts[0] + "/" + parts[2]
	}
	return request.Method + " " + parts[0]
}

func (s *saboteur) revive() {
	dead := &atomic.Bool{}
	s.dead = dead
	s.current = s.start(s.account(), taps{
		kube: func(next http.RoundTripper) http.RoundTripper {
			return roundTripper(func(request *http.Request) (response *http.Response, err error) {
				request = request.Clone(request.Context())
				died := s.pass(dead, kindOf(requestLine(request), readBody(request)), func() bool {
					response, err = next.RoundTrip(request) //nolint:bodyclose // the caller's to close, or closed below
					return err == nil && (response.StatusCode < http.StatusMultipleChoices || request.Method == http.MethodPut)
				})
				if died == nil {
					return response, err
				}
				if response != nil {
					died = errors.Join(died, response.Body.Close())
				}
				return nil, died
			})
		},
		aws: func(next http.Handler) http.Handler { return s.tapAWS(dead, next) },
	}, "--disable-leader-election", "--batch-idle-duration=100ms")
}

func (s *saboteur) tapAWS(dead *atomic.Bool, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		form, _ := url.ParseQuery(string(readBody(request))) // other protocols have no action here
		action, answer := form.Get("Action"), httptest.NewRecorder()
		if form.Get("DryRun") == "true" {
			action = ""
		}
		died := s.pass(dead, kindOf(action, nil), func() bool {
			if action == "TerminateInstances" {
				s.checkDrained(form)
			}
			next.ServeHTTP(answer, request)
			return answer.Code == http.StatusOK
		})
		if died != nil {
			panic(http.ErrAbortHandler)
		}
		maps.Copy(w.Header(), answer.Header())
		w.WriteHeader(answer.Code)
		_, _ = answer.Body.WriteTo(w)
	})
}

func (s *saboteur) checkDrained(form url.Values) {
	for _, instance := range s.Account.Instances() {
		for _, pod := range s.Cluster.PodsOn(instance.Name) {
			if pod.Namespace == "default" && pod.DeletionTimestamp == nil && strings.Contains(form.Encode(), instance.ID) {
				s.t.Errorf("instance %s was terminated under pod %s", instance.ID, pod.Name)
			}
		}
	}
}

// until keeps a controller running, and checks what must hold whenever one has died.
func (s *saboteur) until(what string, holds func() bool) {
	s.t.Helper()
	s.await(what, func() bool {
		if s.dead.Load() {
			s.current.stop()
			s.checkInstances()
			s.revive()
			return false
		}
		return holds() && s.survived()
	})
}

// survived waits for the answer to a write that may be fatal, since its effect
// shows in the cluster before that, and reports whether the controller still lives.
func (s *saboteur) survived() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return !s.dead.Load()
}

func (s *saboteur) checkInstances() {
	owners := map[string]bool{}
	for _, claim := range s.claims() {
		owners[claim.Name] = true
	}
	bought := map[string]int{}
	for _, instance := range s.Account.History() {
		claim := instance.Tags[awsv1.TagNodeClaim]
		if bought[claim]++; bought[claim] > 1 {
			s.t.Fatalf("claim %s has had two instances", claim)
		}
		if instance.Alive() && !owners[claim] {
			s.t.Fatalf("instance %s has outlived its claim %s", instance.ID, claim)
		}
	}
}

func (s *saboteur) untainted() bool {
	return !slices.ContainsFunc(s.nodes(), func(n corev1.Node) bool { return len(n.Spec.Taints) > 0 })
}

// surge moves the only replica twice. The second time, its Deployment is scaled to zero midway.
func (s *saboteur) surge() {
	s.scale(1)
	s.until("one node is left", func() bool { return len(s.pods()) == 1 && len(s.claims()) == 1 && len(s.nodes()) == 1 })
	serving := func() bool {
		if s.running() == 0 {
			s.t.Fatal("no replica is ready")
		}
		return true
	}
	s.mu.Lock()
	s.crashes[evictAPod] = 0
	s.mu.Unlock()
	first := s.pods()[0].Name
	must(s.t, s.Delete(s.t.Context(), &s.nodes()[0]))
	s.until("the only replica has moved", func() bool {
		pods := s.pods()
		return serving() && len(pods) == 1 && pods[0].Name != first && len(s.claims()) == 1 && len(s.nodes()) == 1 && s.untainted()
	})

	s.patch(&appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "web"}}, `{"spec":{"minReadySeconds":500}}`)
	must(s.t, s.Delete(s.t.Context(), &s.nodes()[0]))
	s.until("the released pod and its successor both run", func() bool { return serving() && s.running() == 2 })
	s.scale(0)
}

func TestDeathBeforeAndAfterEveryKindOfWrite(t *testing.T) {
	s := &saboteur{rig: newRig(t, "two-pods.yaml"), crashes: map[string]int{}}
	s.revive()
	s.until("both pods run on open nodes", func() bool { return s.running() == 2 && s.untainted() })

	deleted := s.nodes()[0]
	must(t, s.Delete(t.Context(), &deleted))
	s.until("the deleted node is replaced", func() bool {
		gone := apierrors.IsNotFound(s.Get(t.Context(), client.ObjectKeyFromObject(&deleted), &corev1.Node{}))
		return gone && s.running() == 2 && len(s.claims()) == 2 && s.untainted()
	})

	s.surge()
	s.until("the pods and the empty nodes are gone", func() bool { return len(s.pods())+len(s.claims())+len(s.nodes())+len(s.Account.Instances()) == 0 })
	if n := len(s.Account.History()); n != 5 {
		t.Errorf("%d instances were launched, want 2 and three replacements", n)
	}

	var class awsv1.EC2NodeClass
	class.Name = "default"
	must(t, s.Delete(t.Context(), &class))
	s.until("the class is gone", func() bool {
		return apierrors.IsNotFound(s.Get(t.Context(), client.ObjectKeyFromObject(&class), &class))
	})
	s.current.stop()
	for _, profile := range s.Account.Profiles() {
		if profile.Tags[awsv1.TagNodeClass] != "" {
			t.Errorf("instance profile %s is left", profile.Name)
		}
	}
	if left := s.Account.Templates(); len(left) > 0 {
		t.Errorf("%d launch templates are left", len(left))
	}
	for _, k := range kinds {
		if n := s.crashes[k.name]; n == 0 || n == 1 && !slices.Contains(lapsing, k.name) {
			t.Errorf("%s: the controller died %d times, want once before and once after", k.name, n)
		}
	}
}
