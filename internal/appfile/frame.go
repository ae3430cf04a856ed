package appfile

import (
	"context"
	"slices"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/internal/expr"
)

// frame is a point in the program: the values of the loop variables, and what
// the swaps so far have made of the names. It is immutable, so the functions
// that build the rounds of a loop from it are pure.
type frame struct {
	app       *App
	names     *naming
	variables []int64
	// guessed is set in a step that is only shown to the planner, and in which
	// a guess stands for the elements that are not computed yet.
	guessed bool
}

func (f frame) with(variable int) frame {
	f.variables = append(slices.Clip(f.variables), int64(variable))
	return f
}

func (f frame) after(moves *naming) frame {
	f.names = f.names.then(moves)
	return f
}

// live returns f with the names that the run has reached; see effect.dynamic.
func (f frame) live() frame {
	f.names = f.app.live
	return f
}

func (f frame) buffer(part expr.Part) buffer {
	return f.app.arrays[f.names.of(part.Array)].buffer.part(part)
}

// env returns an environment in which every element is guessed to be 1.
func (f frame) env() *expr.Env {
	return &expr.Env{Variables: f.variables, Read: func(expr.Part) (expr.Value, error) { return expr.Int(1), nil }}
}

// reading returns an environment that waits for the real elements.
func (f frame) reading(ctx context.Context) *expr.Env {
	return &expr.Env{Variables: f.variables, Read: func(part expr.Part) (expr.Value, error) {
		return f.buffer(part).element(ctx)
	}}
}

// try returns the error of evaluate, unless a guessed element may be its cause.
func (f frame) try(evaluate func(*expr.Env) error) error {
	guessed := false
	err := evaluate(&expr.Env{Variables: f.variables, Read: func(expr.Part) (expr.Value, error) {
		guessed = true
		return expr.Value{}, nil
	}})
	if guessed {
		return nil
	}
	return err
}

// builder makes a step from expressions, which it evaluates in env.
type builder func(f frame, env *expr.Env) (tandem.Step, error)

// now builds a step whose expressions read no elements.
func (f frame) now(build builder) tandem.Step {
	step, err := build(f, f.env())
	switch {
	case err == nil:
		return step
	case f.guessed:
		return tandem.Seq() // the guess may be to blame
	default:
		return tandem.Fail(err)
	}
}

// later builds a step when its turn comes, and the elements are known.
func (f frame) later(build builder, dynamic bool) tandem.Step {
	guess := f
	guess.guessed = true
	return tandem.Later(guess.now(build), func(ctx context.Context) (tandem.Step, error) {
		f := f
		if dynamic {
			f = f.live()
		}
		return build(f, f.reading(ctx))
	})
}

// track returns the step of a statement that takes its names from the run, and
// leaves them there as it changes them.
func (f frame) track(s statement) tandem.Step {
	like, e := s.step(f), s.effect()
	if e.dynamic {
		return like // its parts keep track
	}
	return tandem.Later(like, func(context.Context) (tandem.Step, error) {
		f := f.live()
		f.app.live = f.names.then(e.moves)
		return s.step(f), nil
	})
}
