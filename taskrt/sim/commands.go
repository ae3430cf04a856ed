package sim

import "sync/atomic"

// commandQueue takes what the program does to the goroutine that advances the time, if there is one.
type commandQueue struct {
	batch   []command
	batches chan []command
	// drained answers a nil page, once all before it have been performed.
	drained chan struct{}
	// ended brings what that goroutine panicked with, as a user's policy may, or nil.
	ended     chan any
	abandoned atomic.Bool
}

// command is the submission of a job, or else anything that other does.
type command struct {
	job   *job
	other func()
}

const batchSize, maxCommands = 256, 1 << 15

func (s *Simulation) enqueue(l command) {
	q := &s.queue
	if s.node != nil {
		s.node.hold(l)
		return
	}
	if !s.options.Long {
		s.execute(l)
		return
	}
	if q.batches == nil {
		// The reader takes half a window at once, and then nothing while that runs.
		q.batches, q.ended = make(chan []command, 4+min(s.options.Window, maxCommands)/batchSize), make(chan any, 1)
		q.drained = make(chan struct{})
		go s.consume(q.batches, q.ended)
	}
	if q.batch = append(q.batch, l); len(q.batch) == batchSize {
		q.batches <- q.batch
		q.batch = make([]command, 0, batchSize)
	}
}

func (s *Simulation) consume(batches <-chan []command, ended chan<- any) {
	defer func() {
		ended <- recover()
		for batch := range batches { // so that the program does not wait for ever
			if batch == nil {
				s.queue.drained <- struct{}{}
			}
		}
	}()
	for batch := range batches {
		if batch == nil {
			s.queue.drained <- struct{}{}
		}
		for _, l := range batch {
			s.execute(l)
		}
	}
}

func (s *Simulation) execute(l command) {
	switch {
	case s.queue.abandoned.Load():
	case l.job != nil:
		s.submit(l.job)
	default:
		l.other()
	}
}

// Abandon makes the time stand still, so that Close returns soon, and with an error if
// tasks are left. Any goroutine may call it.
func (s *Simulation) Abandon() { s.queue.abandoned.Store(true) }

// drain returns when the commands so far have run.
func (q *commandQueue) drain() {
	if q.batches != nil {
		q.batches <- q.batch
		q.batches <- nil
		<-q.drained
		q.batch = q.batch[:0]
	}
}

// finish returns when all commands have run.
func (q *commandQueue) finish() {
	if q.batches == nil {
		return
	}
	q.batches <- q.batch
	close(q.batches)
	if cause := <-q.ended; cause != nil {
		panic(cause)
	}
}
