package awsemu

import (
	"cmp"
	"encoding/base64"
	"slices"
	"sort"
	"strings"

	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
)

// A listing describes one of EC2's Describe calls over items of type T.
type listing[T any] struct {
	// name is the element that holds the list.
	name   string
	key    func(T) string
	render func(T) string
	// fields and multi give an item's value, or values, for each filter name.
	fields map[string]func(T) string
	multi  map[string]func(T) []string
	tags   func(T) ec2.Tags
	// idParam names the parameter that lists keys, and notFound the error code for a missing one.
	idParam, notFound string
	// maxPage is the largest page, 1,000 unless set. Unless alwaysPages, a request
	// without MaxResults gets everything at once.
	maxPage     int
	alwaysPages bool
	// neverPages marks a call that has no NextToken.
	neverPages bool
}

// serve filters and pages items, which it may reorder unless they are sorted by key.
func (l listing[T]) serve(s *Server, req *request, items []T) (string, error) {
	if byKey := func(a, b T) int { return strings.Compare(l.key(a), l.key(b)) }; !slices.IsSortedFunc(items, byKey) {
		slices.SortFunc(items, byKey)
	}
	matches, err := l.matcher(req)
	if err != nil {
		return "", err
	}
	if ids := req.params.texts(l.idParam); len(ids) > 0 {
		if items, err = l.pick(items, ids); err != nil {
			return "", err
		}
	}
	if l.neverPages {
		_, empty := s.inject(EmptyList, req)
		return set(l.name, slices.DeleteFunc(items, func(item T) bool { return empty || !matches(item) }), l.render), nil
	}
	limit, size := cmp.Or(l.maxPage, 1000), req.params.number("MaxResults")
	if size < 0 || size > limit || size == 0 && req.params.at("MaxResults") != nil {
		return "", ec2.Errorf(ec2.CodeInvalidValue, "Value ( %d ) for parameter maxResults is invalid. Expecting a value from 1 to %d.", size, limit)
	}
	if size == 0 && l.alwaysPages {
		size = limit
	}
	found, next, err := paginate(s, req, pageRequest{req.params.text("NextToken"), size}, items, l.key, matches)
	return set(l.name, found, l.render) + text("nextToken", next), err
}

func (l listing[T]) pick(items []T, ids []string) ([]T, error) {
	var picked []T
	for _, id := range slices.Compact(slices.Sorted(slices.Values(ids))) {
		i, ok := slices.BinarySearchFunc(items, id, func(item T, id string) int { return strings.Compare(l.key(item), id) })
		if !ok {
			return nil, ec2.Errorf(l.notFound, "The ID '%s' does not exist", id)
		}
		picked = append(picked, items[i])
	}
	return picked, nil
}

// matcher compiles a request's filters: an item must match one value of each.
func (l listing[T]) matcher(req *request) (func(T) bool, error) {
	var tests []func(T) bool
	values := 0
	for _, filter := range req.params.list("Filter") {
		name, patterns := filter.text("Name"), filter.texts("Value")
		field := l.field(name)
		if field == nil || len(patterns) == 0 {
			return nil, ec2.Errorf(ec2.CodeInvalidValue, "The filter '%s' is invalid", name)
		}
		values += len(patterns)
		if len(tests) == 50 || values > 200 || slices.ContainsFunc(patterns, func(p string) bool { return len(p) > 255 }) {
			return nil, ec2.Errorf("FilterLimitExceeded", "A call may have 50 filters and 200 filter values of 255 characters.")
		}
		pattern := ec2.Wildcards(patterns)
		tests = append(tests, func(item T) bool { return slices.ContainsFunc(field(item), pattern.MatchString) })
	}
	return func(item T) bool {
		return !slices.ContainsFunc(tests, func(test func(T) bool) bool { return !test(item) })
	}, nil
}

func (l listing[T]) field(name string) func(T) []string {
	if field := l.fields[name]; field != nil {
		return func(item T) []string { return []string{field(item)} }
	}
	key, byValue := strings.CutPrefix(name, "tag:")
	if l.tags == nil || !byValue && name != "tag-key" {
		return l.multi[name]
	}
	return func(item T) []string {
		var values []string
		for k, v := range l.tags(item) {
			if !byValue || k == key {
				values = append(values, either(byValue, v, k))
			}
		}
		return values
	}
}

// A pageRequest has size 0 for no limit.
type pageRequest struct {
	token string
	size  int
}

// paginate returns one page of the items that match, and the next page's token. A
// token holds the last key, so a change between pages skips no lasting item.
func paginate[T any](s *Server, req *request, page pageRequest, sorted []T, key func(T) string, matches func(T) bool) ([]T, string, error) {
	if page.token != "" {
		last, err := base64.URLEncoding.DecodeString(page.token)
		if err != nil {
			return nil, "", ec2.Errorf("InvalidNextToken", "The token %q is not valid.", page.token)
		}
		if _, ok := s.inject(BrokenPage, req); ok {
			return nil, "", errInternal
		}
		sorted = sorted[sort.Search(len(sorted), func(i int) bool { return key(sorted[i]) > string(last) }):]
	} else if _, ok := s.inject(EmptyList, req); ok {
		return nil, "", nil
	}
	var found []T
	more := false
	for _, item := range sorted {
		if !matches(item) {
			continue
		}
		if more = page.size > 0 && len(found) == page.size; more {
			break
		}
		found = append(found, item)
	}
	// A list that fits one page needs a second for that one to break.
	if !more && page.token == "" && len(found) > 1 && s.armed(BrokenPage, req) {
		found, more = found[:len(found)/2], true
	}
	if !more {
		return found, "", nil
	}
	return found, base64.URLEncoding.EncodeToString([]byte(key(found[len(found)-1]))), nil
}

func constant[T any](v string) func(T) string { return func(T) string { return v } }
