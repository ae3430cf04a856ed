package lanes

import (
	"go/token"
	"maps"
	"slices"

	"github.com/tandemrt/tandem/internal/translate/ir"
	"github.com/tandemrt/tandem/internal/translate/opt"
)

// plan is a body cut into statements that run once for all lanes, and groups,
// which are loops over the lanes that still lack their counter.
type plan struct {
	*vectoriser
	// count, if not nil, holds the number of lanes in a set.
	count *ir.Var
	// varying holds the variables that need a value for each lane.
	varying  ir.VarSet
	confined ir.VarSet
	starts   map[*ir.Loop]map[*ir.Var]*ir.Const
	reads    map[*ir.Var]int
	// on has all its bits set in a lane that runs. In any other it is 0, and resume
	// is the label at which the lane will go on.
	on, resume, any *ir.Var
	pass
}

// pass is one attempt at a plan.
type pass struct {
	out    []ir.Stmt
	groups []*ir.Count
	// group is the open group, and run the statements that will join it under one mask.
	group, run []ir.Stmt
	runMasked  bool
	scalar     bool       // the open group cannot be vectorised
	waiting    []ir.Label // at which some lanes may go on
	// loopOnly holds the variables that only the outermost loop reads. A lane that waits
	// at one of the first left labels has left that loop.
	loopOnly ir.VarSet
	left     int
	// preset, if not 0, is what resume already holds in the lanes that run.
	preset  ir.Label
	someRun bool // not all of them wait

	depth           int // of the loops around the present statement
	diverges, masks bool
}

const (
	// laneCost is what a gather costs in each lane, in operations.
	laneCost = 8
	// longBranch is the operations of about 16 calls of Exp.
	longBranch = 400
)

// plan first assumes that only the index varies between lanes, and repeats until it finds no further variable that does.
func (v *vectoriser) plan(body []ir.Stmt, count *ir.Var) *plan {
	p := &plan{
		vectoriser: v, count: count, varying: v.results(), confined: v.confinedIn(body), reads: ir.Reads(body), starts: findStarts(body),
		on: v.NewVar("on", ir.Int32), resume: v.NewVar("resume", ir.Int32), any: v.NewVar("any", ir.Int32),
	}
	for variable := range p.varying {
		p.reads[variable]++ // after the last round
	}
	p.varying[v.loop.Var], p.varying[v.lane] = true, true
	for size := -1; size != len(p.varying); {
		size = len(p.varying)
		p.pass = pass{someRun: true}
		if ir.Contains[*ir.Exit](body) || ir.Has(body, ir.IsLoop) || ir.Contains[*ir.If](body) {
			p.group = []ir.Stmt{p.turn(true), &ir.Assign{Var: p.resume, Value: word(0)}}
		}
		p.list(body)
		p.flush()
	}
	return p
}

// check stops at the first lane that fails. Other work-items need not run to their end.
func (p *plan) check(c *ir.Check) {
	fails := c.Fails()
	if index, ok := c.Value.(*ir.Convert); ok && c.Want == ir.InRange && index.X.Type() == ir.Int32 {
		// As an unsigned number, a negative index is at least 1<<31.
		fails = ir.Apply(ir.As(ir.Uint32, index.X), token.GEQ, ir.As(ir.Uint32, ir.Minimum.Combine(c.Limit, ir.IntConst(1<<31))))
	}
	mask := maskOf(fails)
	if len(p.waiting) > 0 {
		fails, mask = ir.Apply(p.runs(), token.LAND, fails), ir.Apply(p.on, token.AND, mask)
	}
	p.emit(ir.When(p.poll(mask), p.nested(func() { p.group = []ir.Stmt{ir.When(fails, c.Fault(), &ir.Exit{Label: ir.Stop})} })...))
}

func (p *plan) emit(s ir.Stmt) { p.out = append(p.out, s) }

// nested returns what write emits, as a list of its own.
func (p *plan) nested(write func()) []ir.Stmt {
	p.flush()
	outer := p.out
	p.out = nil
	write()
	p.flush()
	inner := p.out
	p.out = outer
	return inner
}

func (p *plan) list(list []ir.Stmt) {
	if p.depth > 0 {
		list = unfold(list)
	}
	for i, s := range list {
		if !p.runsOnce(s) {
			p.inLanes(s)
			continue
		}
		if !p.someRun && !isSpeculatable(s) {
			// What no lane would have run may divide by zero, read stray memory or never end.
			p.someRun = true
			p.emit(ir.When(p.poll(p.on), p.nested(func() { p.list(list[i:]) })...))
			p.someRun = false
			return
		}
		p.once(s)
	}
}

// isSpeculatable reports whether s may run though no lane would have reached it.
func isSpeculatable(s ir.Stmt) bool {
	assign, assigns := s.(*ir.Assign)
	_, opens := s.(*ir.Block)
	return opens || assigns && !opt.MayTrap(assign.Value)
}

// isUniform reports whether s itself does the same in all lanes that run.
func (p *plan) isUniform(s ir.Stmt) bool {
	v := ir.Target(s)
	return !p.varying.ReadBy(s) && (v == nil || !p.varying[v] && (len(p.waiting) == 0 || p.confined[v]))
}

// runsOnce reports whether s goes outside the loops over the lanes.
func (p *plan) runsOnce(s ir.Stmt) bool {
	switch s := s.(type) {
	case *ir.Assign:
		return p.isUniform(s)
	case *ir.Check:
		return p.isUniform(s) || !opt.MayTrap(s.Fails())
	case *ir.Block:
		if slices.Contains(p.serial, s.Label) {
			return false
		}
	case *ir.Load:
		return p.isUniform(s) && !p.isPrivate(s.Array) && !p.ordered[s.Array]
	}
	whole := []ir.Stmt{s}
	if ir.Has(whole, p.isLifted) || p.count != nil && ir.Assigned(whole)[p.count] {
		return true
	}
	// gcc gives up on a load from one place that only some lanes make, and takes few branches out of a loop.
	_, branches := s.(*ir.If)
	return !ir.Has(whole, ir.IsLoop) && !p.isOrdered(whole) && (ir.Has(whole, p.isBroadcast) || ir.Contains[*ir.Check](whole) ||
		branches && p.isUniform(s) && ir.Touches(whole, func(*ir.Element, bool) bool { return true }))
}

func (p *plan) isBroadcast(s ir.Stmt) bool {
	load, ok := s.(*ir.Load)
	return ok && !p.isPrivate(load.Array) && !p.ordered[load.Array] && !p.varying.ReadBy(s) && p.confined[load.Var]
}

// isLifted reports whether s is a loop that should go outside the loop over the lanes, which then run it in step.
func (p *plan) isLifted(s ir.Stmt) bool {
	whole := []ir.Stmt{s}
	if ir.Has(whole, isTransposing) {
		return true
	}
	if !ir.IsLoop(s) || isLanes(s) || p.apart[ir.Target(s)] || p.isOrdered(whole) {
		return false
	}
	scattered := 0
	ir.Walk(whole, func(s ir.Stmt) {
		_, checks := s.(*ir.Check)
		if e, _ := ir.Touched(s); (checks || e != nil) && p.varying.ReadBy(s) {
			scattered++
		}
	})
	_, counts := s.(*ir.Count)
	return counts && !p.varying.ReadBy(s) || operationsOf(whole) >= laneCost*scattered
}

func (p *plan) once(s ir.Stmt) {
	if isTransposing(s) {
		p.flush()
		p.emit(s)
		return
	}
	if check, ok := s.(*ir.Check); ok && !p.isUniform(s) {
		p.check(check)
		return
	}
	switch s := s.(type) {
	case *ir.Block:
		p.block(s)
	case *ir.If:
		p.branch(s)
	case *ir.Count:
		if p.isUniform(s) && (p.confined[s.Var] || len(ir.Escapes(s.Body)) == 0) {
			p.repeat(s, typicalTrips(s), s.Body, s.Body...)
			return
		}
		end, advance := p.NewLabel(), &ir.Assign{Var: s.Var, Value: s.Next()}
		p.varying[s.Var] = true
		p.list([]ir.Stmt{&ir.Assign{Var: s.Var, Value: s.From}})
		body := slices.Concat([]ir.Stmt{ir.When(ir.Not(s.Test()), &ir.Exit{Label: end})}, s.Body, []ir.Stmt{advance})
		p.within(end, func() { p.repeat(&ir.Loop{}, typicalTrips(s), body, s.Body...) })
	case *ir.Loop:
		p.repeat(s, typicalTrips(s), s.Body, s.Body...)
	default:
		// It moves ahead of the open group where it can, so that groups stay long.
		open, v := slices.Concat(p.group, p.run), ir.Target(s)
		_, loads := s.(*ir.Load)
		if ir.Read(open)[v] || loads && ir.Touches(open, func(e *ir.Element, writes bool) bool { return writes && !p.isPrivate(e.Array) }) {
			p.flush()
		}
		p.emit(s)
	}
}

func (p *plan) block(b *ir.Block) { p.within(b.Label, func() { p.list(b.Body) }) }

// within writes the body of a block, and lets the lanes that left it go on.
func (p *plan) within(label ir.Label, write func()) {
	write()
	if slices.Contains(p.waiting, label) {
		p.closeRun()
		back := maskOf(ir.Apply(p.resume, token.EQL, word(label)))
		p.group = append(p.group, &ir.Assign{Var: p.on, Value: ir.Apply(p.on, token.OR, back)}, blend(p.resume, back, word(p.preset)))
	}
	p.waiting = slices.DeleteFunc(p.waiting, func(l ir.Label) bool { return l == label })
	p.someRun = len(p.waiting) == 0
}

func (p *plan) branch(b *ir.If) {
	if p.isUniform(b) {
		someRun := p.someRun
		then := p.nested(func() { p.list(b.Then) })
		someRun, p.someRun = p.someRun, someRun
		otherwise := p.nested(func() { p.list(b.Else) })
		p.someRun = p.someRun && someRun
		p.emit(&ir.If{Site: b.Site, Cond: b.Cond, Then: then, Else: otherwise})
		return
	}
	if len(b.Then) == 0 {
		b = ir.When(ir.Not(b.Cond), b.Else...)
	}
	second, end := p.NewLabel(), p.NewLabel()
	p.within(end, func() {
		p.within(second, func() {
			p.inLanes(ir.When(ir.Not(b.Cond), &ir.Exit{Label: second}))
			if p.list(b.Then); len(b.Else) > 0 {
				p.inLanes(&ir.Exit{Label: end})
			}
		})
		p.list(b.Else)
	})
}

// repeat writes a loop, which some lane enters. It ends early once all have left.
// original is the body as the kernel has it.
func (p *plan) repeat(loop ir.Stmt, trips int, body []ir.Stmt, original ...ir.Stmt) {
	p.closeRun()
	escapes, end := ir.Escapes(body), p.NewLabel()
	// If there is one way out, a lane need not note each time that it takes it.
	if outer := p.preset; len(escapes) == 1 && escapes[0] != outer {
		p.presetResume(escapes[0])
		defer func() {
			if p.preset = 0; outer != 0 {
				p.presetResume(outer)
			}
		}()
	}
	p.await(escapes)
	if p.depth == 0 {
		p.loopOnly, p.left = ir.VarSet{}, len(p.waiting)
		for v, reads := range ir.Reads(original) {
			p.loopOnly[v] = reads == p.reads[v]
		}
		defer func() { p.loopOnly = nil }()
	}
	if open, ok := loop.(*ir.Loop); ok {
		loop, body = p.numberRounds(body, trips, p.starts[open])
	}
	p.diverges, p.depth, p.someRun = p.diverges || len(escapes) > 0, p.depth+1, true
	inner := p.nested(func() {
		if p.list(body); len(escapes) > 0 {
			p.emit(ir.When(ir.Not(p.poll(p.on)), &ir.Exit{Label: end}))
		}
	})
	p.depth, p.someRun = p.depth-1, len(escapes) == 0
	p.emit(&ir.Block{Label: end, Body: []ir.Stmt{ir.MapLists(loop, func([]ir.Stmt) []ir.Stmt { return inner })}})
}

func (p *plan) await(labels []ir.Label) {
	for _, label := range labels {
		if p.someRun, p.masks = false, true; !slices.Contains(p.waiting, label) {
			p.waiting = append(p.waiting, label)
		}
	}
}

// poll ends the open group, after which the result tells whether a mask is set in some lane.
func (p *plan) poll(mask ir.Expr) ir.Expr {
	if p.closeRun(); p.staysScalar(p.group) {
		p.flush()
	}
	p.emit(&ir.Assign{Var: p.any, Value: word(0)})
	p.group = append(p.group, &ir.Assign{Var: p.any, Value: ir.Apply(p.any, token.OR, mask)})
	p.flush()
	last := p.groups[len(p.groups)-1]
	last.Partials = append(last.Partials, ir.Partial{Var: p.any, Op: ir.Or})
	return ir.Apply(p.any, token.NEQ, word(0))
}

func (p *plan) staysScalar(list []ir.Stmt) bool {
	return ir.Has(list, ir.IsLoop) || p.isOrdered(list) || ir.Contains[*ir.Fault](list) || ir.Contains[*ir.Check](list)
}

// inLanes adds a statement to the open group, or to a new one if only one of them
// can be vectorised.
func (p *plan) inLanes(s ir.Stmt) {
	if branch, ok := s.(*ir.If); ok && len(branch.Else) == 0 {
		// A vector would compute these anyway, and gcc vectorises no call near a branch.
		end := slices.IndexFunc(branch.Then, func(s ir.Stmt) bool { return !isSpeculatable(s) || !p.confined[ir.Target(s)] })
		if end > 0 && operationsOf(branch.Then[:end]) > longBranch {
			p.list(branch.Then[:end])
			p.flush()
			s = ir.When(branch.Cond, branch.Then[end:]...)
		}
	}
	whole := []ir.Stmt{s}
	maps.Copy(p.varying, ir.Assigned(whole))
	stalls := ir.Has(whole, func(s ir.Stmt) bool {
		store, ok := s.(*ir.Store)
		return ok && !p.scalar && p.count != nil && !p.inner && loadsBeside(slices.Concat(p.group, p.run), store)
	})
	if scalar := p.staysScalar(whole); scalar != p.scalar || stalls {
		p.flush()
		p.scalar = scalar
	}
	p.verdict.Partly = p.verdict.Partly || p.scalar && (p.isOrdered(whole) || ir.IsLoop(s) && p.varying.ReadBy(s))
	if p.withoutBranch(s) {
		return
	}
	if len(p.run) == 0 {
		p.runMasked = len(p.waiting) > 0
	}
	p.run = append(p.run, s)
	p.await(ir.Escapes(whole))
}

func (p *plan) flush() {
	if p.closeRun(); len(p.group) == 0 {
		return
	}
	group := &ir.Count{Body: p.group, Role: ir.Lanes}
	if p.staysScalar(p.group) {
		group.Role = ir.InTurn
	}
	assigned := ir.Assigned(p.group)
	group.Partials = slices.DeleteFunc(slices.Clone(p.partials), func(partial ir.Partial) bool { return !assigned[partial.Var] })
	p.scalar = false
	p.group, p.groups = nil, append(p.groups, group)
	p.emit(group)
}
