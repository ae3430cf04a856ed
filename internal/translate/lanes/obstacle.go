package lanes

import "github.com/tandemrt/tandem/internal/translate/ir"

// Obstacle tells the user what hinders work-items from running in step, and what to change.
type Obstacle struct{ Reason, Advice string }

// diagnose returns the obstacle that concerns most of a body's work, if there is one. serial is
// set if it keeps a part of the body scalar even where the rest has lanes.
func diagnose(along slopes, body []ir.Stmt, relaxed bool) (_ Obstacle, serial bool) {
	if privateBytes(body) > maxLaneBytes {
		return Obstacle{"its fixed arrays are too large to give one to each lane", "make the fixed arrays smaller"}, true
	}
	var work, uneven, longest, accesses, scattered, hottest float64
	var loop ir.Stmt
	var element, updated *ir.Element
	weighted(body, 1, func(s ir.Stmt, times float64) {
		work += times * float64(ir.Cost(s))
		if differs := ir.IsLoop(s) && (along.dependent.ReadBy(s) || leavesUnevenly(along, s)); differs {
			own := 0.0
			weighted([]ir.Stmt{s}, times, func(s ir.Stmt, times float64) { own += times * float64(ir.Cost(s)) })
			if uneven += own; own > longest {
				loop, longest = s, own
			}
		}
		e, _ := ir.Touched(s)
		if e == nil {
			return
		}
		if _, updates := s.(*ir.Update); updates && along.element(e) == irregular && updated == nil {
			updated = e
		}
		if accesses += times; !along.element(e).interleaved() {
			if scattered += times; times > hottest || times == hottest && along.element(e) == irregular {
				element, hottest = e, times
			}
		}
	})
	switch {
	case updated != nil:
		return Obstacle{"several work-items may update " + updated.Text + ", so the updates are made one at a time",
			"if each element can collect its own terms, make the elements the work-items"}, true
	case 2*uneven > work:
		return loopObstacle(loop, body, relaxed), true
	case 8*scattered <= accesses:
		return Obstacle{}, false
	case element.Array.Local():
		return Obstacle{"it picks single elements of a table or a local array", "compute the table's values, if a formula is short"}, false
	case along.element(element) == irregular:
		return Obstacle{"the work-items reach scattered elements at " + element.Text, "if the data allows it, order it so that neighbouring work-items use adjacent elements"}, false
	}
	return Obstacle{"neighbouring work-items are far apart at " + element.Text, "lay the array out so that neighbouring work-items use adjacent elements"}, false
}

// leavesUnevenly reports whether work-items may leave a loop early, in different rounds.
func leavesUnevenly(along slopes, loop ir.Stmt) bool {
	body := ir.Lists(loop)[0]
	return len(ir.Escapes(body)) > 0 && ir.Has(body, func(s ir.Stmt) bool {
		_, branches := s.(*ir.If)
		return branches && along.dependent.ReadBy(s) && len(ir.Escapes([]ir.Stmt{s})) > 0
	})
}

func loopObstacle(s ir.Stmt, body []ir.Stmt, relaxed bool) Obstacle {
	loop, counts := s.(*ir.Count)
	if !counts || len(ir.Escapes(loop.Body)) > 0 {
		return Obstacle{"the work-items leave a loop in different rounds", "if its rounds are few, let all work-items make all of them, and skip rounds with an if"}
	}
	o := Obstacle{"the bounds of its longest loop differ from item to item", "if the bounds differ little, give all work-items the widest, and skip rounds with an if"}
	if ir.Dependent(body, ir.VarSet{}, ir.IsLoad).ReadBy(s) {
		o = Obstacle{"the bounds of its longest loop come from data", "if the lists are about equally long, pad them to one length, as the rows of a Grid"}
	}
	sums := ir.Has(loop.Body, func(s ir.Stmt) bool {
		op, _, ok := contribution(s)
		return ok && op == ir.Add && ir.Target(s).T.IsFloat()
	})
	if sums && !relaxed {
		o.Advice = "mark the kernel //tandem:relaxed if that loop may add its terms in any order; or, " + o.Advice
	}
	return o
}
