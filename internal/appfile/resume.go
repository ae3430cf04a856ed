package appfile

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/checkpoint"
	"github.com/tandemrt/tandem/internal/expr"
	"github.com/tandemrt/tandem/internal/format/yamlfile"
)

// A checkpoint is taken as a round of an outermost loop starts. It holds the arrays
// in the order of the names that they have then, so a resumed program starts as
// any other, with each name on its own array. Its position counts rounds and
// steps at once: round × the number of steps + the loop's index among them.

// Settings lists the params with their exact values.
func (a *App) Settings() (settings []string) {
	for _, name := range slices.Sorted(maps.Keys(a.params)) {
		settings = append(settings, fmt.Sprint(name, "=", a.params[name]))
	}
	return settings
}

// Structures describes the sparse matrices. They are fixed when the app is loaded, so
// a checkpoint cannot restore them, and suits no others.
func (a *App) Structures() (structures []string) {
	for _, m := range a.matrices {
		rows, cols := m.Shape()
		structures = append(structures, fmt.Sprintf("matrix %s of %d by %d with rowptr %.8x", m.name, rows, cols, m.structure))
	}
	return structures
}

// Resume makes the app's next run save its state in file, and leaves out what the
// checkpoint that is there already has behind it. It says where the run will
// start, or returns "" if there is no checkpoint.
func (a *App) Resume(ctx context.Context, file *checkpoint.File) (where string, err error) {
	steps := a.program.flattened()
	if !slices.ContainsFunc(steps, func(s statement) bool { return resumable(s) != nil }) {
		return "", place{File: a.file}.Errorf("a checkpoint needs a loop directly under run, whose count or range reads no element")
	}
	_, missing := os.Stat(file.Path) // position 0 may be a checkpoint's too
	position, err := file.Restore(ctx, a.named(nil)...)
	if err != nil {
		return "", err
	}
	if position < 0 || missing == nil && resumable(steps[position%len(steps)]) == nil {
		return "", place{File: file.Path}.Errorf("the checkpoint is not at a loop of %s", a.file)
	}
	start, done := position%len(steps), position/len(steps)
	program := new(block)
	for i := start; i < len(steps); i, done = i+1, 0 {
		s := steps[i]
		if l := resumable(s); l != nil {
			if i == start && done > 0 {
				where = fmt.Sprintf("after round %d of the loop on line %d", done, l.head()[0].Line)
			} else if i == start && missing == nil {
				where = fmt.Sprintf("at the start of the loop on line %d", l.head()[0].Line)
			}
			if s, err = l.from(a.scope, done, &saving{file, done*len(steps) + i, len(steps)}); err != nil {
				return "", err
			}
		}
		program.add(s)
	}
	a.program = program
	return where, nil
}

// flattened spells out the blocks that aliases make.
func (b *block) flattened() (steps []statement) {
	for _, s := range b.statements {
		if inner, ok := s.(*block); ok {
			steps = append(steps, inner.flattened()...)
		} else {
			steps = append(steps, s)
		}
	}
	return steps
}

// resumable returns s if it is a loop whose rounds a later run can count again.
func resumable(s statement) *loop {
	if l, ok := s.(*loop); ok && !l.head().readElements() {
		return l
	}
	return nil
}

func (a *App) named(names *naming) []array.Any {
	arrays := make([]array.Any, len(a.arrays))
	for name := range arrays {
		arrays[name] = a.arrays[names.of(name)].buffer.array()
	}
	return arrays
}

// from returns the loop less the rounds that are done, with a statement before each round.
func (l *loop) from(scope *expr.Scope, done int, before statement) (*loop, error) {
	r, err := l.rounds(new(expr.Env))
	if err != nil {
		return nil, err
	}
	rest, first := *l, r.from+done*r.stride
	if l.count != nil {
		first = r.count - done
	}
	constant, err := compileNumber(scope, &node{Place: l.head()[0].place, Kind: yamlfile.Scalar, Text: strconv.Itoa(first)})
	if l.count != nil {
		rest.count = constant
	} else {
		rest.bounds = append(numbers{constant}, l.bounds[1:]...)
	}
	rest.body = &block{append([]statement{before}, l.body.statements...), l.body.total}
	if !rest.total.dynamic {
		rest.total.moves = l.body.total.moves.times(r.count - done)
	}
	return &rest, err
}

// saving counts its calls, as the rounds of a repeat share their steps.
type saving struct {
	file             *checkpoint.File
	position, stride int
}

func (s *saving) step(f frame) tandem.Step {
	return tandem.Later(tandem.Seq(), func(context.Context) (tandem.Step, error) {
		step := s.file.Step(s.position, f.app.named(f.names)...)
		s.position += s.stride
		return step, nil
	})
}

func (*saving) check(frame, *int) error { return nil }
func (*saving) effect() effect          { return effect{} }
