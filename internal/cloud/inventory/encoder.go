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

// A packer writes the stored form as two gzip members, which a reader takes for one stream of JSON.
// The first has the instance types and their prices. They are nearly all of it and seldom change,
// so it is packed again only when they have.
type packer struct {
	mu      sync.Mutex
	catalog State
	head    []byte
}

func (p *packer) pack(region string, k State) ([]byte, error) {
	catalog := State{Types: k.Types, Offerings: k.Offerings, OnDemand: k.OnDemand, Spot: k.Spot}
	k.Types, k.Offerings, k.OnDemand, k.Spot = nil, nil, nil, nil
	head, errHead := p.headOf(region, catalog)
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

func (p *packer) headOf(region string, catalog State) ([]byte, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.head != nil && sameCatalog(p.catalog, catalog) {
		return p.head, nil
	}
	text, err := json.Marshal(saved{Version: savedVersion, Region: region, Known: catalog})
	if err != nil {
		return nil, err
	}
	head, err := compress(text[:len(text)-len("}}")])
	if err == nil {
		p.catalog, p.head = catalog, head
	}
	return head, err
}

func compress(text []byte) ([]byte, error) {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err := w.Write(text)
	err = errors.Join(err, w.Close())
	return packed.Bytes(), err
}
