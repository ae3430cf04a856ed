package analyze

import (
	"fmt"
	"slices"

	"github.com/tandemrt/tandem/internal/lower"
	"github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/partition"
)

// Replanner plans parts of a program that is running: the rest of a loop whose devices have
// changed their speeds, or a call that was started before those were known. It is for one goroutine.
type Replanner struct {
	// Strategy is that of the program's Request.
	Strategy Strategy

	// longest is the longest of the plans that were made for want of one for the whole, and
	// total their sum.
	longest *Plan
	total   Forecast
}

// Replan maps a part of the program, whose results stay where they are made. incumbent is as in a Request.
func (r *Replanner) Replan(m *Machine, part program.Step, incumbent *partition.Layout) (*lower.Mapping, error) {
	outline, err := program.NewOutline(part.Forced("", nil))
	if err != nil {
		return nil, err
	}
	const minEffort = 500
	choice, err := Request{Machine: m, Outline: outline, Strategy: r.Strategy, Resident: true, Effort: minEffort, Incumbent: incumbent, OneLayout: true}.Choose()
	if err != nil {
		return nil, err
	}
	if plan := choice.Plan; incumbent == nil {
		r.total = Forecast{r.total.Predicted + plan.Predicted, r.total.Bytes + plan.Bytes, r.total.Joules + plan.Joules}
		if r.longest == nil || plan.Predicted > r.longest.Predicted {
			r.longest = plan
		}
	}
	return &choice.Mapping, nil
}

// Amend puts into the plan with which a run began what was planned in its place, if anything.
func (r *Replanner) Amend(first *Choice) {
	plan, later := first.Plan, r.longest
	if later == nil {
		return
	}
	plan.Phase, plan.Phases, plan.Reason, plan.Forecast, plan.Candidates = later.Phase, nil, later.Reason, r.total, nil
	plan.RGC, plan.RGD, plan.Beta = later.RGC, later.RGD, later.Beta
	if at := first.untimedNote; at > 0 {
		plan.Notes, first.untimedNote = slices.Delete(plan.Notes, at-1, at), 0
	}
	Note(plan, "the devices were timed on the first of the work, and the plan was made after that")
}

// MoveNotes tells how often a run moved its cut between the devices, and between the ranks.
func MoveNotes(betweenDevices, betweenRanks int) (notes []string) {
	if betweenDevices > 0 {
		notes = append(notes, fmt.Sprintf("the devices' speeds changed, so the cut moved (times: %d)", betweenDevices))
	}
	if betweenRanks > 0 {
		notes = append(notes, fmt.Sprintf("the ranks' speeds differed from the cut between them, so it moved (times: %d)", betweenRanks))
	}
	return notes
}
