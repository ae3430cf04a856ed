package appfile

import (
	"maps"
	"slices"
	"strings"

	"github.com/tandemrt/tandem/internal/expr"
	"github.com/tandemrt/tandem/internal/format/yamlfile"
	"github.com/tandemrt/tandem/internal/suggest"
)

func (a *App) declareParams(section *node, set map[string]string) error {
	entries, err := section.Mapping("{n: 1000}")
	if err != nil {
		return err
	}
	for _, e := range entries {
		name, err := nameOf(e.Key)
		if err != nil {
			return err
		}
		compiled, err := compileNumber(a.scope, e.Value)
		if err != nil {
			return err
		}
		v, err := compiled.value(new(expr.Env))
		if text, ok := set[name]; ok {
			v, err = override(a.scope, name, text, v)
		}
		if err != nil {
			return err
		}
		a.params[name], a.scope = v, a.scope.Constant(name, v)
	}
	for _, name := range slices.Sorted(maps.Keys(set)) {
		if _, ok := a.params[name]; !ok {
			return place{File: a.file}.Wrap(suggest.Unknown("param", name, slices.Collect(maps.Keys(a.params))))
		}
	}
	return nil
}

// override evaluates the text that replaces a param's own value. Where it can,
// the result keeps the old type, on which the file's divisions rely: dt=1 stays
// a float, and n=1e6 an integer.
func override(scope *expr.Scope, name, text string, old expr.Value) (expr.Value, error) {
	compiled, err := compileNumber(scope, &node{Place: place{File: "--set " + name}, Kind: yamlfile.Scalar, Text: text})
	if err != nil {
		return old, err
	}
	v, err := compiled.value(new(expr.Env))
	if err != nil {
		return old, err
	}
	if old.IsFloat() {
		return expr.Float(v.Float64()), nil
	}
	if whole, err := expr.As[int64](v); err == nil && strings.ContainsAny(text, "eE") {
		return expr.Int(whole), nil
	}
	return v, nil
}
