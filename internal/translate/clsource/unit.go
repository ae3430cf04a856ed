package clsource

import (
	"slices"
	"strings"
)

// item is a declaration or a definition outside any function, or else a pragma or
// the start or the end of a namespace.
type item struct {
	tokens
	// name, params and body are the indices of a function's name and of its two
	// opening brackets. name is -1 if it is no function, and body if it has none.
	name, params, body int
	namespace          string // with "::" after each part
}

func (it item) isFunction() bool { return it.name >= 0 }

func (it item) function() string { return it.tokens[it.name].text }

func (it item) head() tokens { return it.tokens[:it.params] }

// items splits a source into its top-level declarations. It checks no syntax: the device's compiler does.
func items(ts tokens) (list []item) {
	var namespaces []string
	for len(ts) > 0 {
		it := item{name: -1, body: -1, namespace: strings.Join(namespaces, "")}
		end := 1
		switch open := slices.IndexFunc(ts[:min(3, len(ts))], func(t token) bool { return t.text == "{" }); {
		case ts[0].kind == verbatim:
		case ts.is(0, "}"):
			namespaces = namespaces[:max(0, len(namespaces)-1)]
		case open == 2 && ts.is(0, "namespace"):
			namespaces, end = append(namespaces, ts[1].text+"::"), open+1
		case open == 1 && ts.is(0, "namespace"), open == 2 && ts.is(0, "extern"):
			namespaces, end = append(namespaces, ""), open+1
		default:
			end = it.delimit(ts)
		}
		it.tokens, ts = ts[:end:end], ts[end:]
		list = append(list, it)
	}
	return list
}

// delimit returns the length of the item with which some tokens begin.
func (it *item) delimit(ts tokens) int {
	other := ts.is(0, "typedef", "using", "static_assert", "_Static_assert")
	for i := len(templateHead(ts)); i < len(ts); i = ts.next(i) {
		switch {
		case ts.is(i, ";"):
			return i + 1
		case ts.is(i, "{") && it.isFunction():
			it.body = i
			return ts.next(i)
		case other || it.isFunction():
		case ts.is(i, "=", "{") && !ts.is(i-1, "operator"):
			other = true
		case ts.is(i, "(") && i > 0 && !ts.is(i-1, attributes...) && !ts.is(i+1, "*"):
			it.name, it.params = i-1, i
		}
	}
	return len(ts)
}

// templateHead returns the leading "template <…>", if there is one.
func templateHead(ts tokens) tokens {
	if !ts.is(0, "template") || !ts.is(1, "<") {
		return nil
	}
	return ts[:slices.IndexFunc(ts, func(t token) bool { return t.text == ">" })+1]
}

// reachable returns the names of the functions that some code may come to call.
func reachable(all []item, code tokens) map[string]bool {
	bodies := map[string]tokens{}
	for _, it := range all {
		if it.body >= 0 {
			bodies[it.function()] = append(bodies[it.function()], it.tokens[it.body:]...)
		}
	}
	found := map[string]bool{}
	var visit func(tokens)
	visit = func(ts tokens) {
		for _, t := range ts {
			if body, ok := bodies[t.text]; ok && !found[t.text] {
				found[t.text] = true
				visit(body)
			}
		}
	}
	visit(code)
	return found
}

// withParams returns a function with more parameters before its own.
func (it item) withParams(more string) tokens {
	own := it.inside(it.params)
	if len(own) == 0 || len(own) == 1 && own.is(0, "void") {
		return slices.Concat(it.tokens[:it.params+1], tokens{inserted(it.tokens[it.params], "%s", more)}, it.tokens[it.params+1+len(own):])
	}
	return slices.Insert(slices.Clone(it.tokens), it.params+1, inserted(it.tokens[it.params], "%s,", more))
}

// isOpenEnded reports whether some code has a loop that is not plainly a count.
func isOpenEnded(code tokens) bool {
	for i := range code {
		if code.is(i, "for") {
			if parts := code.inside(i + 1).split(";"); len(parts) == 3 && !parts[1].has("<", "<=", ">", ">=") {
				return true
			}
		}
		if code.is(i, "goto") || code.is(i, "while") && code.inside(i+1).String() != "0" {
			return true
		}
	}
	return false
}

// mentions reports whether some code has a name that starts with one of the prefixes.
func (ts tokens) mentions(prefixes ...string) bool {
	return slices.ContainsFunc(ts, func(t token) bool {
		return t.kind == name && slices.ContainsFunc(prefixes, func(p string) bool { return strings.HasPrefix(t.text, p) })
	})
}
