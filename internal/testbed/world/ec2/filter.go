package ec2

import (
	"regexp"
	"strings"
)

var wildcardSyntax = strings.NewReplacer(`\\\*`, `\*`, `\\\?`, `\?`, `\*`, `.*`, `\?`, `.?`)

// Wildcards matches any of the patterns, in which * is any text, ? is one
// character or none, and a backslash makes either literal.
func Wildcards(patterns []string) *regexp.Regexp {
	alternatives := make([]string, len(patterns))
	for i, p := range patterns {
		alternatives[i] = wildcardSyntax.Replace(regexp.QuoteMeta(strings.ToValidUTF8(p, "")))
	}
	return regexp.MustCompile(`(?s)^(?:` + strings.Join(alternatives, "|") + `)$`)
}

// Matches reports whether a filter's pattern, as for [Wildcards], matches a value.
func Matches(pattern, value string) bool {
	switch {
	case pattern == "*":
		return true
	case strings.Contains(pattern, "*"), strings.Contains(pattern, "?"):
		return Wildcards([]string{pattern}).MatchString(value)
	default:
		return pattern == value
	}
}

// HasTags reports whether a resource has each of the wanted tags, whose values are patterns.
func HasTags(have, wanted Tags) bool {
	for key, pattern := range wanted {
		if value, ok := have[key]; !ok || !Matches(pattern, value) {
			return false
		}
	}
	return true
}

var fillWildcards = strings.NewReplacer(`\*`, "*", `\?`, "?", "*", "x", "?", "x")

// Example returns a value that a filter's pattern matches.
func Example(pattern string) string { return fillWildcards.Replace(pattern) }

// ExampleTags returns tags for which [HasTags] holds.
func ExampleTags(wanted Tags) Tags {
	tags := make(Tags, len(wanted))
	for key, pattern := range wanted {
		tags[key] = Example(pattern)
	}
	return tags
}
