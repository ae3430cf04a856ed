package tandem

import (
	"io"

	"github.com/tandemrt/tandem/analyze"
	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/region"
	"github.com/tandemrt/tandem/internal/report/page"
	"github.com/tandemrt/tandem/sched"
)

// SaveReport writes one HTML page that needs no other file: what limited the run and what to
// try, a timeline, the decision, the critical path, idle time, copies and the models' fit.
// The file is either replaced whole or left as it was. Call it before the program's arrays
// are freed, or the page may lack the time against β.
func (t *Trace) SaveReport(path string) error {
	return t.save(path, func(w io.Writer) error {
		run := page.Run{Title: t.Title, Trace: t.events, Failure: t.failure}
		if r := t.Result; r != nil {
			run.Plan, run.Time, run.Setup, run.Bounds, run.Notes = r.Plan, r.Time, r.Setup, r.Bounds, r.Notes
			if t.machine != nil && t.events.Ranks() == 1 {
				run.Sweep = sweep(*t.machine, t.step, r.Plan)
			}
		}
		return page.Write(w, run)
	})
}

// atHome is models by which all arrays are on the host, wherever a run has left them.
type atHome struct{ analyze.Models }

func (atHome) Valid(d *data.Datum, device int) region.Set {
	if device == sched.CPU {
		return region.SetOf(d.Box())
	}
	return nil
}

func sweep(m analyze.Machine, s Step, plan *Plan) []analyze.Point {
	m.Models = atHome{m.Models}
	r, _, err := newRequest(&m, s.step, nil)
	if err != nil {
		return nil
	}
	r.Effort = explainedEffort
	return m.Sweep(r.Request, plan)
}
