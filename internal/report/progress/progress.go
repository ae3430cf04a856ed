// Package progress keeps one line on a terminal that says what a long command is doing. It
// learns that from the runtime's log, and the devices' loads from its statistics.
package progress

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"golang.org/x/term"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/internal/trace"
	"github.com/tandemrt/tandem/internal/units"
)

// A command that ends within quiet shows nothing.
const quiet, refresh = 500 * time.Millisecond, 250 * time.Millisecond

// Line is a slog.Handler, and a writer whose text does not run into the line. Goroutines may
// share it. Whoever starts it must close it.
type Line struct {
	width   func() int
	stop    chan struct{}
	drawing sync.WaitGroup

	mu       sync.Mutex
	terminal io.Writer
	began    time.Time
	// shown is the length of the line on the terminal.
	shown int
	// current is the latest activity, and series the latest that counts its steps.
	current, series activity
	stats           func() tandem.Stats // or nil
	last            tandem.Stats
}

type activity struct {
	what        string
	stage       trace.Stage
	since       time.Time
	done, total int64
	predicted   time.Duration
}

// Start returns nil unless w is a terminal that can redraw a line.
func Start(w io.Writer) *Line {
	f, ok := w.(*os.File)
	if !ok || !term.IsTerminal(int(f.Fd())) || os.Getenv("TERM") == "dumb" {
		return nil
	}
	l := &Line{terminal: w, began: time.Now(), stop: make(chan struct{}), width: func() int {
		if width, _, err := term.GetSize(int(f.Fd())); err == nil && width > 1 {
			return width
		}
		return 80
	}}
	l.drawing.Go(func() {
		for wait := quiet; ; wait = refresh {
			select {
			case now := <-time.After(wait):
				l.draw(now)
			case <-l.stop:
				return
			}
		}
	})
	return l
}

// Close leaves the terminal without the line.
func (l *Line) Close() {
	close(l.stop)
	l.drawing.Wait()
	_, _ = l.Write(nil)
}

// Watch shows the loads of a runtime's devices. With nil, it stops showing them.
func (l *Line) Watch(stats func() tandem.Stats) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.stats, l.last = stats, (tandem.Stats{}); stats != nil {
		l.last = stats()
	}
}

// Write removes the line, which comes back below the text.
func (l *Line) Write(text []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.shown > 0 {
		l.show("")
		_, _ = io.WriteString(l.terminal, "\r") // the next write meets the same error
	}
	return l.terminal.Write(text)
}

// show needs no escape codes, and keeps off the last column, where some terminals wrap.
func (l *Line) show(text string) {
	maxWidth := l.width() - 1
	text = trace.Printable(text, maxWidth)
	length := utf8.RuneCountInString(text)
	_, _ = io.WriteString(l.terminal, "\r"+text+strings.Repeat(" ", max(0, min(l.shown, maxWidth)-length))) // a failed write costs only the status line
	l.shown = length
}

func (l *Line) draw(now time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.current.what == "" {
		return
	}
	parts := []string{clock(now.Sub(l.began))}
	switch elapsed := now.Sub(l.current.since); {
	case l.series.total > 0:
		parts = append(parts, bar(float64(l.series.done)/float64(l.series.total)), fmt.Sprintf("%s %d/%d", l.series.what, l.series.done+1, l.series.total))
		if l.current != l.series && l.current.stage != trace.Running {
			parts = append(parts, l.current.what)
		}
	case elapsed < l.current.predicted:
		parts = append(parts, bar(float64(elapsed)/float64(l.current.predicted)), l.current.what+", ~"+clock(l.current.predicted-elapsed+time.Second-1)+" left")
	default:
		parts = append(parts, l.current.what)
	}
	l.show(strings.Join(append(parts, l.loads()...), "  "))
}

// loads returns each device's load since the last call. Timing a kernel takes no worker, and so shows none.
func (l *Line) loads() (parts []string) {
	if l.stats == nil {
		return nil
	}
	now, tasks := l.stats(), int64(0)
	for i, d := range now.Devices {
		load := float64(d.Busy-l.last.Devices[i].Busy) / float64(d.Workers) / float64(max(1, now.At.Sub(l.last.At)))
		parts, tasks = append(parts, fmt.Sprintf("%s %3.0f%%", d.ID, 100*min(max(load, 0), 1))), tasks+d.Tasks
	}
	if l.last = now; tasks > 0 {
		parts = append(parts, strings.Replace(units.Scaled(float64(tasks), "", "k", "M", "G"), " ", "", 1)+" tasks")
	}
	return parts
}

func clock(d time.Duration) string {
	seconds := int(d.Seconds())
	if seconds >= 3600 {
		return fmt.Sprintf("%d:%02d:%02d", seconds/3600, seconds/60%60, seconds%60)
	}
	return fmt.Sprintf("%d:%02d", seconds/60, seconds%60)
}

func bar(fraction float64) string {
	const width = 12
	full := min(width, int(fraction*width))
	return "[" + strings.Repeat("#", full) + strings.Repeat("-", width-full) + "]"
}

// Enabled implements slog.Handler. A warning is not an activity.
func (l *Line) Enabled(_ context.Context, level slog.Level) bool { return level < slog.LevelWarn }

// Handle takes a record that has a trace.Stage, or a total, for the present activity. It also
// reads the keys kernel, device, predicted and done.
func (l *Line) Handle(_ context.Context, r slog.Record) error {
	a := activity{what: r.Message, since: r.Time}
	for attr := range r.Attrs {
		stage, isStage := attr.Value.Any().(trace.Stage)
		switch v := attr.Value; {
		case isStage:
			a.stage = stage
		case attr.Key == "kernel":
			a.what += " " + v.String()
		case attr.Key == "device":
			a.what += " (" + v.String() + ")"
		case attr.Key == "predicted" && v.Kind() == slog.KindDuration:
			a.predicted = v.Duration()
		case attr.Key == "done" && v.Kind() == slog.KindInt64:
			a.done = v.Int64()
		case attr.Key == "total" && v.Kind() == slog.KindInt64:
			a.total = v.Int64()
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case a.total > 0:
		l.series = a
	case a.stage == "":
		return nil
	case l.current.stage == trace.Running && a.stage == trace.Preparing:
		return nil // what is planned or compiled on the way does not end the run
	}
	l.current = a
	return nil
}

// WithAttrs implements slog.Handler.
func (l *Line) WithAttrs([]slog.Attr) slog.Handler { return l }

// WithGroup implements slog.Handler.
func (l *Line) WithGroup(string) slog.Handler { return l }
