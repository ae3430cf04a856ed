package trace_test

import (
	"bytes"
	"encoding/gob"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/tandemrt/tandem/internal/testenv"
	"github.com/tandemrt/tandem/internal/testenv/property"
	"github.com/tandemrt/tandem/internal/trace"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// sample has this on a CPU worker, a GPU and its link. The host reads c before it submits d.
//
//	time  0    10   20   30   40   50   60   70   80   90   100
//	cpu   aaaaaaaaaa                              .ddddddddd
//	link            ==========                              =====
//	gpu                       bbbbbcccccccccc
func sample() *trace.Trace {
	none := int32(trace.None)
	t := &trace.Trace{
		Names: []string{"a", "b", "c", "d"},
		Lanes: []trace.Lane{{Name: "cpu 0", Device: "cpu"}, {Name: "gpu", Device: "gpu"}},
		Tasks: []trace.Task{{Parent: none}, {Parent: none}, {Parent: none}, {Parent: none}, {Submitted: 80, Parent: none}},
		Spans: []trace.Span{
			{Start: 0, End: 20}, {Start: 40, End: 50, Task: 1, Name: 1, Lane: 1},
			{Start: 50, End: 70, Task: 2, Name: 2, Lane: 1}, {Start: 82, End: 100, Task: 4, Name: 3},
		},
		Edges: []trace.Edge{{From: 3, To: 4}, {To: 1}, {To: 1, Carries: true}, {To: 2, Carries: true}, {From: 2, To: 3, Carries: true}},
	}
	t.AddCopies([]trace.Transfer{
		{Copy: trace.Copy{Start: 100, End: 110, Bytes: 8}, From: "cpu", To: "gpu"}, {Copy: trace.Copy{Start: 20, End: 40, Bytes: 16}, From: "cpu", To: "gpu"},
	})
	t.Tidy()
	return t
}

func TestExplain(t *testing.T) {
	x := sample().Explain()
	path := trace.Breakdown{trace.Computing: 58, trace.Queued: 10, trace.Copying: 30, trace.Submitting: 10, trace.Scheduling: 2}
	if !slices.Equal(x.Path, []int32{0, 1, 2, 3}) || x.OnPath != path {
		t.Errorf("got the path %v with %v, want %v", x.Path, x.OnPath, path)
	}
	want := []trace.Breakdown{
		{trace.Computing: 38, trace.Blocked: 30, trace.Copying: 30, trace.Submitting: 10, trace.Scheduling: 2},
		{trace.Computing: 30, trace.Blocked: 20, trace.Copying: 30, trace.Finished: 30},
		{},
	}
	if !slices.Equal(x.Workers, want) {
		t.Errorf("got %v, want %v", x.Workers, want)
	}
}

func TestExplanationsCoverAllOfTheTime(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		small := func(limit int) int { return rapid.IntRange(0, limit).Draw(t, "") }
		tr := &trace.Trace{Names: []string{"k"}, Lanes: slices.Repeat([]trace.Lane{{Device: "cpu"}}, 3)}
		var free [3]time.Duration
		var copies []trace.Transfer
		for task := range int32(1 + small(20)) {
			submitted, parent := time.Duration(small(30)), int32(small(int(task))-1)
			tr.Tasks = append(tr.Tasks, trace.Task{Submitted: submitted, Parent: parent})
			for range small(2) {
				tr.Edges = append(tr.Edges, trace.Edge{From: int32(small(int(task))), To: task})
			}
			for range small(2) {
				lane := small(2)
				start := max(free[lane], submitted) + time.Duration(small(3))
				free[lane] = start + time.Duration(small(4))
				tr.Spans = append(tr.Spans, trace.Span{Start: start, End: free[lane], Task: task, Lane: int32(lane)})
			}
			copies = append(copies, trace.Transfer{Copy: trace.Copy{Start: submitted, End: submitted + time.Duration(small(2))}})
		}
		tr.AddCopies(copies)
		tr.Tidy()
		x := tr.Explain()
		for _, b := range append(x.Workers[:3:3], x.OnPath) {
			if len(tr.Spans) > 0 && b.Total() != x.End || slices.Min(b[:]) < 0 {
				t.Fatalf("%v does not divide %d", b, x.End)
			}
		}
	})
}

func TestMerge(t *testing.T) {
	sender, receiver, m := sample(), sample(), trace.Message{From: 0, To: 1, Tag: 7, Bytes: 64}
	sender.Epoch, receiver.Epoch = time.Unix(100, 0), time.Unix(40, 0) // a clock that is a minute behind
	sender.Messages = []trace.MessageEnd{{Message: m, Start: 70, End: 72, Task: 3}, {Message: trace.Message{To: 1, Tag: 8}}}
	receiver.Messages, receiver.Names[0] = []trace.MessageEnd{{Message: m, Start: 0, End: 30, Task: 1}}, "e"
	var wire bytes.Buffer
	must(t, gob.NewEncoder(&wire).Encode(receiver))
	receiver = nil
	must(t, gob.NewDecoder(&wire).Decode(&receiver))

	all := trace.Merge([]*trace.Trace{sender, receiver})
	if all.Ranks() != 2 || len(all.Spans) != 8 || len(all.Copies) != 5 || all.End() != 150 || !slices.Contains(all.Edges, trace.Edge{From: 3, To: 6, Carries: true}) {
		t.Fatalf("got %+v", all)
	}
	first := all.Spans[slices.IndexFunc(all.Spans, func(s trace.Span) bool { return all.Lanes[s.Lane].Rank == 1 })]
	if all.Names[first.Name] != "e" || first.Start != 40 || first.Task != 5 || all.LaneName(int(first.Lane)) != "rank 1: cpu 0" || all.LaneName(6) != "rank 0 → rank 1" {
		t.Errorf("rank 1 begins with %+v, among %v", first, all.Lanes)
	}
}

// oddSample adds a task for each odd name, on a worker of that name.
func oddSample() (*trace.Trace, int) {
	t, names := sample(), append(slices.Clone(testenv.OddNames), strings.Repeat("long", 10_000), `a 'b' \ c\`)
	for _, name := range names {
		t.Spans = append(t.Spans, trace.Span{Start: 100, End: 100, Task: int32(len(t.Tasks)), Name: int32(len(t.Names)), Lane: int32(len(t.Lanes))})
		t.Tasks, t.Names, t.Lanes = append(t.Tasks, trace.Task{Parent: trace.None}), append(t.Names, name), append(t.Lanes, trace.Lane{Name: name, Device: "gpu"})
	}
	return t, len(names)
}

// through returns what a program prints of a file, and fails if it complains.
func through(t *testing.T, write func(io.Writer) error, program string, args ...string) string {
	var file, stderr bytes.Buffer
	must(t, write(&file))
	path := filepath.Join(t.TempDir(), "trace")
	must(t, os.WriteFile(path, file.Bytes(), 0o666))
	cmd := exec.CommandContext(t.Context(), program, append(args, path)...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil || stderr.Len() > 0 {
		t.Fatalf("%s: %v: %s%s", program, err, &stderr, out)
	}
	return string(out)
}

func TestPaje(t *testing.T) {
	tr, odd := oddSample()
	dump := through(t, tr.WritePaje, testenv.Program(t, "pj_dump", "pajeng"))
	for text, want := range map[string]int{
		"\nState, ": 6 + odd, "\nLink, ": 3,
		"State, gpu, Task, 0.000050, 0.000070, 0.000020, 0.000000, c\n":             1,
		"State, cpu → gpu, Copy, 0.000020, 0.000040, 0.000020, 0.000000, copy\n":    1,
		"Link, machine, Dependency, 0.000070, 0.000082, 0.000012, dependency, gpu,": 1,
	} {
		if got := strings.Count("\n"+dump, text); got != want {
			t.Errorf("%q occurs %d times, want %d, in\n%s", text, got, want, dump)
		}
	}
}

func TestDot(t *testing.T) {
	tr, odd := oddSample()
	svg := through(t, tr.WriteDot, testenv.Program(t, "dot", "graphviz"), "-Tsvg")
	for text, want := range map[string]int{
		`class="node"`: 5 + odd, `class="edge"`: 4, "stroke-dasharray": 1, "<img": 0, `>a &quot;b&quot; \ c\</text>`: 1, "${x} &amp;lt;</text>": 1,
	} {
		if got := strings.Count(svg, text); got != want {
			t.Errorf("%q occurs %d times, want %d, in\n%s", text, got, want, svg)
		}
	}
}

func TestPerfettoKeepsNames(t *testing.T) {
	tr, _ := oddSample()
	var file bytes.Buffer
	must(t, tr.WritePerfetto(&file))
	var parsed struct{ TraceEvents []struct{ Name string } }
	must(t, json.Unmarshal(file.Bytes(), &parsed))
	for _, name := range tr.Names {
		if !slices.Contains(parsed.TraceEvents, struct{ Name string }{strings.ToValidUTF8(name, "\ufffd")}) {
			t.Errorf("no event is named %q", name)
		}
	}
}

func TestEveryFormatSaysThatATraceIsTruncated(t *testing.T) {
	cut := sample()
	for mark, write := range map[string]func(io.Writer) error{`"truncated":true`: cut.WritePerfetto, "# " + trace.TruncationNote: cut.WritePaje, `label="` + trace.TruncationNote: cut.WriteDot} {
		for _, cut.Truncated = range []bool{false, true} {
			var text strings.Builder
			if must(t, write(&text)); strings.Contains(text.String(), mark) != cut.Truncated {
				t.Errorf("with Truncated %v, the presence of %q is wrong", cut.Truncated, mark)
			}
		}
	}
}
