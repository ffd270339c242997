package commitment

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// An entry is what the file states of one commitment. What it leaves out is zero, or nil
// where zero could be stated.
type entry struct {
	name, id string
	isPlan   bool
	// dollars is a plan's commitment, or the price of each Reserved Instance.
	dollars *float64
	ends    time.Time

	planType model.CommitmentKind
	family   string
	discount *float64

	instanceType, zone string
	count              *float64
}

// planTypes maps AWS's names for the types of plan.
var planTypes = map[model.CommitmentKind]string{model.ComputeSavingsPlan: "Compute", model.InstanceSavingsPlan: "EC2Instance"}

func (e *entry) parse(node *yaml.Node) error {
	names := []string{"id", "instanceType", "count", "zone", "dollarsPerHour", "ends"}
	if e.isPlan {
		names = []string{"id", "type", "family", "dollarsPerHour", "discount", "ends"}
	}
	fields, err := fieldsOf(node, names...)
	if err != nil {
		return err
	}
	for _, name := range names {
		value := fields[name]
		if value == nil {
			continue
		}
		if value.Kind != yaml.ScalarNode {
			return fmt.Errorf("%s: want a single value", name)
		}
		if err := e.set(name, strings.TrimSpace(value.Value)); err != nil {
			return fmt.Errorf("%s is %s: %w", name, quote(value.Value), err)
		}
	}
	if e.planType == model.ComputeSavingsPlan && e.family != "" {
		return errors.New("a Compute plan covers every family: remove family, or make the type EC2Instance")
	}
	if missing := e.missing(); e.id == "" && len(missing) > 0 {
		return fmt.Errorf("give %s, or else an id", strings.Join(missing, " and "))
	}
	return nil
}

func (e *entry) set(field, text string) (err error) {
	var number float64
	switch field {
	case "id":
		e.id, err = parseName(text)
	case "instanceType":
		e.instanceType, err = parseName(text)
	case "family":
		e.family, err = parseName(text)
	case "zone":
		e.zone, err = parseName(text)
	case "type":
		e.planType, err = parsePlanType(text)
	case "ends":
		e.ends, err = parseTime(text)
	case "dollarsPerHour":
		number, err = parseAmount(text)
		e.dollars = &number
	case "count":
		number, err = parseCount(text)
		e.count = &number
	case "discount":
		number, err = parseDiscount(text)
		e.discount = &number
	}
	return err
}

// missing lists the fields without which the entry cannot be used unless AWS describes it.
func (e *entry) missing() []string {
	var names []string
	need := func(name string, lacking bool) {
		if lacking {
			names = append(names, name)
		}
	}
	need("type", e.isPlan && e.planType == "")
	need("family", e.planType == model.InstanceSavingsPlan && e.family == "")
	need("instanceType", !e.isPlan && e.instanceType == "")
	need("count", !e.isPlan && e.count == nil)
	need("dollarsPerHour", e.dollars == nil)
	need("discount", e.isPlan && e.discount == nil)
	return names
}
