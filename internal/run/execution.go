package run

import (
	"fmt"
	"time"

	"github.com/tandemrt/tandem/analyze"
	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/lower"
	"github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/partition"
	"github.com/tandemrt/tandem/taskrt"
	"github.com/tandemrt/tandem/taskrt/cluster"
)

// execution is one live run of a program: the lower.Sink that gives its tasks to the engine.
type execution struct {
	submitter
	lowering lower.Lowering
	// outer has the batches around the open one.
	outer []*taskrt.Batch
	// lastTask is the handle of the codelet's task that was last submitted.
	lastTask *taskrt.Task
	// turn is the work that the ranks have begun.
	turn cluster.Submission
}

func (s *submitter) execution() *execution { return new(execution).reset(s) }

func (e *execution) reset(s *submitter) *execution {
	*e = execution{submitter: *s, lowering: lower.Lowering{Sink: e, Mapping: &analyze.Undecided.Mapping, Awaited: s.awaited}}
	if s.node != nil {
		e.lowering.Cluster, e.lowering.Balance = (*liveCluster)(e), s.rt.ranks.balance
	}
	return e
}

func (e *execution) submit(s program.Step) *taskrt.Task {
	e.batch = e.newBatch()
	if err := e.lowering.Run(s); err != nil {
		return e.waitIfSerial(e.batch.Seal(e.fail(err), program.Written(s)...))
	}
	return e.waitIfSerial(e.batch.Seal(nil))
}

func (e *execution) Machine() *partition.Machine { return &e.rt.machine.Machine }
func (e *execution) Await(end lower.Event)       { e.rt.engine.Await(e.ctx, end.(*taskrt.Task)) }
func (e *execution) Note(note string)            { e.rt.Note(note) }

var processStart = time.Now()

func (*execution) Now() time.Duration { return time.Since(processStart) }

func (e *execution) Bind(c *program.Call, set *lower.Settings) (*partition.Machine, *program.Bound, error) {
	m, err := e.rt.machineOf(set.Pool)
	if err != nil {
		return nil, nil, err
	}
	b, err := m.Bind(c, set.Settings)
	if err != nil {
		return nil, nil, err
	}
	// A measured run's plan says so already.
	if b.InOrder && e.accounts == nil && !m.Serial && b.Over.Size() > 1 && e.rt.notes.first("in order", b.Kernel.Name, b.Unsplittable) {
		e.rt.Note(analyze.InOrderNote(b))
	}
	return &m.Machine, b, e.rt.awaitBuilds(e.ctx, b, set.Settings)
}

func (e *execution) Submit(c *lower.Call, set *lower.Settings) error {
	if err := e.rt.engine.Admit(e.ctx); err != nil {
		return err
	}
	for i, job := range c.Jobs {
		p := &c.Pieces[i]
		options := e.options(set, p.Policy)
		if options.Priority = p.Priority(options.Priority); p.Policy == partition.StaticPolicy {
			options.Part = uint16(i + 1)
		}
		e.start(job, &options)
	}
	return nil
}

func (e *execution) CloseReductions(_ int, uses []data.Use) { e.rt.engine.CloseReductions(e.ctx, uses) }

func (e *execution) Task(_ int, t program.Task, layout *partition.Layout, set *lower.Settings) (err error) {
	e.lastTask, err = e.task(t.(*Task), layout, set)
	return err
}

func (e *execution) Fetch(device int, u data.Use, _ *lower.Settings) {
	e.rt.engine.Fetch(e.ctx, device, u, e.batch)
}

func (e *execution) Host(f program.Host, _ *lower.Settings) error {
	if err := e.batch.Wait(e.ctx); err != nil {
		return err
	}
	return e.host(f)
}

func (e *execution) Later(l *program.Later, _ *lower.Settings) (program.Step, error) {
	return l.Build(e.ctx)
}

// maxRoundsAfterFailure lets a loop over independent data go on past a failure,
// but not one that would keep the error waiting for long.
const maxRoundsAfterFailure = 100_000

func (e *execution) Stopped(l *program.Loop, round int) error {
	if err := e.ctx.Err(); err != nil {
		return fmt.Errorf("a loop was stopped after %d rounds: %w", round-l.From, err)
	}
	if l.Done != nil || l.To-round > maxRoundsAfterFailure {
		return e.batch.Err()
	}
	return nil
}

func (e *execution) Done(l *program.Loop, round int, _ *lower.Settings) (bool, error) {
	return l.Done(e.ctx, round)
}

func (e *execution) Begin(after []*taskrt.Task, then func(error)) error {
	if e.outer, e.batch = append(e.outer, e.batch), e.batch.Nest(then); after == nil {
		return nil
	}
	return e.batch.After(after)
}

func (e *execution) End(err error) lower.Event {
	ended, last := e.batch, len(e.outer)-1
	e.batch, e.outer = e.outer[last], e.outer[:last]
	return ended.Seal(err)
}
