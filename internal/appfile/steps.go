package appfile

import (
	"slices"
	"strings"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/internal/expr"
	"github.com/tandemrt/tandem/internal/format/yamlfile"
	"github.com/tandemrt/tandem/internal/suggest"
)

// statement is a compiled entry under run or do.
type statement interface {
	step(frame) tandem.Step
	// check finds the mistakes that depend on loop variables. It lowers budget
	// by the work that it does, and once that is spent, loops check only their first and last rounds.
	check(f frame, budget *int) error
	effect() effect
}

// effect is what a statement does to the names of arrays.
type effect struct {
	moves *naming
	// dynamic is set if only the run can tell, as when until ends a loop with a
	// swap in it. Such a statement, and all that are around it, pass the names
	// along in App.live; moves is then a guess for the planner.
	dynamic bool
}

type block struct {
	statements []statement
	total      effect
}

func (b *block) add(s statement) {
	e := s.effect()
	b.statements = append(b.statements, s)
	b.total = effect{b.total.moves.then(e.moves), b.total.dynamic || e.dynamic}
}

func (b *block) effect() effect { return b.total }

func (b *block) step(f frame) tandem.Step {
	steps := make([]tandem.Step, 0, len(b.statements))
	for _, s := range b.statements {
		if b.total.dynamic {
			steps = append(steps, f.track(s))
		} else if _, onlyRenames := s.(swap); !onlyRenames {
			steps = append(steps, s.step(f))
		}
		f = f.after(s.effect().moves)
	}
	if len(steps) == 1 {
		return steps[0]
	}
	return tandem.Seq(steps...)
}

// check ignores swaps: the arrays that they trade are alike.
func (b *block) check(f frame, budget *int) error {
	*budget--
	for _, s := range b.statements {
		if err := s.check(f, budget); err != nil {
			return err
		}
	}
	return nil
}

type swap struct{ moves *naming }

func (swap) step(frame) tandem.Step  { return tandem.Seq() }
func (swap) check(frame, *int) error { return nil }
func (s swap) effect() effect        { return effect{moves: s.moves} }

// hostSync brings the arrays with these names to the host.
type hostSync []int

func (s hostSync) step(f frame) tandem.Step {
	arrays := make([]array.Any, len(s))
	for i, name := range s {
		arrays[i] = f.app.arrays[f.names.of(name)].buffer.array()
	}
	return tandem.Sync(arrays...)
}

func (hostSync) check(frame, *int) error { return nil }
func (hostSync) effect() effect          { return effect{} }

// stepKeys lists the keys of each form of step; the first names the form.
var stepKeys = [][]string{
	{"call", "over", "group", "priority", "on"},
	{"repeat", "do", "until"},
	{"for", "range", "do"},
	{"swap"},
	{"sync"},
	{"distribute", "owners"},
	{"broadcast"},
	{"drop"},
}

func (a *App) compileBlock(scope *expr.Scope, n *node) (*block, error) {
	b := new(block)
	for _, item := range n.List() {
		s, err := a.compileStep(scope, item)
		if err != nil {
			return nil, err
		}
		b.add(s)
	}
	return b, nil
}

func (a *App) compileStep(scope *expr.Scope, n *node) (statement, error) {
	switch n.Kind {
	case yamlfile.Scalar:
		return a.compileCall(scope, map[string]*node{"call": n})
	case yamlfile.List: // as an alias of several steps gives
		return a.compileBlock(scope, n)
	}
	form, fields, err := stepForm(n)
	if err != nil {
		return nil, err
	}
	switch form {
	case "call":
		return a.compileCall(scope, fields)
	case "repeat", "for":
		return a.compileLoop(scope, fields)
	case "swap":
		return a.compileSwap(fields["swap"])
	case "distribute":
		return a.compileDistribute(scope, fields["distribute"], fields["owners"])
	case "broadcast":
		return compileSpread(scope, fields["broadcast"], tandem.Broadcast)
	case "drop":
		return compileSpread(scope, fields["drop"], tandem.Drop)
	default:
		return a.compileSync(fields["sync"])
	}
}

func stepForm(n *node) (string, map[string]*node, error) {
	all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(stepKeys...))))
	for _, e := range n.Entries {
		if strings.Contains(e.Key.Text, "(") {
			return "", nil, e.Key.Errorf("a call with options is written call: %s", e.Key.Text)
		}
		if e.Key.Text = strings.ToLower(e.Key.Text); !slices.Contains(all, e.Key.Text) {
			return "", nil, e.Key.Wrap(suggest.Unknown("key", e.Key.Text, all))
		}
	}
	for _, keys := range stepKeys {
		if !slices.ContainsFunc(n.Entries, func(e entry) bool { return e.Key.Text == keys[0] }) {
			continue
		}
		fields := map[string]*node{}
		for _, e := range n.Entries {
			if !slices.Contains(keys, e.Key.Text) {
				return "", nil, e.Key.Errorf("%s does not belong in a %s step, whose keys are %s; a new step starts with a dash",
					e.Key.Text, keys[0], strings.Join(keys, ", "))
			}
			if fields[e.Key.Text] != nil {
				return "", nil, e.Key.Errorf("the key %q is repeated, in another case", e.Key.Text)
			}
			fields[e.Key.Text] = e.Value
		}
		return keys[0], fields, nil
	}
	return "", nil, n.Errorf("a step is a call such as saxpy(y, x, 2), or has one of the keys call, repeat, for, swap, sync, distribute, broadcast and drop")
}

func (a *App) compileSwap(n *node) (statement, error) {
	names, err := a.compileSync(n)
	if err != nil {
		return nil, err
	}
	if len(names) != 2 {
		return nil, n.Errorf("swap takes two different arrays, as in [u, v]")
	}
	x, y := a.arrays[names[0]], a.arrays[names[1]]
	if x.elem.kind != y.elem.kind || !slices.Equal(x.shape, y.shape) {
		return nil, n.Errorf("swap needs one type and shape, but %v and %v", x, y)
	}
	if !slices.Equal(x.tile, y.tile) {
		return nil, n.Errorf("swap needs one tile size, but %s has %v and %s has %v", x.name, x.tile, y.name, y.tile)
	}
	return swap{swapped(names[0], names[1])}, a.checkSwappable(n, x, y)
}

// compileSync reads a list of arrays' names, and drops any repetition.
func (a *App) compileSync(n *node) (hostSync, error) {
	var names hostSync
	seen := map[int]bool{}
	for _, item := range n.List() {
		name, err := a.arrayNamed(item)
		if err != nil {
			return nil, err
		}
		if !seen[name] {
			names, seen[name] = append(names, name), true
		}
	}
	return names, nil
}
