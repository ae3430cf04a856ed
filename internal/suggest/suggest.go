// Package suggest finds the valid name that a mistyped one was meant to be.
package suggest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Unknown returns an error such as `unknown key "shap"; did you mean "shape"?`.
// Where no valid name is close, it lists them.
func Unknown(what, name string, valid []string) error {
	if len(valid) == 0 {
		return fmt.Errorf("unknown %s %q; there is none", what, name)
	}
	valid = slices.Sorted(slices.Values(valid))
	if nearest, isClose := Nearest(name, valid); isClose {
		return fmt.Errorf("unknown %s %q; did you mean %q?", what, name, nearest)
	}
	const maxListed = 16
	if len(valid) > maxListed {
		valid = append(valid[:maxListed], "…")
	}
	return fmt.Errorf("unknown %s %q (valid: %s)", what, name, strings.Join(valid, ", "))
}

// Nearest returns the first of the names that differ least, and whether a typing mistake could explain that.
func Nearest(name string, names []string) (nearest string, isClose bool) {
	if len(names) == 0 {
		return "", false
	}
	distance := func(candidate string) int {
		a, b := strings.ToLower(name), strings.ToLower(candidate)
		d := levenshtein.ComputeDistance(a, b)
		if d == 2 && slices.Equal(slices.Sorted(slices.Values([]rune(a))), slices.Sorted(slices.Values([]rune(b)))) {
			return 1 // one letter is out of place
		}
		return d
	}
	nearest = slices.MinFunc(names, func(a, b string) int { return distance(a) - distance(b) })
	return nearest, distance(nearest) <= max(1, (len(name)+1)/3)
}
