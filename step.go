package tandem

import (
	"cmp"
	"context"
	"slices"

	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/internal/region"
	"github.com/tandemrt/tandem/taskrt"
)

// Step is a program, or a part of one. It is an immutable value that does nothing
// until a runtime is given it, and it may be given any number of times. Making a
// step never fails on the spot: Err, Plan, Run and Submit report what was wrong.
// The zero Step does nothing.
type Step struct{ step program.Step }

var errNilFunc = invalid.Errorf("a step was given a nil function")

func stepOf(n program.Node) Step { return Step{program.Step{Node: n}} }

// Fail returns a step that reports err, or does nothing if err is nil. It is for
// constructors of steps, which name the arrays that the step was to write.
func Fail(err error, written ...array.Any) Step {
	if err == nil {
		return Step{}
	}
	views := make([]*data.View, len(written))
	for i, a := range written {
		views[i] = viewOf(a)
	}
	return Step{program.Fail(err, views...)}
}

// failing returns a step that reports err in the stead of others.
func failing(err error, instead ...program.Step) Step {
	return Step{program.Fail(err, program.Written(instead...)...)}
}

// Err returns what is wrong with the step, as far as that is known without
// calling the body of a For or an Until.
func (s Step) Err() error {
	switch n := s.step.Node.(type) {
	case program.Failure:
		return n.Err
	case *program.Call:
		return n.RangeErr
	}
	return nil
}

// Seq runs steps in order, as far as their data requires: steps that touch
// different elements may overlap.
func Seq(steps ...Step) Step {
	seq := make(program.Seq, len(steps))
	var err error
	for i, s := range steps {
		seq[i], err = s.step, cmp.Or(err, s.Err())
	}
	if err != nil {
		return failing(err, seq...)
	}
	return stepOf(seq)
}

// Repeat runs steps n times over.
func Repeat(n int, steps ...Step) Step {
	body := Seq(steps...)
	switch {
	case body.Err() != nil:
		return body
	case n < 0:
		return failing(invalid.Errorf("a step cannot be repeated %d times", n), body.step)
	}
	return stepOf(program.Repeat(n, body.step))
}

// For runs body(i) for each i in [from, to). body must only build its step: it
// is also called, for some i and in any order, to plan the loop. So it trades two arrays
// by i, as in Heat(x[1-i%2], x[i%2]). One that is seen to swap or count by itself is refused.
func For(from, to int, body func(i int) Step) Step {
	if body == nil {
		return Fail(errNilFunc)
	}
	return stepOf(&program.Loop{From: from, To: to, Body: func(i int) program.Step { return body(i).step }})
}

// Until is For from 0 to limit, but stops once done returns true. done is asked
// after each round, and waits only for the elements that it reads. A loop that
// reaches its limit is no error; Measure reports it, and the rounds.
func Until(limit int, body func(round int) Step, done func(ctx context.Context, round int) (bool, error)) Step {
	if body == nil || done == nil {
		return Fail(errNilFunc)
	}
	loop := For(0, limit, body)
	loop.step.Node.(*program.Loop).Done = done
	return loop
}

// Sync brings arrays to the host, each part as soon as it is written. Among ranks, that is
// the host of the part's owner.
func Sync(arrays ...array.Any) Step {
	return onArrays(arrays, func(views []*data.View) program.Node { return program.Sync(views) }).On("cpu")
}

// Prefetch is Sync for the device with the given id: it brings arrays there ahead
// of the steps that will read them.
func Prefetch(device string, arrays ...array.Any) Step { return Sync(arrays...).On(device) }

// Host calls f, on the goroutine that submits the program, once the steps before
// it have succeeded. An error ends the program.
func Host(f func(ctx context.Context) error) Step {
	if f == nil {
		return Fail(errNilFunc)
	}
	return stepOf(program.Host(f))
}

// Later runs the step that build returns when its turn comes, which may depend
// on elements that it reads. Plans are made as if it were like.
func Later(like Step, build func(ctx context.Context) (Step, error)) Step {
	if like.Err() != nil {
		return like
	}
	if build == nil {
		return failing(errNilFunc, like.step)
	}
	return stepOf(&program.Later{Like: like.step, Build: func(ctx context.Context) (program.Step, error) {
		s, err := build(ctx)
		return s.step, err
	}})
}

// Over sets the range of a kernel's call: its d-th index runs over [0, shape[d]).
func (s Step) Over(shape ...int) Step {
	return s.changeCall("Over", func(c *program.Call) (*program.Call, error) { return c.WithOver(shape) })
}

// Group keeps a call's work-items in groups of the given shape, which no split divides.
func (s Step) Group(shape ...int) Step {
	return s.changeCall("Group", func(c *program.Call) (*program.Call, error) { return c.WithGroup(shape) })
}

func (s Step) changeCall(option string, change func(*program.Call) (*program.Call, error)) Step {
	switch n := s.step.Node.(type) {
	case program.Failure:
		return s
	case *program.Call:
		changed, err := change(n)
		if err != nil {
			return failing(err, s.step)
		}
		s.step.Node = changed
		return s
	}
	return failing(invalid.Errorf("%s applies to the call of a kernel, and to no other step", option), s.step)
}

// Priority makes the step's tasks more urgent than those of lower priority. The
// default is 0.
func (s Step) Priority(p int) Step {
	s.step.Priority, s.step.HasPriority = p, true
	return s
}

// On runs the step, whole, on the device with an id such as "cpu" or "opencl:0".
func (s Step) On(device string) Step {
	return s.place(func(p *program.Placement) { p.Device, p.Parts = device, nil })
}

// Along has calls cut along a dimension of their range, rather than the slowest.
func (s Step) Along(dimension int) Step {
	if dimension < 0 || dimension >= region.MaxRank {
		return failing(invalid.Errorf("a range has no dimension %d", dimension), s.step)
	}
	return s.place(func(p *program.Placement) { p.Along = dimension + 1 })
}

// Part is the work-items whose index along the cut lies in [From, To), and the id of
// the device that is to run them.
type Part struct {
	Device   string
	From, To int
}

// Parts gives each device its own stretch of the range of the step's calls. Together
// they must cover it once. A device gets only the subarrays that its items touch.
func (s Step) Parts(parts ...Part) Step {
	own := make([]program.Part, len(parts))
	for i, part := range parts {
		own[i] = program.Part(part)
	}
	return s.place(func(p *program.Placement) { p.Device, p.Parts = "", own })
}

func (s Step) set(change func(*program.TaskSettings)) Step {
	var changed program.TaskSettings
	if own := s.step.OwnTaskSettings(); own != nil {
		changed = *own
	}
	change(&changed)
	return s.place(func(p *program.Placement) { p.Tasks = &changed })
}

// After makes the step's work wait for tasks with which it may share no data. If
// one of them fails, it is skipped.
func (s Step) After(tasks ...*Task) Step {
	return s.set(func(set *program.TaskSettings) {
		set.After = slices.Clip(set.After)
		for _, t := range tasks {
			set.After = append(set.After, (*taskrt.Task)(t))
		}
	})
}

// Then has f called with the step's error when it has ended or been skipped,
// before a Wait for it returns. f may run on a worker, so it should be brief. It
// may submit more steps, but must wait for none.
func (s Step) Then(f func(error)) Step {
	return s.set(func(set *program.TaskSettings) {
		earlier := set.Then
		if set.Then = f; earlier != nil {
			set.Then = func(err error) { earlier(err); f(err) }
		}
	})
}

// In gives the step's tasks to the workers of a pool.
func (s Step) In(pool *Pool) Step {
	return s.set(func(set *program.TaskSettings) {
		if set.Pool = nil; pool != nil {
			set.Pool = pool.inner
		}
	})
}

// Workers sets how many CPU workers, at most, a parallel task takes.
func (s Step) Workers(n int) Step {
	if n < 1 {
		return failing(invalid.Errorf("a task cannot run on %d workers", n), s.step)
	}
	return s.set(func(set *program.TaskSettings) { set.Workers = n })
}

// Strategy forces a strategy. It goes on the step that the runtime is given.
func (s Step) Strategy(strategy Strategy) Step {
	return s.place(func(p *program.Placement) { p.Strategy = string(strategy) })
}

// Split forces each accelerator's share of the items of every call that can be
// split; the CPU takes the rest. It goes on the step that the runtime is given.
func (s Step) Split(shares ...float64) Step {
	return s.place(func(p *program.Placement) { p.Split = slices.Clone(shares) })
}

func (s Step) place(change func(*program.Placement)) Step { return Step{s.step.Placed(change)} }

// ByRows says that a call's first index runs over the rows of a sparse matrix, or its
// rows of blocks. The call is then cut so as to balance the entries.
//
// If a Go kernel is shown to touch col and val only at the entries of an item's own row, a
// device gets those of its rows alone. For OpenCL C and CUDA C, ByRows asserts that.
func (s Step) ByRows(matrix array.AnySparse) Step {
	return s.changeCall("ByRows", func(c *program.Call) (*program.Call, error) {
		if rows := data.RowsOf(matrix); rows != nil {
			return c.WithRows(rows)
		}
		return nil, invalid.Errorf("%s: the sparse matrix is nil or was not made by array.NewSparse", c.Kernel.Name)
	})
}

func init() { program.Unwrap = func(step any) program.Step { return step.(Step).step } }
