package profile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Summary describes a stored model.
type Summary struct {
	Key
	Rows []Row `json:"rows"`
	// Fit says in words how times follow from sizes, if that is known.
	Fit string `json:"fit,omitempty"`
	// FitError is a regression's typical relative error, such as 0.03. It is nil
	// where there is no regression.
	FitError *float64 `json:"fit_error,omitempty"`
}

// Row describes one footprint of a task, one size of a kernel's calls, or one
// direction of a link. What does not apply is zero.
type Row struct {
	// Label says which, in words.
	Label     string     `json:"label"`
	Footprint *Footprint `json:"footprint,omitempty"`
	// Count is the number of samples. Mean and Deviation are in seconds.
	Count     int64   `json:"count,omitempty"`
	Mean      float64 `json:"mean_s,omitempty"`
	Deviation float64 `json:"deviation_s,omitempty"`
	// Calibrating says that there are too few samples to predict from.
	Calibrating bool `json:"calibrating,omitempty"`
	// Fit is the row's own line, in words.
	Fit string `json:"fit,omitempty"`
}

func (m *Timings) summary() (s Summary) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, h := range m.histories {
		f := h.footprint
		label := fmt.Sprintf("%d bytes", f.Bytes)
		if terms := f.Terms[:]; f.hasTerms() {
			for terms[len(terms)-1] == 0 {
				terms = terms[:len(terms)-1]
			}
			label += fmt.Sprintf(", terms %.6g", terms)
		}
		if slices.ContainsFunc(m.histories, func(other *history) bool {
			return other != h && other.footprint.Bytes == f.Bytes && other.footprint.Terms == f.Terms
		}) {
			label += fmt.Sprintf(", shapes %04x", f.Shapes>>48)
		}
		mean, deviation := h.moments()
		s.Rows = append(s.Rows, Row{
			Label: label, Footprint: &f, Count: h.count,
			Mean: mean / 1e9, Deviation: deviation / 1e9, Calibrating: h.count < calibrating,
		})
	}
	slices.SortFunc(s.Rows, func(a, b Row) int {
		return compareFootprints(point{Footprint: *a.Footprint}, point{Footprint: *b.Footprint})
	})
	m.refit()
	var words []string
	for _, f := range []fit{m.fits.Load().onSize, m.fits.Load().onTerms} {
		if f.curve == nil {
			continue
		}
		word := f.String()
		if !f.usable() {
			word += " (too poor to use)"
		}
		if words = append(words, word); s.FitError == nil || f.misfit > *s.FitError {
			s.FitError = &f.misfit
		}
	}
	s.Fit = strings.Join(words, "; ")
	return s
}

func (m *Speeds) summary() (s Summary) {
	m.mu.Lock()
	defer m.mu.Unlock()
	byWork := func(a, b sizedSpeed) int { return cmp.Compare(a.CallWork, b.CallWork) }
	for _, speed := range slices.SortedFunc(slices.Values(m.state), byWork) {
		s.Rows = append(s.Rows, Row{
			Label: fmt.Sprintf("%.3g operations", speed.CallWork),
			Count: int64(speed.Samples),
			Mean:  speed.Seconds(speed.CallWork),
			Fit:   fmt.Sprintf("%.3g s + %.3g s × operations", speed.Fixed, speed.PerWork),
		})
	}
	return s
}

func (m *linkModel) summary() Summary {
	link := m.get()
	row := func(label string, way Speed) Row {
		return Row{Label: label, Fit: fmt.Sprintf("%.3g s + bytes at %.3g GB/s", way.Fixed, 1e-9/way.PerWork)}
	}
	return Summary{Rows: []Row{row("to the device", link.ToDevice), row("to the host", link.ToHost)}}
}
