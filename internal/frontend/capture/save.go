package capture

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/frontend/manifest"
)

// Save writes the capture as a list of objects with a header, one object to a
// line. It keeps only what decisions rest on: see [scrubber].
func (c *Capture) Save(w io.Writer) error {
	out := bufio.NewWriter(w)
	encoder := json.NewEncoder(out)
	fmt.Fprintf(out, `{"apiVersion":%q,"kind":%q,"recording":`+"\n", manifest.SnapshotKind.GroupVersion(), manifest.SnapshotKind.Kind)
	err := encoder.Encode(c.scrubbed())
	fmt.Fprintln(out, `,"items":[`)
	separator, scrubber := "", newScrubber(c.Objects)
	write := func(object manifest.Object) {
		if object = scrubber.scrub(object); object != nil && err == nil {
			fmt.Fprint(out, separator)
			separator, err = ",", encoder.Encode(object)
		}
	}
	for _, object := range c.Objects {
		if c.Needs(object) {
			write(object)
		}
	}
	for _, replicas := range c.Replicas {
		pod := *replicas.Pod
		for _, pod.Name = range replicas.Names {
			write(&pod)
		}
	}
	fmt.Fprintln(out, "]}")
	return errors.Join(err, out.Flush())
}

// scrubbed leaves out the endpoint and CA of the cluster, and the instances' tags.
func (r Recording) scrubbed() Recording {
	inventory := &r.Inventory
	inventory.Cluster = cloud.Cluster{Name: inventory.Cluster.Name, Version: inventory.Cluster.Version}
	inventory.Instances = slices.Clone(inventory.Instances)
	for i := range inventory.Instances {
		inventory.Instances[i].Tags, inventory.Instances[i].ClientToken = nil, ""
	}
	return r
}

func readRecording(text []byte) (Recording, error) {
	var r Recording
	if err := json.Unmarshal(text, &r); err != nil {
		return r, fmt.Errorf("the snapshot's recording: %w", err)
	}
	if r.Inventory.Catalog == nil || r.Time.IsZero() {
		return r, errors.New("the snapshot's recording lacks its time or its catalogue")
	}
	return r, nil
}
