package program

import (
	"bytes"
	"slices"

	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/invalid"
)

var errStatefulBody = invalid.Errorf("a loop's body gave two different steps for one round. Planning calls it too, so it must change " +
	"nothing: work out its arrays and numbers from the round, as in Heat(x[1-i%%2], x[i%%2])")

// checkBody finds a body that swaps arrays or counts as it goes, and would so be thrown
// off by the planner's calls. It may make new arrays each time.
func (l *Loop) checkBody() error {
	if l.Rounds() == 0 || l.Period > 0 {
		return nil
	}
	first, second := argsOf(nil, l.Body(l.From)), argsOf(nil, l.Body(l.From))
	usedBefore := func(d *data.Datum) bool {
		return slices.ContainsFunc(first, func(a Arg) bool { return a.View != nil && a.View.Datum == d })
	}
	if !slices.EqualFunc(first, second, func(a, b Arg) bool {
		if a.View == nil || b.View == nil {
			return a.View == b.View && a.Bits == b.Bits && bytes.Equal(a.Packed(), b.Packed())
		}
		return a.View.Datum == b.View.Datum && a.View.Box == b.View.Box || !usedBefore(b.View.Datum)
	}) {
		return errStatefulBody
	}
	return nil
}

// argsOf appends the arguments of a step's calls and the arrays of its tasks, but for those in its loops.
func argsOf(args []Arg, s Step) []Arg {
	switch n := s.Node.(type) {
	case *Call:
		return append(args, n.Args...)
	case Task:
		for _, u := range n.Uses() {
			args = append(args, Arg{View: u.View})
		}
	case Seq:
		for _, inner := range n {
			args = argsOf(args, inner)
		}
	}
	return args
}
