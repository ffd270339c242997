package capture

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/frontend/manifest"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/scenario"
)

// A Request says which files to read.
type Request struct {
	// Paths names files, folders and [manifest.Stdin].
	Paths []string
	Stdin io.Reader
	// Namespace, if set, is that of the objects that name none.
	Namespace string
	// Scenario, if set, gives the subnets, and manifests that come before Paths.
	Scenario *scenario.Scenario
	// Now is the capture's time, unless a saved snapshot gives its own.
	Now time.Time
}

// A completion turns what files hold into a cluster.
type completion struct {
	*Capture
	// recorded objects come from a cluster or a saved snapshot, and are complete as they are.
	recorded    map[manifest.Object]bool
	scenario    *scenario.Scenario
	assumedPool *karpv1.NodePool
}

// Read captures the cluster that files describe. If one is a saved snapshot,
// the others are changes to try on it.
func Read(request Request) (*Capture, error) {
	input, err := manifest.Read(request.Paths, request.Stdin, request.Namespace)
	if err != nil {
		return nil, err
	}
	c := completion{Capture: &Capture{}, scenario: request.Scenario}
	c.Time, c.Settings = request.Now, DefaultSettings()
	if err := c.addScenario(input); err != nil {
		return nil, err
	}
	c.Objects, c.Warnings, c.recorded = input.Objects, input.Warnings, input.Recorded
	if input.Recording != nil {
		if c.Recording, err = readRecording(input.Recording); err != nil {
			return nil, err
		}
	} else {
		c.assumePool()
		c.Inventory.Subnets = c.assumeSubnets()
	}
	c.completeClasses()
	c.completeNodes()
	if input.Recording == nil {
		c.assumeCatalog(c.spotFactors())
	}
	if err := c.completePods(); err != nil {
		return nil, err
	}
	c.completeVolumes()
	c.completeBudgets()
	return c.Capture, nil
}

// AssumeRest completes the capture of a running cluster with what it lacks: a
// pool, the status of classes that no controller has seen, or the region.
func (c *Capture) AssumeRest() {
	rest := completion{Capture: c, recorded: map[manifest.Object]bool{}}
	for _, object := range c.Objects {
		class, ok := object.(*awsv1.EC2NodeClass)
		rest.recorded[object] = !ok || len(class.Status.Conditions) > 0
	}
	rest.assumePool()
	if c.Inventory.Catalog != nil {
		rest.completeClasses()
		return
	}
	c.Inventory.Subnets = rest.assumeSubnets()
	c.Note("the subnets' free addresses were not read, so all are taken to be roomy")
	rest.completeClasses()
	c.assumeCatalog(nil)
}

// written returns the objects of one type that are not recorded.
func written[T manifest.Object](c *completion) []T {
	return slices.DeleteFunc(manifest.All[T](c.Objects), func(object T) bool { return c.recorded[object] })
}

// addScenario adds all that a scenario ever applies, unless the files have their own.
func (c *completion) addScenario(input *manifest.Input) (err error) {
	for _, file := range input.Scenarios {
		if c.scenario != nil {
			return fmt.Errorf("%s: only one scenario can be read at a time", file)
		}
		if c.scenario, err = scenario.LoadFile(file); err != nil {
			return err
		}
	}
	if c.scenario == nil {
		return nil
	}
	if input.Recording != nil {
		return errors.New("a scenario and a saved snapshot each give the subnets; use one of them")
	}
	manifests := slices.Clone(c.scenario.Manifests)
	for _, step := range c.scenario.Timeline {
		manifests = append(manifests, step.Apply...)
	}
	objects, err := c.scenario.Objects(manifests)
	if err != nil {
		return err
	}
	var text bytes.Buffer
	for _, object := range objects {
		line, err := object.MarshalJSON()
		if err != nil {
			return err
		}
		text.Write(line)
	}
	return input.AddDefaults("scenario "+c.scenario.Name, &text)
}

func (c *completion) spotFactors() map[string]float64 {
	if c.scenario == nil {
		return nil
	}
	return c.scenario.SpotPriceFactors
}
