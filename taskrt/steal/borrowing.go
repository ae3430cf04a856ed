package steal

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/sched"
	"github.com/tandemrt/tandem/taskrt"
)

// Kind is a codelet whose jobs may be stolen. It must be comparable.
type Kind interface {
	// Name tells it from other kinds, and is the same on every rank.
	Name() string
	// Args returns all of a job but its arrays.
	Args(job taskrt.Job) []byte
	// Submit starts a job with such arguments, as a child of the task of ctx. next makes its
	// uses in turn. If no device of this rank can run it, the result is nil.
	Submit(ctx context.Context, args []byte, priority int, next func(elem reflect.Type) data.Use) *taskrt.Task
}

// stolenBatch is the task whose children are a batch of another rank's jobs. Their arrays and
// their errors thus stay out of this rank's program.
type stolenBatch struct {
	stealer        *Stealer
	lender, number int
	count          int
	jobs           packet
	results        packet
	arrived        func()
	// claimed is set by the first to take charge of the jobs: a worker, reply or handBack.
	claimed atomic.Bool
	begun   bool
}

func (*stolenBatch) Name() string                { return "stolen" }
func (*stolenBatch) Builtin() bool               { return true }
func (*stolenBatch) Uses() []data.Use            { return nil }
func (*stolenBatch) CanRun(device int) bool      { return device == sched.CPU }
func (*stolenBatch) Cost(int) (sched.Cost, bool) { return sched.Cost{}, true }

// maxUnpackDelay is how long borrowed jobs wait for a worker. The request for them may have been
// out of date, and no other rank can take them until a worker has unpacked them.
const maxUnpackDelay = 10 * minLocalWait

// borrow is called under t.mu.
func (t *Stealer) borrow(from, number int, jobs packet) {
	ctx, cancel := context.WithCancel(t.ctx)
	key, e := [2]int{from, number}, &stolenBatch{stealer: t, lender: from, number: number, jobs: jobs}
	t.borrowed[key], t.lifelines.asked[from] = cancel, false
	t.arriving++
	e.count, e.arrived = e.jobs.number(), sync.OnceFunc(func() {
		t.mu.Lock()
		defer t.unlock()
		t.arriving--
		t.askIfAsleep()
	})
	// Large jobs wait longer, by about what it costs to send them again.
	overdue := time.AfterFunc(maxUnpackDelay+time.Duration(len(jobs))*time.Nanosecond, e.handBack)
	conclude := func(task *taskrt.Task) {
		e.reply(task.Wait(context.Background()))
		overdue.Stop()
		e.arrived()
		cancel()
		t.mu.Lock()
		defer t.mu.Unlock()
		delete(t.borrowed, key)
	}
	e.results.put(resultsMessage, number)
	t.deferred = append(t.deferred, func() { go conclude(t.engine.Submit(ctx, e, new(taskrt.Options))) })
}

// reply sends the results, or the stolenBatch's own error for each job, unless they were handed back.
func (e *stolenBatch) reply(err error) {
	if !e.begun && e.claimed.Swap(true) {
		return
	}
	if err != nil {
		e.results = nil
		e.results.put(resultsMessage, e.number)
		for range e.count {
			e.putFailure(err)
		}
	}
	e.stealer.send(e.lender, e.results, true)
}

// handBack returns the jobs to their lender, unless a worker has begun on them.
func (e *stolenBatch) handBack() {
	if e.claimed.Swap(true) {
		return
	}
	e.jobs = nil
	defer e.arrived()
	t := e.stealer
	t.mu.Lock()
	defer t.unlock()
	t.sendControl(e.lender, returnMessage, e.number)
	t.lifelines.announce(false, t.sendRequest)
}

func (e *stolenBatch) Run(a *taskrt.Activation) error {
	if e.begun = !e.claimed.Swap(true); !e.begun {
		return nil
	}
	ctx := a.Context()
	tasks, uses := make([]*taskrt.Task, e.count), make([][]data.Use, e.count)
	defer func() {
		for _, u := range slices.Concat(uses...) {
			u.View.Datum.Free()
		}
	}()
	for i := range tasks {
		kinds := *e.stealer.kinds.Load()
		k, priority, name, args, packed := kinds[e.jobs.number()], e.jobs.number(), string(e.jobs.bytes()), e.jobs.bytes(), e.jobs.uses()
		if name != k.Name() {
			return invalid.Errorf("the ranks run different programs: this one has declared %s stealable where another has %s", k.Name(), name)
		}
		tasks[i] = k.Submit(ctx, args, priority, func(elem reflect.Type) data.Use {
			u := packed[len(uses[i])].unpack(elem)
			uses[i] = append(uses[i], u)
			return u
		})
	}
	e.jobs = nil
	e.arrived()
	for i, task := range tasks {
		if task == nil {
			e.results.put(refused, 0)
		} else if err := e.putResults(context.WithoutCancel(ctx), task, uses[i]); err != nil {
			e.putFailure(err)
		}
	}
	return nil
}

// putResults waits for a job. If that fails, it puts nothing.
func (e *stolenBatch) putResults(ctx context.Context, task *taskrt.Task, uses []data.Use) error {
	if err := task.Wait(ctx); err != nil {
		return err
	}
	uses = slices.DeleteFunc(slices.Clone(uses), func(u data.Use) bool { return !u.Mode.Writes() || u.Empty() })
	results := e.results
	results.put(succeeded, len(uses))
	for _, u := range uses {
		if err := u.View.Lend(ctx, data.Read, false, results.putElements(u.View)); err != nil {
			return err
		}
	}
	e.results = results
	return nil
}

func (e *stolenBatch) putFailure(err error) {
	e.results.put(failed, 1)
	e.results.putBytes(packError(fmt.Errorf("stolen by rank %d: %w", e.stealer.rank, err)))
}
