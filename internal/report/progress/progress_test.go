package progress

import (
	"io"
	"log/slog"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/internal/trace"
)

// screen is a terminal's lines.
type screen struct {
	lines  []string
	column int
}

func (s *screen) Write(text []byte) (int, error) {
	for _, r := range string(text) {
		switch line := []rune(s.lines[len(s.lines)-1]); r {
		case '\r':
			s.column = 0
		case '\n':
			s.lines, s.column = append(s.lines, ""), 0
		default:
			s.lines[len(s.lines)-1] = string(line[:s.column]) + string(r) + string(line[min(len(line), s.column+1):])
			s.column++
		}
	}
	return len(text), nil
}

func TestLine(t *testing.T) {
	terminal, width := &screen{lines: []string{""}}, 80
	l := &Line{terminal: terminal, width: func() int { return width }, stop: make(chan struct{}), began: time.Now()}
	log := slog.New(l)
	want := func(after time.Duration, text string) {
		t.Helper()
		l.draw(l.current.since.Add(after))
		if got := strings.TrimRight(terminal.lines[len(terminal.lines)-1], " "); !strings.HasSuffix(got, text) || len(got) >= width+len("…") {
			t.Errorf("got %q, want %q at its end", got, text)
		}
	}
	log.Info("timing", "kernel", "he\x1b[2Jat", "device", "cpu", trace.Preparing.Attr())
	log.Info("nothing happened")
	want(0, "  timing he [2Jat (cpu)")

	stats := tandem.Stats{At: l.began, Devices: []tandem.DeviceStats{{ID: "cpu", Workers: 2}, {ID: "cuda:0", Workers: 1}}}
	l.Watch(func() tandem.Stats { return stats })
	stats = tandem.Stats{At: l.began.Add(time.Second), Devices: []tandem.DeviceStats{
		{ID: "cpu", Workers: 2, Busy: time.Second, Tasks: 1000}, {ID: "cuda:0", Workers: 1, Busy: time.Second, Tasks: 500},
	}}
	log.Info("running", "predicted", 20*time.Second, trace.Running.Attr())
	log.Debug("planning", trace.Preparing.Attr())
	log.Info("the cut moved")
	log.Warn("a note")
	want(5*time.Second, "[###---------]  running, ~0:15 left  cpu  50%  cuda:0 100%  1.5k tasks")
	l.Watch(nil)
	want(time.Minute, "  running")

	log.Info("comparing", "done", 5, "total", 10)
	want(0, "[######------]  comparing 6/10")
	_, _ = io.WriteString(l, "note: hello\n")
	width = 12
	want(0, "…")
	l.Close()
	if got := strings.Fields(strings.Join(terminal.lines, "|")); strings.Join(got, " ") != "note: hello |" {
		t.Errorf("the terminal is left with %q", terminal.lines)
	}
}

func TestQuietInAPipe(t *testing.T) {
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _, _ = r.Close(), w.Close() }()
	if Start(w) != nil {
		t.Error("a pipe got a line")
	}
}
