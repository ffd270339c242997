package model

import "time"

// A Reclaim records that EC2 has lately taken back spot instances of one type in one zone, or
// has warned that it may.
type Reclaim struct {
	InstanceType string `json:"instanceType"`
	Zone         string `json:"zone"`
	// Until is when launches stop avoiding that spot pool.
	Until time.Time `json:"until"`
}
