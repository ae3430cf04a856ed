package program

import (
	"slices"

	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/internal/region"
	"github.com/tandemrt/tandem/internal/translate"
)

const sayOver = "so the call must say what it runs over (Over in Go, over: in an app file)"

// defaultRange returns the range of a call that gives none: the shape of its first array,
// unless that is reduced, and so need have nothing to do with the work-items.
func (c *Call) defaultRange() (region.Box, error) {
	k := c.Kernel
	first := slices.IndexFunc(c.args, func(a Arg) bool { return a.View != nil })
	fits := first >= 0 && (c.args[first].View.Rank == c.Rank || c.args[first].View.Rank == 0)
	code := goCodeOf(k.Code)
	reduced := first >= 0 && (code != nil && code.operators[first] != nil || c.Declared != nil && c.Declared[first].operator != nil)
	switch {
	case !reduced && fits:
		return region.Whole(c.args[first].View.Shape), nil
	case !reduced:
		return c.Over, invalid.Errorf("%s has a %d-dimensional index and its first array does not, %s", k.Name, c.Rank, sayOver)
	}
	own, shape := c.args[first].View.Shape, region.Pad(nil)
	for d := range c.Rank {
		var extents []translate.Extent
		if code != nil {
			extents = code.extents()[d]
		}
		var lengths []int
		agrees := fits && len(extents) == 0 && c.hasTwin(first)
		for _, e := range extents {
			n := c.Args[e.Param].View.Shape[e.Dim]
			if agrees = agrees || fits && (n == own[d] || n-e.Ahead == own[d]); e.Ahead == 0 {
				lengths = append(lengths, n)
			}
		}
		switch {
		case agrees:
			shape[d] = own[d]
		case len(slices.Compact(lengths)) == 1:
			shape[d] = lengths[0]
		default:
			return c.Over, invalid.Errorf("the first array of %s, %s, is reduced, and the others do not show how many work-items there are, %s", k.Name, k.Params[first].Name, sayOver)
		}
	}
	return region.Whole(shape), nil
}

// hasTwin reports whether another array has the shape of one with several elements.
func (c *Call) hasTwin(param int) bool {
	v := c.args[param].View
	return v.Len() > 1 && slices.ContainsFunc(c.args[param+1:], func(a Arg) bool { return a.View != nil && a.View.Shape == v.Shape })
}

// goCodeOf returns the translated kernel behind some code, or nil.
func goCodeOf(code Code) *goCode {
	translated, _ := code.(*goCode)
	return translated
}
