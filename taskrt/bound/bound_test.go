package bound

import (
	"math"
	"reflect"
	"testing"

	"github.com/tandemrt/tandem/internal/data"
)

func boundsOf(t *testing.T, g *Graph) (area, path, mixed float64) {
	t.Helper()
	b, err := g.Bounds()
	if err != nil {
		t.Fatal(err)
	}
	return b.Area.Seconds(), b.CriticalPath.Seconds(), b.Mixed.Seconds()
}

func near(a, b float64) bool { return math.Abs(a-b) < 1e-4 }

func TestTheCriticalPathFollowsRegionsAndModes(t *testing.T) {
	x := data.New(reflect.TypeFor[byte](), []int{8})
	use := func(mode data.Mode, from, to int) data.Use {
		return data.Use{View: new(x.Slice([]data.Cut{{From: from, To: to}})), Mode: mode}
	}
	read, write, commute := use(data.Read, 0, 8), use(data.Write, 0, 8), use(data.Commute, 0, 8)
	for name, c := range map[string]struct {
		tasks []data.Use
		want  float64
	}{
		"writers":   {[]data.Use{write, write, write}, 3},
		"readers":   {[]data.Use{write, read, read, read, write}, 3},
		"halves":    {[]data.Use{write, use(data.Write, 0, 4), use(data.Write, 4, 8), read}, 3},
		"overlap":   {[]data.Use{use(data.Write, 0, 5), use(data.Write, 4, 8)}, 2},
		"commuting": {[]data.Use{write, commute, commute, read}, 3},
	} {
		g := NewGraph([]Device{{"cpu", 100}})
		for _, u := range c.tasks {
			g.Add("f", []data.Use{u}, []float64{1})
		}
		if _, path, mixed := boundsOf(t, g); !near(path, c.want) || !near(mixed, c.want) {
			t.Errorf("%s: the path takes %v and the mixed bound is %v, want %v", name, path, mixed, c.want)
		}
	}
}

func TestTheAreaKeepsTasksToTheDevicesThatCanRunThem(t *testing.T) {
	g := NewGraph([]Device{{"cpu", 2}, {"gpu", 1}})
	for range 10 {
		g.Add("cpuOnly", nil, []float64{1, math.Inf(1)})
	}
	g.Add("either", nil, []float64{2, 1})
	if area, _, _ := boundsOf(t, g); !near(area, 5) {
		t.Errorf("the area is %v", area)
	}
}

// The area would move the chain to the cores, where it takes twice as long.
func TestTheMixedBoundExceedsBothOthers(t *testing.T) {
	g := NewGraph([]Device{{"cpu", 100}, {"gpu", 1}})
	for range 4 {
		g.Add("gpuOnly", nil, []float64{math.Inf(1), 0.9})
		g.Add("chain", nil, []float64{2, 1})
		g.Barrier()
	}
	// With a fraction f of the chain on the GPU, 3.6 + 4f = 8 - 4f.
	if area, path, mixed := boundsOf(t, g); !near(area, 3.6) || !near(path, 4) || !near(mixed, 5.8) {
		t.Errorf("the bounds are %v, %v and %v", area, path, mixed)
	}
}
