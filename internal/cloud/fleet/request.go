// Package fleet holds a CreateFleet call as a plain value, its stored form, and
// the rules that turn EC2's errors into cool-downs and into a class's readiness.
// It does no I/O.
package fleet

import (
	"bytes"
	"compress/zlib"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// A Request holds every parameter of a call for one instance. EC2 compares the
// parameters of a replay with the first call's, so a change in how a Request
// becomes a call needs a new version of the stored form.
type Request struct {
	Token        string `json:"token"`
	Claim        string `json:"claim"`
	Class        string `json:"class"`
	CapacityType string `json:"capacityType"`
	// ClassVersion is the class's [ClassVersion], and NamedProfile reports that it
	// names an instance profile of the user's. Neither is sent.
	ClassVersion string `json:"classVersion,omitempty"`
	NamedProfile bool   `json:"namedProfile,omitempty"`
	// ReservationKind is set for the kinds of reservation that are bought in their own way.
	ReservationKind ReservationKind   `json:"market,omitempty"`
	Context         string            `json:"context,omitempty"`
	Tags            map[string]string `json:"tags"`
	// Confined reports a placement group or dedicated tenancy, under which a
	// shortage says nothing about other classes.
	Confined bool `json:"confined,omitempty"`
	// Prioritized has spot follow the order of Options, since EC2 does not know their prices.
	Prioritized bool `json:"prioritized,omitempty"`
	// Options is in order of preference.
	Options []Option `json:"options"`
}

// A ReservationKind is a kind of capacity reservation that CreateFleet treats specially.
type ReservationKind string

// The kinds of reservation other than the ordinary one.
const (
	CapacityBlock ReservationKind = "capacity-block"
	Interruptible ReservationKind = "interruptible"
)

// An Option is one type in one zone.
type Option struct {
	Type        string `json:"t"`
	VCPUs       int64  `json:"c"`
	Zone        string `json:"z"`
	Subnet      string `json:"s"`
	Template    string `json:"l"`
	Image       string `json:"i"`
	Reservation string `json:"r,omitempty"`
	// Partition is the placement group's, counting from 1.
	Partition int `json:"p,omitempty"`
}

const (
	formPrefix = "v1:"
	// maxDecoded is far above any real request. It bounds what an edited annotation can cost.
	maxDecoded = 1 << 20
)

// compressors are reused, since each holds tables far larger than a request.
var compressors = sync.Pool{New: func() any { return zlib.NewWriter(nil) }}

// Encode returns the stored form: a version, then compressed JSON in base64.
func (r Request) Encode() (cloud.Request, error) {
	var packed bytes.Buffer
	w := compressors.Get().(*zlib.Writer)
	defer compressors.Put(w)
	w.Reset(&packed)
	if err := errors.Join(json.NewEncoder(w).Encode(r), w.Close()); err != nil {
		return "", err
	}
	return cloud.Request(formPrefix + base64.StdEncoding.EncodeToString(packed.Bytes())), nil
}

// Decode reads the stored form.
func Decode(stored cloud.Request) (Request, error) {
	text, ok := strings.CutPrefix(string(stored), formPrefix)
	if !ok {
		return Request{}, errors.New("the stored launch request is of a version that this release cannot read")
	}
	r, err := unpack(text)
	if err != nil {
		return Request{}, fmt.Errorf("the stored launch request is damaged: %w", err)
	}
	return r, nil
}

func unpack(text string) (Request, error) {
	var r Request
	z, err := zlib.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(text)))
	if err != nil {
		return r, err
	}
	data, err := io.ReadAll(io.LimitReader(z, maxDecoded))
	if err != nil {
		return r, err
	}
	if err := json.Unmarshal(data, &r); err != nil {
		return r, err
	}
	if r.Token == "" || len(r.Options) == 0 {
		return r, errors.New("it lacks a token or an instance type")
	}
	return r, nil
}

// Matching returns the options that agree with each non-empty argument.
func (r Request) Matching(instanceType, zone, subnet string) []Option {
	var matches []Option
	for _, o := range r.Options {
		if (instanceType == "" || o.Type == instanceType) && (zone == "" || o.Zone == zone) && (subnet == "" || o.Subnet == subnet) {
			matches = append(matches, o)
		}
	}
	return matches
}

// Strategy returns the allocation strategy, or "" for the kinds of reservation that take none.
func (r Request) Strategy() string {
	switch {
	case r.CapacityType == model.Spot && r.Prioritized:
		return "capacity-optimized-prioritized"
	case r.CapacityType == model.Spot:
		return "price-capacity-optimized"
	case r.ReservationKind != "":
		return ""
	default:
		// The plan's order holds more than price, such as the zone that evens out the pool.
		return "prioritized"
	}
}
