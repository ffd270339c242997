package awsemu

import (
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
)

// A protocol is a wire format, and the names that it gives to common errors.
type protocol struct {
	contentType                 string
	denied, throttled, internal errorCode
}

type errorCode struct {
	code   string
	status int
}

var (
	ec2Query = &protocol{"text/xml;charset=UTF-8", errorCode{codeDenied, 403}, errorCode{errThrottled.Code, 503}, errorCode{errInternal.Code, 500}}
	awsQuery = &protocol{"text/xml", errorCode{"AccessDenied", 403}, errorCode{"Throttling", 400}, errorCode{"ServiceFailure", 500}}
	json10   = &protocol{"application/x-amz-json-1.0", errorCode{"AccessDenied", 403}, errorCode{"RequestThrottled", 400}, errorCode{"InternalFailure", 500}}
	json11   = &protocol{"application/x-amz-json-1.1", errorCode{"AccessDeniedException", 400}, errorCode{"ThrottlingException", 400}, errorCode{"InternalFailure", 500}}
	restJSON = &protocol{"application/json", errorCode{"AccessDeniedException", 403}, errorCode{"ThrottlingException", 429}, errorCode{"ServerException", 500}}
	// savingsPlansJSON is restJSON with that service's name for an internal error.
	savingsPlansJSON = &protocol{restJSON.contentType, restJSON.denied, restJSON.throttled, errorCode{"InternalServerException", 500}}
)

// Inside the server these errors have EC2's codes, whatever the service.
const codeDenied = "UnauthorizedOperation"

var (
	errThrottled = ec2.Errorf(ec2.CodeThrottled, "Request limit exceeded.")
	errInternal  = ec2.Errorf(ec2.CodeInternal, "An internal error has occurred")
)

var statuses = map[string]int{
	"DryRunOperation": 412, "AuthFailure": 401, "ResourceNotFoundException": 404, "NoSuchEntity": 404,
	"EntityAlreadyExists": 409, "DeleteConflict": 409, "LimitExceeded": 409, ec2.CodeNoCapacity: 500,
}

const (
	maxBody   = 1 << 20
	requestID = "00000000-0000-4000-8000-000000000000"
)

// A request is a call being served.
type request struct {
	Call
	protocol     *protocol
	host, region string
	done         <-chan struct{}

	// A query protocol fills form and params, a JSON one body, a REST one resource.
	form     url.Values
	params   *params
	body     []byte
	resource string
}

// readRequest returns a request that can carry a reply, even with an error.
func readRequest(w http.ResponseWriter, r *http.Request) (*request, error) {
	req := &request{protocol: ec2Query, host: r.Host}
	// The credential reads KEY/DATE/REGION/SERVICE/aws4_request.
	scope := strings.Split(r.Header.Get("Authorization"), "/")
	if len(scope) < 5 {
		return req, ec2.Errorf("AuthFailure", "The request is not signed.")
	}
	req.region = scope[2]
	var err error
	if req.body, err = io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody)); err != nil {
		return req, ec2.Errorf("InvalidInput", "Reading the request: %v.", err)
	}
	target, name, isJSON := strings.Cut(r.Header.Get("X-Amz-Target"), ".")
	cluster, isEKS := strings.CutPrefix(r.URL.Path, "/clusters/")
	managed, isShift := strings.CutPrefix(r.URL.Path, "/managedresources/")
	switch {
	case target == "AmazonSQS":
		req.protocol, req.Action = json10, "sqs:"+name
	case isJSON:
		service := map[string]string{"AmazonSSM": "ssm", "AWSPriceListService": "pricing"}[target]
		req.protocol, req.Action = json11, cmp.Or(service, scope[3])+":"+name
	case isEKS && r.Method == http.MethodGet:
		req.protocol, req.Action, req.resource = restJSON, "eks:DescribeCluster", cluster
	case isShift && r.Method == http.MethodGet:
		req.protocol, req.Action, req.resource = restJSON, "arc-zonal-shift:GetManagedResource", managed
	case scope[3] == "savingsplans" && r.Method == http.MethodPost:
		req.protocol, req.Action = savingsPlansJSON, "savingsplans:"+strings.TrimPrefix(r.URL.Path, "/")
	case r.URL.Path != "/":
		req.protocol, req.Action = restJSON, scope[3]+":"+r.Method+r.URL.Path
	default:
		return req, req.readForm(scope[3])
	}
	return req, nil
}

func (req *request) readForm(service string) error {
	if service != "ec2" {
		req.protocol = awsQuery
	}
	var err error
	if req.form, err = url.ParseQuery(string(req.body)); err != nil {
		return ec2.Errorf("MalformedQueryString", "%v", err)
	}
	req.params = parseParams(req.form)
	req.Action, req.DryRun = service+":"+req.form.Get("Action"), req.form.Get("DryRun") == "true"
	return nil
}

func (req *request) writeReply(w http.ResponseWriter, body string) {
	name := req.form.Get("Action")
	switch req.protocol {
	case ec2Query:
		body = "<" + name + `Response xmlns="http://ec2.amazonaws.com/doc/2016-11-15/">` + text("requestId", requestID) + body + "</" + name + "Response>"
	case awsQuery:
		body = element(name+"Response", element(name+"Result", body), element("ResponseMetadata", text("RequestId", requestID)))
	}
	req.write(w, http.StatusOK, body)
}

func (req *request) name(e *ec2.Error) errorCode {
	switch e.Code {
	case codeDenied:
		return req.protocol.denied
	case errThrottled.Code:
		return req.protocol.throttled
	case errInternal.Code:
		return req.protocol.internal
	}
	return errorCode{e.Code, cmp.Or(statuses[e.Code], http.StatusBadRequest)}
}

func (req *request) wireCode(e *ec2.Error) string { return req.name(e).code }

func (req *request) writeError(w http.ResponseWriter, e *ec2.Error) {
	name := req.name(e)
	detail := element("Error", text("Code", name.code), text("Message", e.Message))
	var body string
	switch req.protocol {
	case ec2Query:
		body = element("Response", element("Errors", detail), text("RequestID", requestID))
	case awsQuery:
		body = element("ErrorResponse", detail, text("RequestId", requestID))
	default:
		w.Header().Set("X-Amzn-ErrorType", name.code)
		body, _ = marshal(map[string]string{"__type": name.code, "message": e.Message}) // Strings always encode.
	}
	req.write(w, name.status, body)
}

func (req *request) write(w http.ResponseWriter, status int, body string) {
	w.Header().Set("Content-Type", req.protocol.contentType)
	w.Header().Set("X-Amzn-RequestId", requestID)
	w.WriteHeader(status)
	_, _ = io.WriteString(w, body) //nolint:gosec // It is escaped XML or JSON; a client that has gone needs no reply.
}

// object is a JSON object in a reply.
type object = map[string]any

func marshal[T any](value T) (string, error) {
	body, err := json.Marshal(value)
	return string(body), err
}

func decode[T any](req *request) (T, error) {
	var input T
	err := json.Unmarshal(req.body, &input)
	return input, err
}
