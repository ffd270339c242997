// Package awsemu serves an [ec2.Account] over HTTP in AWS's wire formats, so that
// an unmodified controller can run against it with AWS_ENDPOINT_URL. One handler
// answers for EC2, IAM, STS, SSM, Pricing, SQS, EKS, Savings Plans and zonal shift.
//
// A call is checked against Karpenter's standard IAM policy, then throttled, then
// exposed to the faults that are switched on, and only then served. Lists page,
// filter and lag. Signatures are not verified: any keys will do.
//
// It is written from AWS's documentation and the SDK's decoders. None of it was
// compared with a real account.
package awsemu

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/profile"
)

// Options configure a server. Only Cluster.Name is required.
type Options struct {
	Cluster Cluster
	// Queue names the interruption queue. It defaults to the cluster's name.
	Queue  string
	Policy Policy
	// Lag is the most by which a read of instances is out of date; each read is
	// between half and all of it behind. TemplateLag is how long a new launch
	// template stays unknown.
	Lag, TemplateLag time.Duration
	// NoThrottling lifts EC2's request rate limits.
	NoThrottling bool
	// Seed drives the lag and random faults.
	Seed uint64
}

// A Cluster is what eks:DescribeCluster tells.
type Cluster struct {
	Name, Endpoint string
	// CA is the certificate in PEM.
	CA []byte
	// Version defaults to 1.34, and ServiceCIDR to 10.100.0.0/16.
	Version, ServiceCIDR string
	// Scoring is nil for a cluster whose scheduler was never configured.
	Scoring *profile.ScoringStrategy
}

// A Call is the record of one request.
type Call struct {
	Time time.Time
	// Action has IAM's form, such as "ec2:CreateFleet".
	Action string
	DryRun bool
	// Params holds the parameters of a mutating EC2 or IAM call.
	Params url.Values
	// Code and Message are those of the error, if there was one.
	Code, Message string
}

// logSize bounds each log, so that a long run's memory stays flat.
const logSize = 4096

// A Server is an [http.Handler]. It starts no goroutine, and its methods are safe
// for concurrent use.
type Server struct {
	account   *ec2.Account
	opts      Options
	types     func() []typeEntry
	offerings func() []offering
	products  func() []product

	mu          sync.Mutex
	rand        *rand.Rand
	policy      Policy
	extraLag    time.Duration
	buckets     map[string]*rate.Limiter
	faults      []*Fault
	injected    map[FaultKind]int
	hooks       Hooks
	shifts      map[string]time.Time
	counts      map[string]int
	log, denied []Call
}

// New returns a server for an account.
func New(account *ec2.Account, opts Options) *Server {
	opts.Queue = cmp.Or(opts.Queue, opts.Cluster.Name)
	opts.Cluster.Version = cmp.Or(opts.Cluster.Version, "1.34")
	opts.Cluster.ServiceCIDR = cmp.Or(opts.Cluster.ServiceCIDR, "10.100.0.0/16")
	s := &Server{
		account: account, opts: opts, policy: opts.Policy,
		rand:    rand.New(rand.NewPCG(opts.Seed, 1)), //nolint:gosec // Runs must be repeatable.
		buckets: map[string]*rate.Limiter{}, injected: map[FaultKind]int{},
		shifts: map[string]time.Time{}, counts: map[string]int{},
	}
	s.types, s.offerings, s.products = sync.OnceValue(s.listTypes), sync.OnceValue(s.listOfferings), sync.OnceValue(s.listProducts)
	return s
}

// Counts returns the number of requests by action, refused ones included.
func (s *Server) Counts() map[string]int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.counts)
}

// Calls returns the latest few thousand calls, oldest first.
func (s *Server) Calls() []Call {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.log)
}

// Denied returns the latest few thousand calls that the policy refused.
func (s *Server) Denied() []Call {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.denied)
}

// An operation is one API action.
type operation struct {
	// serve returns the body of the reply, less the protocol's envelope.
	serve func(*Server, *request) (string, error)
	// condition, if set, applies the standard policy's conditions.
	condition func(*Server, *request) error
	// validate, if set, makes the checks that even a dry run makes.
	validate func(*Server, *request) error
	mutates  bool
	// extra marks an action that the standard policy does not grant.
	extra bool
}

// errDropped ends a call with no reply at all.
var errDropped = ec2.Errorf("ConnectionDropped", "The connection was closed without a reply.")

// ServeHTTP answers one AWS request.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	req, err := readRequest(w, r)
	req.Time = s.account.Now()
	var body string
	if err == nil {
		body, err = s.handle(r.Context(), req)
	}
	failure, refused := errors.AsType[*ec2.Error](err)
	if err != nil && !refused {
		failure = ec2.Errorf("ValidationException", "%v", err)
	}
	s.record(req, failure)
	switch {
	case errors.Is(err, errDropped):
		panic(http.ErrAbortHandler)
	case err != nil:
		req.writeError(w, failure)
	default:
		req.writeReply(w, body)
	}
}

func (s *Server) handle(ctx context.Context, req *request) (string, error) {
	op := operations[req.Action]
	if op.mutates {
		req.Params = req.form
	}
	if err := s.admit(req, op); err != nil {
		return "", err
	}
	if req.DryRun {
		return "", ec2.Errorf("DryRunOperation", "Request would have succeeded, but DryRun flag is set.")
	}
	hooks := s.currentHooks()
	if op.mutates && hooks.Before != nil && hooks.Before(req.Call) == Drop {
		return "", errDropped
	}
	req.done = ctx.Done()
	body, err := op.serve(s, req)
	if op.mutates && hooks.After != nil && hooks.After(req.outcome(err)) == Drop {
		return "", errDropped
	}
	if _, ok := s.inject(InProgress, req); ok {
		return "", ec2.Errorf("IdempotentCallInProgress", "A call with this client token is in progress.")
	}
	if fault, ok := s.inject(Timeout, req); ok {
		fault.hang(ctx)
		return "", errDropped
	}
	return body, err
}

// admit makes every check that comes before a call has an effect.
func (s *Server) admit(req *request, op operation) error {
	if err := s.authorize(req, op); err != nil {
		return err
	}
	if op.serve == nil {
		return ec2.Errorf("InvalidAction", "The emulator does not implement %s.", req.Action)
	}
	if _, ok := s.inject(Throttle, req); ok || !s.takeTokens(req, op) {
		return errThrottled
	}
	if _, ok := s.inject(ServerError, req); ok {
		return errInternal
	}
	if op.validate != nil {
		return op.validate(s, req)
	}
	return nil
}

func (req *request) outcome(err error) Call {
	call := req.Call
	if failure, ok := errors.AsType[*ec2.Error](err); ok && failure != nil {
		call.Code, call.Message = req.wireCode(failure), failure.Message
	}
	return call
}

func (s *Server) record(req *request, failure *ec2.Error) {
	call := req.outcome(failure)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.counts[call.Action]++
	s.log = append(s.log[max(0, len(s.log)+1-logSize):], call)
	if failure != nil && failure.Code == codeDenied {
		s.denied = append(s.denied[max(0, len(s.denied)+1-logSize):], call)
	}
}

// readTime returns the moment that a read of instances reflects.
func (s *Server) readTime() time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.account.Now().Add(-time.Duration(float64(s.opts.Lag+s.extraLag) * (1 + s.rand.Float64()) / 2))
}

func (s *Server) arn(service, resource string) string {
	region := s.account.Region()
	if service == "iam" || service == "sts" || service == "savingsplans" {
		region = ""
	}
	return "arn:aws:" + service + ":" + region + ":" + ec2.AccountID + ":" + resource
}
