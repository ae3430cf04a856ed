package appfile

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/internal/expr"
	"github.com/tandemrt/tandem/internal/program"
)

// loop is a repeat or a for.
type loop struct {
	count  *number // of a repeat
	until  *number // of a repeat, or nil
	bounds numbers // of a for: from, to and perhaps the stride
	body   *block
	total  effect
}

func (a *App) compileLoop(scope *expr.Scope, fields map[string]*node) (statement, error) {
	head := cmp.Or(fields["repeat"], fields["for"])
	if fields["do"].Empty() {
		return nil, head.Errorf("the loop has no steps; list them under do:")
	}
	l := new(loop)
	scope, err := l.compileHead(scope, fields)
	if err != nil {
		return nil, err
	}
	if l.body, err = a.compileBlock(scope, fields["do"]); err != nil {
		return nil, err
	}
	round := l.body.effect()
	varies := l.until != nil || slices.ContainsFunc(l.head(), func(n *number) bool { return !n.IsConstant() })
	if round.dynamic || round.moves != nil && varies {
		l.total.dynamic = true
	} else if round.moves != nil {
		r, err := l.rounds(new(expr.Env))
		if err != nil {
			return nil, err
		}
		l.total.moves = round.moves.times(r.count)
	}
	return l, nil
}

// compileHead returns the scope of the body.
func (l *loop) compileHead(scope *expr.Scope, fields map[string]*node) (*expr.Scope, error) {
	var err error
	if n := fields["repeat"]; n != nil {
		if l.count, err = compileNumber(scope, n); err == nil && fields["until"] != nil {
			l.until, err = compileNumber(scope, fields["until"])
		}
		return scope, err
	}
	variable, err := nameOf(fields["for"])
	if err != nil {
		return nil, err
	}
	if n := len(fields["range"].List()); n != 2 && n != 3 {
		return nil, cmp.Or(fields["range"], fields["for"]).Errorf("for needs range: [from, to] or [from, to, step]")
	}
	l.bounds, err = compileNumbers(scope, fields["range"])
	return scope.Variable(variable), err
}

// head returns the expressions that are evaluated once, as the loop starts.
func (l *loop) head() numbers {
	if l.count != nil {
		return numbers{l.count}
	}
	return l.bounds
}

func (l *loop) effect() effect { return l.total }

type rounds struct{ count, from, stride int }

func (l *loop) rounds(env *expr.Env) (rounds, error) {
	if l.count != nil {
		count, err := l.count.int(env, "the count", 0)
		return rounds{count: count}, err
	}
	bounds, err := l.bounds.ints(env, "the bound", math.MinInt)
	if err != nil {
		return rounds{}, err
	}
	from, to, stride := bounds[0], bounds[1], append(bounds, 1)[2]
	var count uint // in which the difference of any two ints fits
	switch {
	case stride == 0:
		return rounds{}, l.bounds[2].Errorf("the step of a range must not be 0")
	case stride > 0 && from < to:
		count = (uint(to-from)-1)/uint(stride) + 1
	case stride < 0 && from > to:
		count = (uint(from-to)-1)/uint(-stride) + 1
	}
	if count > math.MaxInt {
		return rounds{}, l.bounds[1].Errorf("the range has too many rounds")
	}
	return rounds{int(count), from, stride}, nil
}

// enter returns the frame in which a round starts.
func (l *loop) enter(f frame, r rounds, round int) frame {
	if l.bounds != nil {
		f = f.with(r.from + round*r.stride)
	}
	return f.after(l.body.effect().moves.times(round))
}

func (l *loop) step(f frame) tandem.Step {
	if l.head().readElements() {
		return f.later(l.build, l.total.dynamic)
	}
	return f.now(l.build)
}

// maxPeriod bounds the rounds of a repeat that are kept and reused.
const maxPeriod = 16

func (l *loop) build(f frame, env *expr.Env) (tandem.Step, error) {
	r, err := l.rounds(env)
	if err != nil || r.count == 0 {
		return tandem.Seq(), err
	}
	body := func(round int) tandem.Step {
		if l.total.dynamic {
			return l.enter(f, r, round).track(l.body)
		}
		return l.body.step(l.enter(f, r, round))
	}
	period := l.period()
	if period > 0 {
		if period == 1 && l.until == nil {
			return tandem.Repeat(r.count, body(0)), nil
		}
		// Built ahead, the rounds of nested loops would multiply.
		built, build := make([]func() tandem.Step, min(period, r.count)), body
		for round := range built {
			built[round] = sync.OnceValue(func() tandem.Step { return build(round) })
		}
		body = func(round int) tandem.Step { return built[round%len(built)]() }
	}
	if l.until == nil {
		return periodic(tandem.For(0, r.count, body), period), nil
	}
	return periodic(tandem.Until(r.count, body, func(ctx context.Context, _ int) (bool, error) {
		f := f // unless the loop is dynamic, a round leaves the names as they were
		if l.total.dynamic {
			f = f.live()
		}
		done, err := l.until.value(f.reading(ctx))
		return done.Float64() != 0, err
	}), period), nil
}

// periodic records after how many rounds a new loop's steps repeat, for which package tandem has no word.
func periodic(loop tandem.Step, period int) tandem.Step {
	program.Unwrap(loop).Node.(*program.Loop).Period = period
	return loop
}

// period returns after how many rounds the steps repeat, or 0 if not soon.
func (l *loop) period() int {
	for period := 1; l.bounds == nil && period <= maxPeriod; period++ {
		if l.body.effect().moves.times(period) == nil {
			return period
		}
	}
	return 0
}

// check goes through the rounds while the budget lasts, and then takes the last,
// where an index that grows with the variable is at its worst.
func (l *loop) check(f frame, budget *int) error {
	if l.head().readElements() {
		return nil
	}
	r, err := l.rounds(f.env())
	if err != nil {
		return err
	}
	if l.bounds == nil {
		r.count = min(r.count, 1) // all rounds are alike
	}
	for round := 0; round < r.count; round++ {
		if *budget <= 0 && round > 0 {
			round = r.count - 1
		}
		if err := l.body.check(l.enter(f, r, round), budget); err != nil {
			return err
		}
	}
	if l.until != nil && r.count > 0 {
		return f.try(func(env *expr.Env) error {
			_, err := l.until.value(env)
			return err
		})
	}
	return nil
}
