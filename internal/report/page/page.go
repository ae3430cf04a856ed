// Package page writes the report of a run as one HTML file that needs no other. It works
// from a trace and a plan, and runs nothing.
package page

import (
	"cmp"
	"crypto/sha256"
	_ "embed" // for the page's parts
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"strconv"
	"sync"
	"time"

	"github.com/tandemrt/tandem/analyze"
	"github.com/tandemrt/tandem/internal/trace"
	"github.com/tandemrt/tandem/internal/units"
	"github.com/tandemrt/tandem/taskrt/bound"
)

// Run is what a page tells of. All but Trace may be left out.
type Run struct {
	Title       string
	Trace       *trace.Trace
	Plan        *analyze.Plan
	Time, Setup time.Duration
	Bounds      *bound.Bounds
	Notes       []string
	// Failure is what ended the run early, if anything did.
	Failure error
	// Sweep is in the order of Beta.
	Sweep []analyze.Point
}

var (
	//go:embed page.html
	markup string
	//go:embed page.css
	style string
	//go:embed timeline.js
	script string
)

var parsed = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("page").Funcs(template.FuncMap{
		"time": units.Duration, "percent": percent, "count": count, "color": color, "name": short,
		"bytes":  func(n int64) string { return units.Bytes(float64(n)) },
		"digits": units.ThreeDigits,
		"style":  func() template.CSS { return template.CSS(style) },
		"script": func() template.JS { return template.JS(script) },
		"scriptHash": func() string {
			sum := sha256.Sum256([]byte(script))
			return "sha256-" + base64.StdEncoding.EncodeToString(sum[:])
		},
	}).Parse(markup))
})

// view is a run as the template sees it.
type view struct {
	Run
	*figures
	Verdict        verdict
	Timeline       timeline
	Curve, Scatter *chart
}

// Write writes the page. The template escapes all text, and the page's policy lets no script
// run but its own and nothing be fetched.
func Write(w io.Writer, r Run) error {
	v := &view{Run: r, figures: newFigures(r.Trace)}
	v.Title, v.Time = cmp.Or(r.Title, "a run"), cmp.Or(r.Time, v.End)
	v.Verdict, v.Timeline = v.judge(), newTimeline(r.Trace, v.Explanation)
	v.Curve, v.Scatter = v.curve(), v.scatter()
	return parsed().Execute(w, v)
}

// How says how the times were found.
func (v *view) How() string {
	if v.Trace.Simulated() {
		return "simulated"
	}
	return "measured"
}

// bar is a row in a table of times that are drawn to one scale.
type bar struct {
	Label, Remark string
	Time          time.Duration
	// Length is in percent of the longest.
	Length float64
	Class  string
}

func toScale(bars []bar) []bar {
	longest := time.Duration(1)
	for _, b := range bars {
		longest = max(longest, b.Time)
	}
	for i := range bars {
		bars[i].Length = 100 * ratio(bars[i].Time, longest)
	}
	return bars
}

// Candidates has the predictions, and then what became of the chosen one.
func (v *view) Candidates() (bars []bar) {
	marked := false
	for _, c := range v.Plan.Candidates {
		b := bar{Label: string(c.Strategy) + " " + c.Scheduler, Time: c.Predicted, Remark: c.Skipped}
		if !marked && c.Skipped == "" && c.Strategy == v.Plan.Strategy && c.Forecast == v.Plan.Forecast {
			b.Class, b.Remark, marked = "chosen", "chosen", true
		}
		bars = append(bars, b)
	}
	if !marked {
		bars = append(bars, bar{Label: string(v.Plan.Strategy), Time: v.Plan.Predicted, Class: "chosen", Remark: "chosen"})
	}
	return toScale(append(bars, bar{Label: v.How(), Time: v.Time, Class: "actual", Remark: v.Surprise()}))
}

// Surprise holds the run's time against the prediction.
func (v *view) Surprise() string {
	if v.Plan == nil || v.Plan.Predicted == 0 || v.Failure != nil {
		return ""
	}
	return signed(ratio(v.Time, v.Plan.Predicted)-1) + " on the prediction"
}

// Floors has the bounds, and then the time.
func (v *view) Floors() []bar {
	return toScale([]bar{
		{Label: "all work, evenly spread", Time: v.Bounds.Area},
		{Label: "longest chain, at its fastest", Time: v.Bounds.CriticalPath},
		{Label: "bound, from both", Time: v.Bounds.Mixed, Class: "chosen"},
		{Label: v.How(), Time: v.Time, Class: "actual"},
	})
}

// OfBound returns the time over the bound, or 0 if there is none.
func (v *view) OfBound() float64 {
	if v.Bounds == nil {
		return 0
	}
	return ratio(v.Time, v.Bounds.Mixed)
}

func ratio(a, b time.Duration) float64 {
	if b == 0 {
		return 0
	}
	return float64(a) / float64(b)
}

func percent(fraction float64) string {
	if fraction > 0 && fraction < 0.005 {
		return "<1%"
	}
	return fmt.Sprintf("%.0f%%", 100*fraction)
}

func signed(fraction float64) string {
	if text := fmt.Sprintf("%+.0f%%", 100*fraction); text[1:] != "0%" {
		return text
	}
	return "±0%"
}

func count(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", count(n/1000), n%1000)
}

func color(name int32) string { return fmt.Sprintf("#%06x", trace.Color(int(name))) }

// short returns a user's name as it fits into a sentence or a cell.
func short(name string) string { return trace.Printable(name, 60) }
