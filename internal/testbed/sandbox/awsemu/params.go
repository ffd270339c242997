package awsemu

import (
	"net/url"
	"strconv"
	"strings"

	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
)

// params is a query request as a tree: Filter.1.Name is three levels. A nil
// tree is empty.
type params struct {
	value    string
	children map[string]*params
}

func parseParams(form url.Values) *params {
	root := &params{}
	for key := range form {
		node := root
		for name := range strings.SplitSeq(key, ".") {
			if node.children == nil {
				node.children = map[string]*params{}
			}
			if node.children[name] == nil {
				node.children[name] = &params{}
			}
			node = node.children[name]
		}
		node.value = form.Get(key)
	}
	return root
}

func (p *params) at(path string) *params {
	for name := range strings.SplitSeq(path, ".") {
		if p == nil {
			return nil
		}
		p = p.children[name]
	}
	return p
}

func (p *params) text(path string) string {
	if node := p.at(path); node != nil {
		return node.value
	}
	return ""
}

// number is 0 for what is absent or no number.
func (p *params) number(path string) int {
	n, _ := strconv.Atoi(p.text(path))
	return n
}

func (p *params) list(path string) []*params {
	var items []*params
	for node := p.at(path); ; {
		item := node.at(strconv.Itoa(len(items) + 1))
		if item == nil {
			return items
		}
		items = append(items, item)
	}
}

func (p *params) texts(path string) []string {
	var values []string
	for _, item := range p.list(path) {
		values = append(values, item.value)
	}
	return values
}

func (p *params) tags(path string) ec2.Tags {
	tags := ec2.Tags{}
	for _, tag := range p.list(path) {
		tags[tag.text("Key")] = tag.text("Value")
	}
	return tags
}

// tagSpecifications returns tags by resource type.
func (p *params) tagSpecifications() map[string]ec2.Tags {
	specifications := map[string]ec2.Tags{}
	for _, s := range p.list("TagSpecification") {
		specifications[s.text("ResourceType")] = s.tags("Tag")
	}
	return specifications
}

func (p *params) templateRef() ec2.TemplateRef {
	return ec2.TemplateRef{ID: p.text("LaunchTemplateId"), Name: p.text("LaunchTemplateName")}
}
