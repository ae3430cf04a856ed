package program

import (
	"slices"

	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/invalid"
)

// Item is a leaf of a program, standing for Weight executions like it. Where the
// program waits for results, as an Until and a Later do, there is a nil Host.
type Item struct {
	Step
	Weight float64
	// Loop numbers the outermost loop around the item from 1, and is 0 if none.
	Loop int
	// Phase is that of Phases.
	Phase int
	// Segment is the same for items between which the sample leaves nothing out.
	Segment int
	// VaryingRange is set in a sampled loop whose ranges change from round to round.
	VaryingRange bool
}

// Phases numbers the parts of a program as it is walked: each outermost loop of
// several rounds is one, and so is what lies between two.
type Phases struct{ current, depth int }

// InPhase returns the Phases of an Item's Phase.
func InPhase(phase int) Phases { return Phases{current: phase} }

// Current returns the number of the phase, from 0.
func (p *Phases) Current() int { return p.current }

// InLoop reports whether the phase is a loop.
func (p *Phases) InLoop() bool { return p.depth > 0 }

// Enter is called before a loop, and reports whether that is a phase.
func (p *Phases) Enter(l *Loop) bool {
	if l.Rounds() < 2 {
		return false
	}
	if p.depth++; p.depth == 1 {
		p.current++
	}
	return p.depth == 1
}

// Leave is called after it.
func (p *Phases) Leave(l *Loop) {
	if l.Rounds() >= 2 {
		if p.depth--; p.depth == 0 {
			p.current++
		}
	}
}

// Outline is a sample of a program's leaves, in order. Its size is bounded
// however many rounds the loops have.
type Outline struct {
	Items []Item
	// Guessed is set if a loop may stop early, so that its rounds are a guess.
	Guessed bool
	// Loops is set if there is one of several rounds.
	Loops bool
	// Step is the program itself.
	Step Step
}

// GuessedRounds is the most rounds that are counted for a loop that may stop early.
const GuessedRounds = 100

// maxItems is the size beyond which an outline takes one round of each loop.
const maxItems = 2048

// NewOutline samples a program. It returns the first error that it meets.
func NewOutline(s Step) (*Outline, error) {
	o := &Outline{Step: s}
	w := walker{sampled: true, visit: func(item Item) error {
		o.Items = append(o.Items, item)
		return nil
	}}
	err := w.step(s, Item{Weight: 1})
	o.Guessed, o.Loops = w.guessed, w.loops > 0
	return o, err
}

// Unroll visits every leaf of a program, but at most GuessedRounds rounds of a loop
// that may stop early. It returns the first error that it meets.
func Unroll(s Step, visit func(Item) error) error {
	return (&walker{visit: visit}).step(s, Item{Weight: 1})
}

// CheckInner returns an error if a step that is inside another has settings that
// only a whole program may have.
func (s Step) CheckInner() error {
	if s.Placement != nil && (s.Strategy != "" || s.Split != nil) {
		return invalid.Errorf("Strategy and Split apply to a whole program: put them on the step that the runtime is given")
	}
	return nil
}

type walker struct {
	visit            func(Item) error
	sampled, guessed bool
	phases           Phases
	items, loops     int
	gaps             int
}

func (w *walker) leaf(n Node, item Item) error {
	w.items++
	item.Node, item.Phase, item.Segment = n, w.phases.Current(), w.gaps
	return w.visit(item)
}

func (w *walker) step(s Step, around Item) error {
	if err := s.CheckInner(); err != nil && around.Node != nil {
		return err
	}
	around.Step = Step{s.Node, s.Within(around.Settings)}
	switch n := s.Node.(type) {
	case nil:
		return nil
	case Failure:
		return n.Err
	case Seq:
		for _, inner := range n {
			if err := w.step(inner, around); err != nil {
				return err
			}
		}
		return nil
	case *Later:
		if _, several := n.Like.Node.(Seq); !several {
			if err := w.leaf(Host(nil), around); err != nil {
				return err
			}
		}
		return w.step(n.Like, around)
	case *Loop:
		return w.loop(n, around)
	case *Call:
		if n.RangeErr != nil {
			return n.RangeErr
		}
	}
	return w.leaf(s.Node, around)
}

func (w *walker) loop(l *Loop, around Item) error {
	if w.sampled && w.items <= maxItems {
		if err := l.checkBody(); err != nil {
			return err
		}
	}
	if w.phases.Enter(l) {
		w.loops++
		around.Loop = w.loops
	}
	defer w.phases.Leave(l)
	n := l.Rounds()
	if l.Done != nil {
		w.guessed, n = true, min(n, GuessedRounds)
	}
	// The first two rounds bring the data to where it will stay. Two later pairs
	// stand for the rest: pairs, as loops often trade two arrays each round.
	var rounds []int
	later, weighted := 1.0, func(i int) bool { return i >= 2 }
	switch {
	case w.sampled && w.items > maxItems && n > 0:
		rounds, around.Weight = []int{0}, around.Weight*float64(n)
	case w.sampled && n > 6:
		a := max(2, n/4) &^ 1
		b := max(a+2, n-n/4-2) &^ 1
		rounds, later = []int{0, 1, a, a + 1, b, b + 1}, float64(n-2)/4
		// Where the range changes, the round after a gap fetches all that those in the
		// gap would have. It must then count only once.
		if n >= 16 && volume(l.Body(l.From+a)) != volume(l.Body(l.From+b)) {
			rounds, later = []int{0, 1, a - 2, a - 1, a, a + 1, b - 2, b - 1, b, b + 1}, float64(n-6)/4
			weighted, around.VaryingRange = func(i int) bool { return i >= 2 && i%4 < 2 }, true
		}
	default:
		for round := range n {
			if err := w.round(l, round, around); err != nil {
				return err
			}
		}
	}
	for i, round := range rounds {
		inner := around
		if weighted(i) {
			inner.Weight *= later
		}
		if err := w.round(l, round, inner); err != nil {
			return err
		}
		if next := round + 1; next < l.Rounds() && !slices.Contains(rounds, next) {
			w.gaps++
		}
	}
	return nil
}

// volume sums the sizes of the ranges of a step's calls, but for those in its loops.
func volume(s Step) (items int) {
	switch n := s.Node.(type) {
	case *Call:
		return n.Over.Size()
	case *Later:
		return volume(n.Like)
	case Seq:
		for _, inner := range n {
			items += volume(inner)
		}
	}
	return items
}

func (w *walker) round(l *Loop, round int, around Item) error {
	err := w.step(l.Body(l.From+round), around)
	if err == nil && l.Done != nil {
		err = w.leaf(Host(nil), around)
	}
	return err
}

// Work is a call or a task, with what it does to arrays.
type Work struct {
	Item
	Name    string
	Builtin bool
	Uses    []data.Use
}

// Works returns the outline's calls and tasks.
func (o *Outline) Works() []Work {
	var works []Work
	for _, item := range o.Items {
		switch n := item.Node.(type) {
		case *Call:
			works = append(works, Work{item, n.Kernel.Name, n.Kernel.Builtin, n.Bind(false).Uses(n.Over)})
		case Task:
			works = append(works, Work{item, n.Name(), n.Builtin(), n.Uses()})
		}
	}
	return works
}
