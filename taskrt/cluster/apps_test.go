package cluster_test

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/apps"
	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/checkpoint"
	k "github.com/tandemrt/tandem/internal/testkernels"
	. "github.com/tandemrt/tandem/internal/testkernels/tandemtest"
)

func loadApp(t *testing.T, name string, set map[string]string) *apps.App {
	t.Helper()
	app, err := apps.Load(t.Context(), name, apps.Options{Set: set})
	Must(t, err)
	return app
}

func writeApp(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "app.yaml")
	Must(t, os.WriteFile(path, []byte(text), 0o666))
	return path
}

func TestRanksVerifyAndSaveWhatOneProcessDoes(t *testing.T) {
	// The second output takes several stretches, whose edges fall inside tiles.
	wide := writeApp(t, `
arrays:
  x: {type: int64, shape: [1100, 512], tile: [200, 300], padded: true}
run:
  - fill(x.tile(5, 1), 1)
  - fill(x.tile(5, 0), 2)
  - fill(x.tile(1, 1), 3)
outputs: [x]`)
	for _, job := range []struct {
		app, output string
		set         map[string]string
	}{{"cholesky", "A.npy", map[string]string{"n": "50", "tile": "8"}}, {wide, "x.npy", nil}} {
		run := func(t *testing.T, rt *tandem.Runtime, dir string) {
			app := loadApp(t, job.app, job.set)
			Must(t, rt.Run(t.Context(), app.Step()))
			_, err := app.Save(t.Context(), dir)
			if Must(t, err); job.app != wide {
				_, err = app.Verify(t.Context())
			}
			Must(t, err)
		}
		alone, together := t.TempDir(), t.TempDir()
		run(t, Open(t), alone)
		OnRanks(t, 3, func(t *testing.T, rt *tandem.Runtime) { run(t, rt, together) })
		want, err := os.ReadFile(filepath.Join(alone, job.output))
		Must(t, err)
		if got, err := os.ReadFile(filepath.Join(together, job.output)); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%s differs from one process's (%v)", job.output, err)
		}
	}
}

func TestAFailedVerificationReachesEveryRankAndEndsNone(t *testing.T) {
	OnRanks(t, 2, func(t *testing.T, rt *tandem.Runtime) {
		app := loadApp(t, "heat", map[string]string{"n": "20", "steps": "2"})
		Must(t, rt.Run(t.Context(), app.Step()))
		Must(t, rt.Run(t.Context(), tandem.Fill(app.Outputs()["u"].(*array.Array[float32]).Slice(array.Index(19)), 9).OnRank(1)))
		_, err := app.Verify(t.Context())
		WantError(t, err, "verification failed", "element 380")
	})
}

func TestAppFilesChooseAndChangeOwners(t *testing.T) {
	path := writeApp(t, `
arrays:
  a: {type: int32, shape: [4, 6], tile: [2, 2]}
  b: {type: int32, shape: [4, 6], tile: [2, 2], owners: block}
  c: {type: int32, shape: [4, 6], tile: [2, 2], owners: i - j}
  d: {type: int32, shape: [4, 6], tile: [2, 2], owners: ranks - 1}
run:
  - for: turn
    range: [0, 2]
    do:
      - distribute: d
        owners: j + turn
  - broadcast: a.tile(0, 0)
  - drop: [a]
  - broadcast: a.tile(0, 0)
outputs: [a, b, c, d]`)
	OnRanks(t, 4, func(t *testing.T, rt *tandem.Runtime) {
		app := loadApp(t, path, nil)
		r := Measure(t, rt, app.Step())
		for name, want := range map[string][]int{"a": {0, 1, 0, 2, 3, 2}, "b": {0, 0, 1, 2, 2, 3}, "c": {0, 3, 2, 1, 0, 3}, "d": {1, 2, 3, 1, 2, 3}} {
			a := app.Outputs()[name].(*Ints)
			if got := Tabulate(6, func(i int) int { return rt.Owner(a.Tile(i/3, i%3)) }); !slices.Equal(got, want) {
				t.Errorf("the owners of %s are %v, want %v", name, got, want)
			}
		}
		const tile = 16 // bytes; each of d's moves twice, and a's is broadcast twice
		wantSent(t, r, (2+4)*tile, (2+2)*tile, 2*tile, 6*tile)
	})
	for text, want := range map[string]string{"cyclc": "cyclc", "0.5": "the owner", "x[0]": "reads an element", "[1, 2]": "app.yaml:2"} {
		_, err := apps.Load(t.Context(), writeApp(t, strings.ReplaceAll("arrays:\n  x: {type: int32, shape: [4], owners: \"@\"}\nrun: [sync: x]", "@", text)), apps.Options{})
		if WantError(t, err, want); !errors.Is(err, tandem.ErrInvalid) {
			t.Errorf("owners: %s gave %v", text, err)
		}
	}
}

func TestOtherRanksResumeFromACheckpoint(t *testing.T) {
	const n, rounds = 20, 6
	path := filepath.Join(t.TempDir(), "state")
	run := func(t *testing.T, rt *tandem.Runtime, path string, failAt int) (start int, u *Ints, err error) {
		u, v, file := array.From(UpTo(n*n), n, n), array.New[int32](n, n), &checkpoint.File{Path: path}
		start, err = file.Restore(t.Context(), u, v)
		Must(t, err)
		return start, u, rt.Run(t.Context(), tandem.For(start, rounds, func(round int) tandem.Step {
			return tandem.Seq(file.Step(round, u, v), k.Blur(v, u), k.Blur(u, v), Do(func(context.Context) error {
				if round == failAt {
					return errors.New("power cut")
				}
				return nil
			}, tandem.Write(u.Slice(array.Index(n-1)))))
		}))
	}
	_, u, err := run(t, Open(t), path+".alone", -1)
	Must(t, err)
	want := Read(t, u)
	EachRank(t, 2, func(t *testing.T, _ int, join tandem.Option) {
		rt, err := tandem.Open(join, tandem.Home(""), tandem.CPUs(1), tandem.Devices("none"), tandem.Compiler("none"))
		Must(t, err)
		_, _, err = run(t, rt, path, 3)
		WantError(t, errors.Join(err, rt.Close()), "rank 1: ", "power cut")
	})
	OnRanks(t, 3, func(t *testing.T, rt *tandem.Runtime) {
		start, u, err := run(t, rt, path, -1)
		if Must(t, err); start != 3 {
			t.Errorf("the run went on from round %d", start)
		}
		WantElements(t, u, want)
	})
}
