package inventory

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"sync"
)

// An encoder writes the stored form as two gzip members, which a reader takes for one stream of JSON.
// The first has the instance types and their prices. They are nearly all of it and seldom change,
// so it is compressed again only when they have.
type encoder struct {
	mu      sync.Mutex
	catalog State
	head    []byte
}

func (e *encoder) encode(region string, k State) ([]byte, error) {
	catalog := State{Types: k.Types, Offerings: k.Offerings, OnDemand: k.OnDemand, Spot: k.Spot}
	k.Types, k.Offerings, k.OnDemand, k.Spot = nil, nil, nil, nil
	head, errHead := e.headOf(region, catalog)
	rest, errRest := json.Marshal(k)
	if err := errors.Join(errHead, errRest); err != nil {
		return nil, err
	}
	// The rest goes on where the head has left the object "known" open.
	separator := ","
	if len(rest) == len("{}") || reflect.ValueOf(catalog).IsZero() {
		separator = ""
	}
	tail, err := compress(slices.Concat([]byte(separator), rest[len("{"):], []byte("}\n")))
	return slices.Concat(head, tail), err
}

func (e *encoder) headOf(region string, catalog State) ([]byte, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.head != nil && sameCatalog(e.catalog, catalog) {
		return e.head, nil
	}
	text, err := json.Marshal(saved{Version: savedVersion, Region: region, Known: catalog})
	if err != nil {
		return nil, err
	}
	head, err := compress(text[:len(text)-len("}}")])
	if err == nil {
		e.catalog, e.head = catalog, head
	}
	return head, err
}

func compress(text []byte) ([]byte, error) {
	var compressed bytes.Buffer
	w := gzip.NewWriter(&compressed)
	_, err := w.Write(text)
	err = errors.Join(err, w.Close())
	return compressed.Bytes(), err
}
