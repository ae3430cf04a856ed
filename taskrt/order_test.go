package taskrt_test

import (
	"errors"
	"testing"

	"github.com/tandemrt/tandem/internal/data"
)

var (
	byteSum = data.NewOperator("sum", byte(0), func(a, b byte) byte { return a + b })
	byteMax = data.NewOperator("max", byte(0), func(a, b byte) byte { return max(a, b) })
)

func TestWhichTasksMayOverlap(t *testing.T) {
	x, y := newVector("x", 12), newVector("y", 12)
	// The tasks are named a, b, c and so on. A reduction's fold has its operator's name.
	for name, c := range map[string]struct {
		tasks [][]data.Use
		want  string
	}{
		"readers":                  {[][]data.Use{{x.write(0, 12)}, {x.read(0, 12)}, {x.read(0, 6)}, {x.write(0, 12)}}, "a | b c | d"},
		"disjoint regions":         {[][]data.Use{{x.write(0, 4)}, {x.write(4, 8)}, {x.write(8, 12)}, {y.write(0, 12)}}, "a b c d"},
		"one shared element":       {[][]data.Use{{x.write(0, 5)}, {x.write(4, 8)}, {x.write(8, 12)}}, "a c | b"},
		"an overwrite after reads": {[][]data.Use{{x.read(0, 12)}, {x.overwrite(0, 12)}, {x.read(11, 12)}}, "a | b | c"},
		"empty views":              {[][]data.Use{{x.write(0, 12)}, {x.write(3, 3)}}, "a b"},
		"one array twice":          {[][]data.Use{{x.read(0, 12), x.write(0, 6)}, {x.read(6, 12)}, {x.read(5, 6)}}, "a b | c"},
		"scratch space":            {[][]data.Use{{x.write(0, 12)}, {x.use(data.Scratch, 0, 12)}, {x.use(data.Scratch, 0, 12)}}, "a b c"},
		"commuting writes":         {[][]data.Use{{x.commute(0, 12)}, {x.commute(0, 12)}, {x.read(0, 1)}}, "a | b | c"},
		"disjoint commuting":       {[][]data.Use{{x.commute(0, 6)}, {x.commute(6, 12)}, {x.commute(5, 7)}}, "a b | c"},
		"commuting out of order":   {[][]data.Use{{y.write(0, 1)}, {x.commute(0, 12), y.read(0, 1)}, {x.commute(0, 12)}}, "a c | b"},
		"writing keeps the order":  {[][]data.Use{{y.write(0, 1)}, {x.write(0, 12), y.read(0, 1)}, {x.write(0, 12)}}, "a | b | c"},
		"a reduction":              {[][]data.Use{{x.write(0, 12)}, {x.reduce(byteSum, 0, 4)}, {x.reduce(byteSum, 0, 4)}, {x.read(0, 1)}}, "a b c | sum | d"},
		"beside a reduction":       {[][]data.Use{{x.reduce(byteSum, 0, 4)}, {x.write(4, 12)}}, "a b | sum"},
		"two operators":            {[][]data.Use{{x.reduce(byteSum, 0, 4)}, {x.reduce(byteMax, 0, 4)}}, "a b | sum | max"},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHarness(t, 0)
			for i, uses := range c.tasks {
				h.submit(string(rune('a'+i)), core, uses...)
			}
			if got := h.waves(); got != c.want {
				t.Errorf("the tasks ran as %q, want %q", got, c.want)
			}
		})
	}
}

func (h *harness) wantRunning(want string) {
	h.t.Helper()
	if got := h.running(); got != want {
		h.t.Errorf("%q run, want %q", got, want)
	}
}

func TestAStencilsPartWaitsOnlyForItsHalo(t *testing.T) {
	h, x, y := newHarness(t, 0), newVector("x", 12), newVector("y", 12)
	sweep := func(round string, dst, src *vector) {
		h.submit("left"+round, core, dst.overwrite(0, 4), src.read(0, 5))
		h.submit("middle"+round, core, dst.overwrite(4, 8), src.read(3, 9))
		h.submit("right"+round, core, dst.overwrite(8, 12), src.read(7, 12))
	}
	sweep("1", y, x)
	sweep("2", x, y)
	h.finish("left1", nil)
	h.wantRunning("middle1 right1")
	h.finish("middle1", nil)
	h.wantRunning("left2 right1")
	h.finish("right1", nil)
	h.wantRunning("left2 middle2 right2")
}

func TestAFailureSkipsOnlyTheTasksThatNeedItsResults(t *testing.T) {
	h, x, y := newHarness(t, 0), newVector("x", 8), newVector("y", 8)
	h.submit("fails", core, x.write(0, 4), y.read(0, 4))
	h.submit("reads", core, x.read(0, 8), y.write(4, 8))
	h.submit("readsInTurn", core, y.read(4, 8))
	h.submit("writesItsInput", core, y.write(0, 4))
	h.submit("repairs", core, x.overwrite(0, 4))
	h.submit("readsRepaired", core, x.read(0, 8))
	cause := errors.New("it failed")
	h.finish("fails", cause)
	if got, want := h.waves(), "repairs writesItsInput | readsRepaired"; got != want || !errors.Is(h.stepper.Err(), cause) {
		t.Errorf("the tasks ran as %q, want %q and the error", got, want)
	}
}
