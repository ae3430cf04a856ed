package report

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/tandemrt/tandem/internal/units"
	"github.com/tandemrt/tandem/profile"
)

// Models is the report of tandem models.
type Models struct {
	Models []profile.Summary `json:"models"`
}

// NewModels returns the report of stored models.
func NewModels(models []profile.Summary) Models { return Models{list(models)} }

func (r Models) print(p *page) {
	if len(r.Models) == 0 {
		p.line("no model is stored; runs, plans and tandem profile make them")
	}
	for i, m := range r.Models {
		if i > 0 {
			p.line("")
		}
		p.line("%s on %s", cmp.Or(m.Name, m.Kind), m.Device)
		rows := []string{"  case\tcount\tmean\tdeviation\tfit"}
		for _, row := range m.Rows {
			count, fit := "-", cmp.Or(row.Fit, "-")
			if row.Count > 0 {
				count = strconv.FormatInt(row.Count, 10)
			}
			if row.Calibrating {
				fit = "calibrating"
			}
			rows = append(rows, fmt.Sprintf("  %s\t%s\t%s\t%s\t%s", row.Label, count, secondsOrDash(row.Mean), secondsOrDash(row.Deviation), fit))
		}
		p.table(rows)
		if m.Fit != "" {
			p.line("  fit: %s", m.Fit)
		}
	}
}

func secondsOrDash(seconds float64) string {
	if seconds == 0 {
		return "-"
	}
	return units.Scaled(seconds*1e9, "ns", "us", "ms", "s")
}

// Cleared is the report of tandem models --clear.
type Cleared struct {
	Count int `json:"cleared"`
}

func (r Cleared) print(p *page) { p.field("cleared", "%d", r.Count) }
