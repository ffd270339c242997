package awsemu

import (
	"encoding/xml"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
)

// element wraps XML that is already escaped.
func element(name string, children ...string) string {
	return "<" + name + ">" + strings.Join(children, "") + "</" + name + ">"
}

// text is an element that holds a string. It is left out if the string is empty.
func text(name, content string) string {
	if content == "" {
		return ""
	}
	return element(name, escape(content))
}

func escape(content string) string {
	var escaped strings.Builder
	_ = xml.EscapeText(&escaped, []byte(content)) // A Builder never fails.
	return escaped.String()
}

func value[T bool | int | int64 | float64](name string, v T) string {
	return element(name, fmt.Sprint(v))
}

const timeLayout = "2006-01-02T15:04:05.000Z"

// timestamp is left out for the zero time.
func timestamp(name string, t time.Time) string {
	return when(!t.IsZero(), element(name, t.UTC().Format(timeLayout)))
}

func when(condition bool, content string) string { return either(condition, content, "") }

func either(condition bool, yes, no string) string {
	if condition {
		return yes
	}
	return no
}

// set is a list in EC2's form.
func set[T any](name string, items []T, render func(T) string) string {
	var list strings.Builder
	for _, item := range items {
		list.WriteString(element("item", render(item)))
	}
	return element(name, list.String())
}

func textSet(name string, items ...string) string { return set(name, items, escape) }

func tagSet(tags ec2.Tags) string {
	return when(len(tags) > 0, set("tagSet", slices.Sorted(maps.Keys(tags)), func(key string) string {
		return text("key", key) + element("value", escape(tags[key]))
	}))
}
