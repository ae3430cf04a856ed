package checkpoint

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/internal/testenv"
	"github.com/tandemrt/tandem/internal/testkernels"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newFile(t *testing.T) *File { return &File{Path: filepath.Join(t.TempDir(), "c"), Job: "job"} }

func elements[T any](t *testing.T, a *array.Array[T]) []T {
	t.Helper()
	elems, err := a.Read(t.Context())
	must(t, err)
	return elems
}

func TestViewsAndStructsComeBack(t *testing.T) {
	type body struct {
		Mass float64
		ID   int8
	}
	f := newFile(t)
	bodies, matrix, empty := array.New[body](2), array.NewPadded[int16](2, 2), array.New[float32](0, 3)
	if position, err := f.Restore(t.Context(), bodies); position != 0 || err != nil {
		t.Fatalf("with no file: got %d, %v", position, err)
	}
	box := array.From([]int16{1, 2, 3, 4, 5, 6}, 2, 3).Slice(array.All, array.Span(1, 3))
	must(t, f.Save(t.Context(), 7, array.From([]body{{0.5, 1}, {2, 3}}), box, empty))
	position, err := f.Restore(t.Context(), bodies, matrix, empty)
	if got := fmt.Sprint(position, err, elements(t, bodies), elements(t, matrix)); got != "7 <nil> [{0.5 1} {2 3}] [2 3 5 6]" {
		t.Errorf("got %s", got)
	}
	must(t, errors.Join(f.Remove(), f.Remove()))
	if _, err := os.Stat(f.Path); err == nil {
		t.Error("the file is still there")
	}
}

func TestAnotherCheckpointIsRefused(t *testing.T) {
	f, x := newFile(t), array.New[int32](3)
	must(t, f.Save(t.Context(), 1, x))
	expect := func(want string, f *File, arrays ...array.Any) {
		t.Helper()
		if _, err := f.Restore(t.Context(), arrays...); !errors.Is(err, tandem.ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("got error %v, want %q in it", err, want)
		}
	}
	expect(`by the job "job", and this is "other"`, &File{Path: f.Path, Job: "other"}, x)
	expect(`"mesh" has changed`, &File{Path: f.Path, Job: f.Job, Inputs: map[string]string{"mesh": "fine"}}, x)
	expect("has 1 arrays, not 2", f, x, x)
	expect("is int32[3], not float32[3]", f, array.New[float32](3))
	expect("is int32[3], not int32[1 3]", f, array.New[int32](1, 3))
	expect("is nil", f, nil)
	expect("no path", &File{}, x)

	const saxpy = "github.com/tandemrt/tandem/internal/testkernels.saxpy"
	var edited bytes.Buffer
	m, err := f.describe(1, nil)
	m.Kernels[saxpy] = "that of an earlier source"
	must(t, errors.Join(err, write(t.Context(), &edited, m, nil), os.WriteFile(f.Path, edited.Bytes(), 0o600)))
	expect("kernel "+saxpy+" has changed", f)

	var newer bytes.Buffer
	must(t, errors.Join(write(t.Context(), &newer, manifest{Version: version + 1}, nil), os.WriteFile(f.Path, newer.Bytes(), 0o600)))
	expect("has version 3", f, x)
}

// A change to a byte that nothing reads, such as a date, does no harm.
func TestDamageIsRefusedAndChangesNoArray(t *testing.T) {
	f := newFile(t)
	must(t, f.Save(t.Context(), 5, array.From([]int8{1, 2}), array.From([]int8{3, 4})))
	whole, err := os.ReadFile(f.Path)
	must(t, err)
	for p := range whole {
		flipped := slices.Clone(whole)
		flipped[p] ^= 4
		for _, content := range [][]byte{whole[:p], flipped} {
			must(t, os.WriteFile(f.Path, content, 0o600))
			a, b := array.New[int8](2), array.New[int8](2)
			position, err := f.Restore(t.Context(), a, b)
			got := fmt.Sprint(position, elements(t, a), elements(t, b), errors.Is(err, tandem.ErrInvalid))
			if got != "0 [0 0] [0 0] true" && (got != "5 [1 2] [3 4] false" || len(content) < len(whole)) {
				t.Fatalf("with damage at byte %d: got %s, %v", p, got, err)
			}
		}
	}
}

func TestAFailedSaveKeepsTheEarlierCheckpoint(t *testing.T) {
	f, x, freed := newFile(t), array.New[int8](1), array.New[int8](1)
	must(t, f.Save(t.Context(), 1, x, freed))
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	errCancelled := f.Save(cancelled, 2, x, freed)
	freed.Free()
	if err := f.Save(t.Context(), 3, x, freed); err == nil || !errors.Is(errCancelled, context.Canceled) {
		t.Errorf("got errors %v and %v", errCancelled, err)
	}
	if position, err := f.Restore(t.Context(), x, array.New[int8](1)); position != 1 || err != nil {
		t.Errorf("got %d, %v", position, err)
	}
}

func TestASplitLoopResumes(t *testing.T) {
	rt, err := tandem.Open(tandem.Devices(testenv.OpenCL(t)), tandem.Compiler("none"), tandem.Home(t.TempDir()))
	must(t, err)
	const n, rounds = 1000, 9
	f, ones, errKilled := newFile(t), array.From(slices.Repeat([]float32{1}, n)), errors.New("killed")
	attempt := func(killAt int) (done int, y *array.Array[float32], err error) {
		y = array.New[float32](n)
		done, err = f.Restore(t.Context(), y)
		must(t, err)
		return done, y, rt.Run(t.Context(), tandem.For(done, rounds, func(round int) tandem.Step {
			kill := tandem.Host(func(context.Context) error { return map[int]error{killAt: errKilled}[round] })
			return tandem.Seq(testkernels.Saxpy(y, ones, float32(round)), kill, f.Step(round+1, y))
		}).Split(0.5))
	}
	if _, _, err := attempt(4); !errors.Is(err, errKilled) {
		t.Fatalf("got error %v", err)
	}
	done, y, err := attempt(-1)
	if done != 4 || err != nil || !slices.Equal(elements(t, y), slices.Repeat([]float32{36}, n)) {
		t.Errorf("resumed after %d rounds, with %v", done, err)
	}
	must(t, rt.Close())
}

func TestSavesKeepTheirPace(t *testing.T) {
	for round, want := range map[time.Duration]int{50 * time.Millisecond: 9, time.Second: 9, 2 * time.Minute: 5} {
		synctest.Test(t, func(t *testing.T) {
			f, saves := &File{Every: time.Minute}, 0
			for start := time.Now(); time.Since(start) <= 10*time.Minute; time.Sleep(round) {
				due, err := f.due(t.Context(), nil)
				if must(t, err); due {
					saves, f.saved = saves+1, time.Now()
				}
			}
			if saves < want || saves > 10 {
				t.Errorf("rounds of %v gave %d saves in ten minutes", round, saves)
			}
		})
	}
}

// unseen differs in each run of the test, as the process remembers its kernels.
var unseen = 100

func TestACheckpointOfAKernelThatWasReadAtRunTimeIsRefusedOnceThatChanges(t *testing.T) {
	for language, read := range map[string]func(addend string) error{
		"OpenCL C": func(addend string) error {
			return tandem.OpenCL(tandem.KernelFile{Path: "add.cl", Text: "__kernel void add(__global float *y) { y[get_global_id(0)] += " + addend + "; }"}).Err()
		},
		"Go": func(addend string) error {
			source, err := tandem.ParseKernels(tandem.SourceFile{Name: "add.go", Text: "package p\n//tandem:kernel\nfunc add(i int, y []float32) { y[i] += " + addend + " }"})
			if err == nil {
				_, err = source.Kernel("add")
			}
			return err
		},
	} {
		f, y := newFile(t), array.New[float32](2)
		must(t, errors.Join(read("1"), read("2"), f.Save(t.Context(), 5, y), read("1")))
		if done, err := f.Restore(t.Context(), y); done != 5 || err != nil {
			t.Errorf("%s: one of the same kernels resumed after %d rounds, with %v", language, done, err)
		}
		unseen++
		must(t, read(strconv.Itoa(unseen)))
		if _, err := f.Restore(t.Context(), y); err == nil || !strings.Contains(err.Error(), "kernel add of add.") {
			t.Errorf("%s: another kernel resumed with %v", language, err)
		}
	}
}
