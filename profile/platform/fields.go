package platform

import (
	"math"
	"strconv"
	"strings"

	"github.com/tandemrt/tandem/internal/format/yamlfile"
	"github.com/tandemrt/tandem/internal/units"
)

// reader keeps the first mistake in a file, so that the rest can be read without checks.
type reader struct{ err error }

func (r *reader) fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

// fields is a mapping that is being read.
type fields struct {
	*reader
	node  *yamlfile.Node
	byKey map[string]*yamlfile.Node
}

func (r *reader) fields(n *yamlfile.Node, example string, keys ...string) fields {
	byKey, err := n.Fields(example, keys...)
	r.fail(err)
	return fields{r, n, byKey}
}

func (f fields) has(key string) bool { return f.byKey[key] != nil }

func (f fields) require(why string, keys ...string) {
	for _, key := range keys {
		if !f.has(key) && f.node != nil {
			f.fail(f.node.Errorf("%s is missing: %s", key, why))
		}
	}
}

// read converts a key's value, or returns what stands for an absent one.
func read[T any](f fields, key string, absent T, convert func(string) (T, error)) T {
	n := f.byKey[key]
	if n == nil {
		return absent
	}
	text, err := n.Scalar("a value for " + key)
	if err != nil {
		f.fail(err)
		return absent
	}
	value, err := convert(text)
	if err != nil {
		f.fail(n.Errorf("%s: %w", key, err))
		return absent
	}
	return value
}

func (f fields) text(key, absent string) string {
	return read(f, key, absent, func(text string) (string, error) { return text, nil })
}

func (f fields) quantity(key string, d units.Dimension, absent float64) float64 {
	return read(f, key, absent, d.Parse)
}

func (f fields) positive(key string, d units.Dimension, absent float64) float64 {
	value := f.quantity(key, d, absent)
	if f.has(key) && value == 0 {
		f.fail(f.byKey[key].Errorf("%s must be above 0", key))
	}
	return value
}

// number reads one from least to most that has no unit.
func (r *reader) number(n *yamlfile.Node, what string, least, most float64) float64 {
	text, err := n.Scalar("a number")
	r.fail(err)
	value, err := strconv.ParseFloat(strings.ReplaceAll(text, "_", ""), 64)
	if err != nil || !(least <= value && value <= most) {
		r.fail(n.Errorf("%s must be a number from %v to %v, not %s", what, least, most, text))
		return least
	}
	return value
}

func (f fields) count(key string, absent, most int) int {
	if !f.has(key) {
		return absent
	}
	value := f.number(f.byKey[key], key, 1, float64(most))
	if value != math.Trunc(value) {
		f.fail(f.byKey[key].Errorf("%s must be a whole number, not %v", key, value))
	}
	return int(value)
}
