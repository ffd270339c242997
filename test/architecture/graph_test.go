package architecture

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A graph lists the packages that each package imports. This module's packages
// are named by their folders, and all others by their import paths.
type graph struct {
	own     []string
	imports map[string][]string
}

// Each of folders stands for a package and all those below it.
type folders []string

// index returns the position of the first folder that has the package, or -1.
func (f folders) index(pkg string) int {
	return slices.IndexFunc(f, func(folder string) bool { return pkg == folder || strings.HasPrefix(pkg, folder+"/") })
}

func (f folders) contain(pkg string) bool { return f.index(pkg) >= 0 }

// A rule forbids some packages to import some others.
type rule struct {
	name             string
	from, fromExcept folders
	to, toExcept     folders
	// indirectly forbids an import through other packages too.
	indirectly bool
	why        string
}

// violations returns a message for each import that breaks a rule or the order of the layers.
func (g graph) violations() []string {
	var messages []string
	for _, pkg := range g.own {
		messages = append(messages, g.layerViolations(pkg)...)
		for _, r := range rules {
			if r.from.contain(pkg) && !r.fromExcept.contain(pkg) {
				messages = append(messages, g.ruleViolations(pkg, r)...)
			}
		}
	}
	return messages
}

func (g graph) layerViolations(pkg string) (messages []string) {
	layer := layers.index(pkg)
	if layer < 0 {
		return []string{fmt.Sprintf("every package is in a layer: %s is in none: move it into one of %s", pkg, strings.Join(layers, ", "))}
	}
	for _, imported := range g.imports[pkg] {
		if other := layers.index(imported); other > layer && slices.Contains(g.own, imported) {
			messages = append(messages, fmt.Sprintf("imports point to earlier layers: %s -> %s: %s is built on %s, and not the reverse", pkg, imported, layers[other], layers[layer]))
		}
	}
	return messages
}

// ruleViolations searches breadth first, so that each message shows a shortest chain of imports.
func (g graph) ruleViolations(pkg string, r rule) (messages []string) {
	chains := map[string]string{pkg: pkg}
	for queue := []string{pkg}; len(queue) > 0; queue = queue[1:] {
		for _, imported := range g.imports[queue[0]] {
			if chains[imported] != "" {
				continue
			}
			chains[imported] = chains[queue[0]] + " -> " + imported
			if r.to.contain(imported) && !r.toExcept.contain(imported) {
				messages = append(messages, fmt.Sprintf("%s: %s: %s", r.name, chains[imported], r.why))
			} else if r.indirectly {
				queue = append(queue, imported)
			}
		}
	}
	return messages
}

// has reports whether any package is in the folder.
func (g graph) has(folder string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(g.imports)), folders{folder}.contain)
}
