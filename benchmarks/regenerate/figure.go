package main

import (
	"cmp"
	"fmt"
	"math"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
	"gonum.org/v1/gonum/stat"
)

// figure says where a number comes from, and what its target is.
type figure struct {
	fold            string // a key of folds, or empty if one result must match
	pkg             string // the last element of the package's path, or empty for any
	name            string // a pattern of path.Match
	unit            string
	divisor         float64
	lowest, highest float64
}

var folds = map[string]func([]float64) float64{
	"min":     slices.Min[[]float64],
	"max":     slices.Max[[]float64],
	"mean":    func(x []float64) float64 { return stat.Mean(x, nil) },
	"geomean": func(x []float64) float64 { return stat.GeometricMean(x, nil) },
	"count":   func(x []float64) float64 { return float64(len(x)) },
}

var benchmarkName = regexp.MustCompile(`^(?:([a-z]\w*)\.)?([A-Z]\S*)$`)

// parseFigure reads "[FOLD] [NAME] UNIT [/ N] [>= N] [<= N]". The name is the usual one unless given.
func parseFigure(text, usual string) (figure, error) {
	f, words := figure{divisor: 1, lowest: math.Inf(-1), highest: math.Inf(1)}, strings.Fields(text)
	operands := map[string]*float64{"/": &f.divisor, ">=": &f.lowest, "<=": &f.highest}
	for len(words) > 2 && operands[words[len(words)-2]] != nil {
		var err error
		last := len(words) - 1
		if *operands[words[last-1]], err = strconv.ParseFloat(words[last], 64); err != nil {
			return f, fmt.Errorf("%q has no number after %s", text, words[last-1])
		}
		words = words[:last-1]
	}
	if len(words) > 1 && folds[words[0]] != nil {
		f.fold, words = words[0], words[1:]
	}
	if len(words) == 1 {
		words = []string{usual, words[0]}
	}
	if len(words) != 2 || !benchmarkName.MatchString(words[0]) {
		return f, fmt.Errorf("%q is not [FOLD] NAME UNIT [/ N] [>= N] [<= N]", text)
	}
	name := benchmarkName.FindStringSubmatch(words[0])
	f.pkg, f.name, f.unit = name[1], name[2], words[1]
	if _, err := path.Match(f.name, ""); err != nil {
		return f, fmt.Errorf("%s: %w", f.name, err)
	}
	return f, nil
}

func matches(pattern, name string) bool {
	ok, _ := path.Match(pattern, name) // parseFigure has checked it
	return ok
}

func (f figure) mayBeIn(pkg string) bool { return f.pkg == "" || f.pkg == path.Base(pkg) }

// skippedIn returns a benchmark that skipped and that the figure needs, if there is one.
func (f figure) skippedIn(o output) (name string, found bool) {
	levels := strings.Split(f.name, "/")
	for _, s := range o.skipped {
		if depth := strings.Count(s.name, "/") + 1; depth <= len(levels) && f.mayBeIn(s.pkg) && matches(path.Join(levels[:depth]...), s.name) {
			return s.name, true
		}
	}
	return "", false
}

func (f figure) valueIn(o output) (value float64, on machine, err error) {
	var values []float64
	for _, r := range o.results {
		if !matches(f.name, r.name) || !f.mayBeIn(r.machine["pkg"]) {
			continue
		}
		v, found := r.values[f.unit]
		if !found {
			return 0, nil, fmt.Errorf("Benchmark%s reports no %s", r.name, f.unit)
		}
		values, on = append(values, v), r.machine
	}
	if len(values) == 0 {
		return 0, nil, fmt.Errorf("the output has no Benchmark%s, nor a skip of it", f.name)
	}
	if len(values) > 1 && f.fold == "" {
		return 0, nil, fmt.Errorf("%d results match Benchmark%s: name one, or fold them", len(values), f.name)
	}
	// Of a single value, the least is that value.
	if value = folds[cmp.Or(f.fold, "min")](values) / f.divisor; math.IsNaN(value) || math.IsInf(value, 0) {
		return 0, nil, fmt.Errorf("%s of Benchmark%s is %v", f.unit, f.name, value)
	}
	return value, on, nil
}

// number matches a figure as a page shows it. Its group is the decimals.
var number = regexp.MustCompile(`(?:\*\*)?-?\d+(?:,\d{3})*(?:\.(\d+))?(?:\*\*)?`)

// show writes a value with the decimals of the number that it replaces. The target is
// held against what is shown, so that a reader can check the bold.
func (f figure) show(value float64, replaced string) string {
	decimals := len(number.FindStringSubmatch(replaced)[1])
	scale := math.Pow10(decimals)
	if value = math.Round(value*scale) / scale; value == 0 {
		value = 0 // and not -0
	}
	text := strconv.FormatFloat(value, 'f', decimals, 64)
	if value >= 10_000 {
		text = message.NewPrinter(language.English).Sprintf("%.*f", decimals, value)
	}
	if value < f.lowest || value > f.highest {
		return "**" + text + "**"
	}
	return text
}
