package sim

import "sync/atomic"

// script takes what the program does to the goroutine that advances the time, if there is one.
type script struct {
	page  []line
	pages chan []line
	// drained answers a nil page, once all before it have been performed.
	drained chan struct{}
	// ended brings what that goroutine panicked with, as a user's policy may, or nil.
	ended     chan any
	abandoned atomic.Bool
}

// line is the submission of a job, or else anything that other does.
type line struct {
	job   *job
	other func()
}

const pageLines, mostLines = 256, 1 << 15

func (s *Simulation) play(l line) {
	sc := &s.script
	if s.node != nil {
		s.node.hold(l)
		return
	}
	if !s.options.Long {
		s.perform(l)
		return
	}
	if sc.pages == nil {
		// The reader takes half a window at once, and then nothing while that runs.
		sc.pages, sc.ended = make(chan []line, 4+min(s.options.Window, mostLines)/pageLines), make(chan any, 1)
		sc.drained = make(chan struct{})
		go s.read(sc.pages, sc.ended)
	}
	if sc.page = append(sc.page, l); len(sc.page) == pageLines {
		sc.pages <- sc.page
		sc.page = make([]line, 0, pageLines)
	}
}

func (s *Simulation) read(pages <-chan []line, ended chan<- any) {
	defer func() {
		ended <- recover()
		for page := range pages { // so that the program does not wait for ever
			if page == nil {
				s.script.drained <- struct{}{}
			}
		}
	}()
	for page := range pages {
		if page == nil {
			s.script.drained <- struct{}{}
		}
		for _, l := range page {
			s.perform(l)
		}
	}
}

func (s *Simulation) perform(l line) {
	switch {
	case s.script.abandoned.Load():
	case l.job != nil:
		s.submit(l.job)
	default:
		l.other()
	}
}

// Abandon makes the time stand still, so that Close returns soon, and with an error if
// tasks are left. Any goroutine may call it.
func (s *Simulation) Abandon() { s.script.abandoned.Store(true) }

// drain returns when the lines so far have been performed.
func (sc *script) drain() {
	if sc.pages != nil {
		sc.pages <- sc.page
		sc.pages <- nil
		<-sc.drained
		sc.page = sc.page[:0]
	}
}

// finish returns when all lines have been performed.
func (sc *script) finish() {
	if sc.pages == nil {
		return
	}
	sc.pages <- sc.page
	close(sc.pages)
	if cause := <-sc.ended; cause != nil {
		panic(cause)
	}
}
