package profile

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

func save(t *testing.T, s *Store) {
	t.Helper()
	if err := s.Save(); err != nil {
		t.Error(err)
	}
}

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
}

// filledStore has a link, the speeds of kernel a, and the timings of tasks a and b.
func filledStore(t *testing.T) *Store {
	s := NewStore(t.TempDir(), quiet(t))
	for bytes := int64(1 << 20); bytes >= 1<<14; bytes /= 4 {
		observe(s.timings("b", "1", "cpu"), sized(bytes), cubic(bytes), 5)
	}
	for _, took := range []time.Duration{time.Second, 9 * ms, 10 * ms, 11 * ms} {
		s.timings("a", "1", "cpu").Observe(Footprint{Bytes: 8, Terms: [4]float64{3, 4}}, took)
	}
	s.speeds("a", "1", "cpu").Set(100, Speed{Fixed: 1, PerWork: 2})
	if err := s.link("gpu").measure(1<<24, func(_ bool, bytes int) (float64, error) { return 1e-5 + float64(bytes)/6e9, nil }); err != nil {
		t.Fatal(err)
	}
	save(t, s)
	return s
}

func TestTimingsAreKept(t *testing.T) {
	s := NewStore(filledStore(t).dir, quiet(t))
	m := s.timings("b", "1", "cpu")
	expectPrediction(t, m, sized(1<<16), cubic(1<<16), 0)
	expectPrediction(t, m, sized(100_000), cubic(100_000), 0.01)
	expectNoPrediction(t, s.timings("b", "2", "cpu"), sized(1<<16))
}

func TestAnEstimateThatNoRunTestsIsWithheldEverMoreRarely(t *testing.T) {
	for _, used := range []bool{false, true} {
		dir, f := filledStore(t).dir, sized(1<<16)
		var withheld, want []int
		for process := 1; process <= 20; process++ {
			s := NewStore(dir, quiet(t))
			m := s.timings("b", "1", "cpu")
			_, known := m.Predict(f)
			if !known {
				withheld = append(withheld, process)
			}
			if !known || used {
				observe(m, f, cubic(f.Bytes), 2)
				expectPrediction(t, m, f, cubic(f.Bytes), 0)
			}
			save(t, s)
		}
		if !used {
			want = []int{5, 17}
		}
		if !slices.Equal(withheld, want) {
			t.Errorf("used %v: withheld from processes %v, want %v", used, withheld, want)
		}
	}
}

func TestDamagedTimingsAreSetAside(t *testing.T) {
	for _, history := range []string{`{"count": 4}`, `{"count": 4, "recent_ns": [-1]}`, `{"count": 0, "recent_ns": [1]}`, `7`} {
		var note string
		s := NewStore(t.TempDir(), func(n string) { note = n })
		path := s.path(Key{"timings", "k", "1", "cpu"})
		write(t, path, `{"version": 1, "model": {"histories": [`+history+`]}}`)
		expectNoPrediction(t, s.timings("k", "1", "cpu"), Footprint{})
		if _, err := os.Stat(path + setAside); err != nil || !strings.Contains(note, "damaged") {
			t.Errorf("%s: %v; note %q", history, err, note)
		}
	}
}

func TestEightStoresShareAFolder(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "models")
	var all sync.WaitGroup
	for i := range 8 {
		all.Go(func() {
			for range 10 {
				s := NewStore(dir, quiet(t))
				observe(s.timings("shared", "1", "cpu"), sized(8), ms, 4)
				observe(s.timings("own", string(rune('a'+i)), "cpu"), sized(8), ms, 4)
				save(t, s)
				if _, err := s.List(); err != nil {
					t.Error(err)
				}
			}
		})
	}
	all.Wait()
	expectPrediction(t, NewStore(dir, quiet(t)).timings("shared", "1", "cpu"), sized(8), ms, 0)
	if entries, err := os.ReadDir(dir); err != nil || len(entries) != 9 {
		t.Errorf("the folder holds %v, %v", entries, err)
	}
}

func TestListDescribesEveryKind(t *testing.T) {
	dir := filledStore(t).dir
	var notes []string
	s := NewStore(dir, func(n string) { notes = append(notes, n) })
	write(t, s.path(Key{Kind: "timings", Name: "cut"}), `{"vers`)
	write(t, s.path(Key{Kind: "speed", Name: "later"}), `{"version": 99}`)
	write(t, filepath.Join(dir, "notes.json"), "mine")

	all, err := s.List()
	if err != nil || len(all) != 4 || len(notes) != 2 {
		t.Fatalf("got %+v, %v; notes %q", all, err, notes)
	}
	link, speed, a, b := all[0], all[1], all[2], all[3]
	if link.Device != "gpu" || len(link.Rows) != 2 || !strings.Contains(link.Rows[0].Fit, "6 GB/s") {
		t.Errorf("the link is %+v", link)
	}
	if speed.Kind != "speed" || speed.Rows[0].Mean != 201 || speed.Rows[0].Count != 1 {
		t.Errorf("the speed is %+v", speed)
	}
	if row := a.Rows[0]; row.Label != "8 bytes, terms [3 4]" || row.Count != 4 || row.Mean != 0.01 || !within(row.Deviation, 0.001, 1e-9) || a.FitError != nil {
		t.Errorf("task a is %+v", a)
	}
	if len(b.Rows) != 4 || b.Rows[0].Footprint.Bytes != 1<<14 || !strings.Contains(b.Fit, "bytes^1.50") || *b.FitError > 0.01 {
		t.Errorf("task b is %+v", b)
	}
	if text, err := json.Marshal(b); err != nil || !strings.Contains(string(text), `"name":"b"`) {
		t.Errorf("as JSON: %s, %v", text, err)
	}
}

func TestAFolderThatIsAbsentIsEmpty(t *testing.T) {
	for _, dir := range []string{"", filepath.Join(t.TempDir(), "absent")} {
		s := NewStore(dir, quiet(t))
		if all, err := s.List(); err != nil || len(all) > 0 {
			t.Errorf("List in %q: %v, %v", dir, all, err)
		}
		if removed, err := s.Clear(""); err != nil || removed > 0 {
			t.Errorf("Clear in %q: %v, %v", dir, removed, err)
		}
	}
}

func TestClearRemovesOnlyItsOwn(t *testing.T) {
	s := filledStore(t)
	write(t, s.path(Key{Kind: "timings", Name: "cut"})+setAside, "")
	write(t, s.path(Key{Kind: "speed", Name: "later"}), `{"version": 99}`)
	write(t, filepath.Join(s.dir, "timings-mine.json"), `{"name": "a"}`)
	s.timings("a", "1", "cpu").Observe(sized(8), ms)
	for _, step := range []struct {
		name          string
		removed, left int
	}{{"none", 0, 7}, {"a", 2, 5}, {"", 3, 2}} {
		removed, err := s.Clear(step.name)
		save(t, s)
		if left, _ := os.ReadDir(s.dir); err != nil || removed != step.removed || len(left) != step.left {
			t.Errorf("%+v: removed %d, %v; left %v", step, removed, err, left)
		}
	}
	expectNoPrediction(t, s.timings("b", "1", "cpu"), sized(1<<16))
}
