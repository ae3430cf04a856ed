package affine

import "slices"

// Inequalities lists forms that are not negative. It serves symbols that are bounded by each
// other rather than by ranges, and is never modified.
type Inequalities []Form

// With adds that low + gap <= high. It leaves that out if the numbers are too large.
func (known Inequalities) With(low Form, gap int64, high Form) Inequalities {
	slack, ok := high.Plus(-1, low)
	if slack.Constant -= gap; !ok {
		return known
	}
	return append(slices.Clip(known), slack)
}

// maxProofSteps bounds the search for one proof. To give up is always sound.
const maxProofSteps = 200

// Imply reports whether low <= high follows. It eliminates the newest symbol first, by
// each of the inequalities that bound it from the right side in terms of older ones.
func (known Inequalities) Imply(low, high Form) bool {
	steps := 0
	var prove func(f Form, ok bool) bool
	prove = func(f Form, ok bool) bool {
		if steps++; !ok || len(f.Terms) == 0 || steps > maxProofSteps {
			return ok && len(f.Terms) == 0 && f.Constant >= 0
		}
		newest := f.Terms[len(f.Terms)-1]
		unit := Term{newest.Symbol, newest.Coef / Abs(newest.Coef)}
		for _, g := range slices.Backward(known) {
			if len(g.Terms) > 0 && g.Terms[len(g.Terms)-1] == unit && prove(f.Plus(-Abs(newest.Coef), g)) {
				return true
			}
		}
		return false
	}
	return prove(high.Plus(-1, low))
}
