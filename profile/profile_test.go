package profile

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func within(got, want, tolerance float64) bool { return math.Abs(got-want) <= tolerance*want }

func quiet(t *testing.T) func(string) {
	return func(note string) { t.Errorf("unexpected note: %s", note) }
}

func TestSamplerFindsTheLineAndStopsEarly(t *testing.T) {
	truth := Speed{Fixed: 50e-6, PerWork: 2e-9}
	largest, runs := 0, 0
	got, err := Sampler{Min: 1000, Max: 1 << 40, Run: func(size int) (Sample, error) {
		largest, runs = max(largest, size), runs+1
		seconds := truth.Seconds(float64(size))
		if runs%3 == 1 { // the first run, and one of every three after it, is disturbed
			seconds = min(400*seconds, 0.029)
		}
		return Sample{float64(size), seconds}, nil
	}}.Measure()
	if err != nil || !within(got.Fixed, truth.Fixed, 0.01) || !within(got.PerWork, truth.PerWork, 0.01) {
		t.Errorf("got %+v, %v; want %+v", got, err, truth)
	}
	if longest := truth.Seconds(float64(largest)); longest > growth*longEnough.Seconds() {
		t.Errorf("a launch took %v s", longest)
	}
}

func TestExhaustiveSamplerRunsAllTheWork(t *testing.T) {
	var sizes []int
	_, err := Sampler{Min: 10, Max: 1000, Exhaustive: true, Run: func(size int) (Sample, error) {
		sizes = append(sizes, size)
		return Sample{float64(size), float64(size)}, nil
	}}.Measure()
	if err != nil || slices.Max(sizes) != 1000 {
		t.Errorf("ran %v, %v", sizes, err)
	}
}

func TestSpeedsApplyToNearbySizesOnly(t *testing.T) {
	m := NewStore("", quiet(t)).speeds("k", "1", "cpu")
	m.Set(4_000_000, Speed{PerWork: 1})
	m.Set(400_000_000, Speed{PerWork: 3})
	for work, want := range map[float64]float64{4_000_008: 1, 2_000_000: 1, 500_000_000: 3, 40_000_000: 0} {
		if got, known := m.For(work); got.PerWork != want || known != (want > 0) {
			t.Errorf("For(%v) = %+v, %v; want %v", work, got, known, want)
		}
	}
}

func TestSpeedsFollowDriftButNotAnOutlier(t *testing.T) {
	m := new(Speeds)
	for range 20 {
		m.Observe(100, 50, 50, 0)
	}
	m.Observe(100, 50, 400*50, 0)
	if got, _ := m.For(100); !within(got.PerWork, 1, 0.1) {
		t.Errorf("after an outlier: %+v", got)
	}
	for range 30 {
		m.Observe(100, 50, 100, 0)
	}
	if got, _ := m.For(100); !within(got.PerWork, 2, 0.03) {
		t.Errorf("after slowing to half: %+v", got)
	}
}

func TestCrowdedLaunchesAreToldFromOthers(t *testing.T) {
	m := new(Speeds)
	for range 100 {
		m.Observe(100, 1, 1, 0)
		m.Observe(100, 1, 1.5, 1)
	}
	if got, _ := m.For(100); !within(got.PerWork, 1, 0.02) || !within(got.Stretch(0.5), 1.25, 0.02) {
		t.Errorf("%+v", got)
	}
}

func TestUnsteadyLaunchesAreToldFromSteadyOnes(t *testing.T) {
	for spread, jitter := range map[float64]float64{1: 0, 1.1: 0.1, 10: 0.25} {
		m := new(Speeds)
		for range 100 {
			m.Observe(100, 1, 1e-3*spread, 0)
			m.Observe(100, 1, 1e-3/spread, 0)
		}
		if got, _ := m.For(100); math.Abs(got.Jitter-jitter) > 0.01 {
			t.Errorf("with a spread of %v: %+v", spread, got)
		}
	}
}

func TestShortCopiesTeachADelayThatFades(t *testing.T) {
	m := new(linkModel)
	m.state = Link{ToDevice: Speed{Fixed: 10e-6, PerWork: 1e-9}, ToHost: Speed{Fixed: 10e-6, PerWork: 1e-9}}
	for i := range 400 {
		m.observe(i%2 == 0, 1000, 11e-6+float64(i%4/3)*400e-6) // one in four waits
	}
	learned := m.get()
	for range 100 {
		m.age()
	}
	if faded := m.get(); !within(learned.Delay, 100e-6, 0.1) || faded.Delay > 20e-6 || faded.ToDevice != learned.ToHost {
		t.Errorf("%+v, and then %+v", learned, faded)
	}
}

func TestUnconfirmedSpeedsAreMeasuredAgainEverMoreRarely(t *testing.T) {
	m := new(Speeds)
	m.Set(100, Speed{PerWork: 1})
	var doubted []int
	for plan := 1; plan <= 300; plan++ {
		if m.Age(100) {
			doubted = append(doubted, plan)
		}
	}
	if want := []int{4, 16, 64, 256}; !slices.Equal(doubted, want) {
		t.Errorf("doubted at plans %v, want %v", doubted, want)
	}
	for range 20 {
		if m.Observe(100, 1, 1, 0); m.Age(100) {
			t.Fatal("a speed that runs confirm was doubted")
		}
	}
}

func TestLinkIsMeasuredEachWayAndKept(t *testing.T) {
	dir := t.TempDir()
	s := NewStore(dir, quiet(t))
	truth := Link{ToDevice: Speed{Fixed: 10e-6, PerWork: 1 / 6e9}, ToHost: Speed{Fixed: 20e-6, PerWork: 1 / 3e9}}
	if err := s.link("gpu").measure(1<<24, func(toDevice bool, bytes int) (float64, error) {
		return truth.way(toDevice).Seconds(float64(bytes)), nil
	}); err != nil {
		t.Fatal(err)
	}
	if err := s.Save(); err != nil {
		t.Fatal(err)
	}
	got := NewStore(dir, quiet(t)).link("gpu").get()
	if !within(got.ToDevice.PerWork, 1/6e9, 1e-6) || !within(got.ToHost.Fixed, 20e-6, 1e-6) {
		t.Errorf("got %+v, want %+v", got, truth)
	}
	if NewStore(dir, quiet(t)).link("other").get() != (Link{}) {
		t.Error("another device has the link too")
	}
}

func storedFile(t *testing.T) (dir, path string) {
	dir = t.TempDir()
	s := NewStore(dir, quiet(t))
	s.speeds("../k", "1", "cpu").Set(100, Speed{PerWork: 1})
	if err := s.Save(); err != nil {
		t.Fatal(err)
	}
	paths, _ := filepath.Glob(filepath.Join(dir, "*"))
	if len(paths) != 1 {
		t.Fatalf("the folder holds %v", paths)
	}
	return dir, paths[0]
}

func TestDamagedFilesAreSetAside(t *testing.T) {
	for _, text := range []string{"", `{"version": 1, "mod`, `{"version": 1, "model": [{"call_work": 100, "per_work_s": -1}]}`} {
		dir, path := storedFile(t)
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
		var note string
		if _, known := NewStore(dir, func(n string) { note = n }).speeds("../k", "1", "cpu").For(100); known {
			t.Errorf("%q gave a speed", text)
		}
		if kept, err := os.ReadFile(path + ".bad"); err != nil || string(kept) != text || !strings.Contains(note, path) {
			t.Errorf("%q: kept %q, %v; note %q", text, kept, err, note)
		}
	}
}

func TestFilesOfALaterVersionAreLeftAlone(t *testing.T) {
	dir, path := storedFile(t)
	const later = `{"version": 99, "model": "?"}`
	if err := os.WriteFile(path, []byte(later), 0o644); err != nil {
		t.Fatal(err)
	}
	s := NewStore(dir, func(string) {})
	s.speeds("../k", "1", "cpu").Set(100, Speed{PerWork: 2})
	if err := s.Save(); err != nil {
		t.Fatal(err)
	}
	if kept, _ := os.ReadFile(path); string(kept) != later {
		t.Errorf("the file now holds %s", kept)
	}
}
