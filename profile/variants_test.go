package profile

import (
	"os"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tandemrt/tandem/devices"
)

// claimed is a kernel that says how long it took, and counts its launches.
type claimed struct {
	took     time.Duration
	launches int
}

func (*claimed) Via() string { return "opencl" }

func (k *claimed) Run(*devices.Launch) (time.Duration, error) {
	k.launches++
	return k.took, nil
}

func TestTheFastestVariantIsKept(t *testing.T) {
	const ms = time.Millisecond
	for _, test := range []struct {
		name       string
		fast       time.Duration
		recurs     bool
		builds     int
		fastIsKept bool
	}{
		{"a clear gain", 70 * ms, true, 3, true},
		{"a gain within the noise", 99 * ms, true, 3, false},
		{"ranges that never recur", 70 * ms, false, 0, false},
	} {
		synctest.Test(t, func(t *testing.T) {
			usual, builds := &claimed{took: 100 * ms}, 0
			variants := map[string]*claimed{"slow": {took: 150 * ms}, "fast": {took: test.fast}}
			p := &devices.Program{Rank: 1, Variants: func(string) []*devices.Program {
				return []*devices.Program{{Variant: "slow"}, {Variant: "refused"}, {Variant: "fast"}}
			}}
			tuning := tuning{Dir: t.TempDir(), Kernel: "own", Build: func(p *devices.Program) (devices.Kernel, error) {
				if builds++; variants[p.Variant] == nil {
					return nil, devices.ErrUnsupported
				}
				return variants[p.Variant], nil
			}}
			k, last := tuned(p, usual, tuning), time.Duration(0)
			for i := range 100 {
				l := &devices.Launch{}
				if !test.recurs {
					l.Range.Hi[0] = i
				}
				last, _ = k.Run(l)
				if synctest.Wait(); i < 4 && builds > 0 {
					t.Errorf("%s: variants were built after %d launches", test.name, i+1)
				}
			}
			if builds != test.builds || (last == test.fast) != test.fastIsKept || variants["slow"].launches > maxRounds {
				t.Errorf("%s: %d builds, %d slow launches, and the last took %v", test.name, builds, variants["slow"].launches, last)
			}
			if first, _ := tuned(p, usual, tuning).Run(&devices.Launch{}); first != last {
				t.Errorf("%s: the next run starts with a kernel that takes %v", test.name, first)
			}
			for _, kernel := range []string{"other", "own"} {
				before, _ := os.ReadDir(tuning.Dir)
				err := ForgetVariants(tuning.Dir, kernel)
				if left, _ := os.ReadDir(tuning.Dir); err != nil || len(left) != map[string]int{"other": len(before)}[kernel] {
					t.Errorf("%s: forgetting %s left %v: %v", test.name, kernel, left, err)
				}
			}
		})
	}
}

// paced is a kernel on the CPU that takes a fixed time for each item, and counts how often each ran.
type paced struct {
	each time.Duration
	runs []int
	ran  int
}

func (*paced) Via() string { return "c" }

func (k *paced) Run(l *devices.Launch) (time.Duration, error) {
	for i := l.Range.Lo[0]; i < l.Range.Hi[0]; i++ {
		k.runs[i]++
	}
	k.ran += l.Range.Size()
	return time.Duration(l.Range.Size()) * k.each, nil
}

func TestContendersShareTheFirstLaunch(t *testing.T) {
	const items, us = 100_003, time.Microsecond
	synctest.Test(t, func(t *testing.T) {
		runs := make([]int, items)
		usual := &paced{each: 3 * us, runs: runs}
		variants := map[string]*paced{"slow": {each: 9 * us, runs: runs}, "fast": {each: 2 * us, runs: runs}, "late": {each: us, runs: runs}, "hopeless": {each: 99 * us, runs: runs}}
		p := &devices.Program{Rank: 1, Variants: func(string) []*devices.Program {
			return []*devices.Program{{Variant: "slow", Contender: true}, {Variant: "fast", Contender: true}, {Variant: "late"}, {Variant: "hopeless"}}
		}}
		tuning := tuning{Dir: t.TempDir(), Work: 1e9, Build: func(p *devices.Program) (devices.Kernel, error) { return variants[p.Variant], nil }}
		launches := 0
		run := func(k devices.Kernel) time.Duration {
			took, err := k.Run(&devices.Launch{Range: devices.Box{Hi: [3]int{items, 1, 1}}})
			synctest.Wait()
			if launches++; err != nil || slices.Min(runs) != launches || slices.Max(runs) != launches {
				t.Fatalf("after %d launches, items have run %d to %d times: %v", launches, slices.Min(runs), slices.Max(runs), err)
			}
			return took / items
		}
		k := tuned(p, usual, tuning)
		if run(k); variants["slow"].ran > items/4 || variants["late"].ran > 0 || run(k) != 2*us {
			t.Errorf("one launch did not settle the contenders: the slow one ran %d items", variants["slow"].ran)
		}
		if k = tuned(p, usual, tuning); run(k) != 2*us {
			t.Error("the next run does not start with the fastest contender")
		}
		for range 30 {
			run(k)
		}
		if run(k) != us || run(tuned(p, usual, tuning)) != us || variants["hopeless"].ran > items/8 {
			t.Errorf("the fastest of all was not kept, or the hopeless one ran %d items", variants["hopeless"].ran)
		}
	})
}
