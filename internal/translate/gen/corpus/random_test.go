package corpus

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/tandemrt/tandem/internal/translate"
	"github.com/tandemrt/tandem/internal/translate/gen"
	"github.com/tandemrt/tandem/internal/translate/interp"
)

var (
	firstSeed = flag.Uint64("seed", 0, "the seed of the first random kernel")
	seedCount = flag.Uint64("kernels", 4, "how many random kernels to run")
)

const randomItems = 150

// randomArgs is the arguments of every random kernel.
type randomArgs struct {
	Out   []uint64
	X     []int32
	F     []float32
	Total []int64
	Bins  []uint32
}

func newRandomArgs() randomArgs {
	return randomArgs{
		make([]uint64, 2*randomItems), uniform[int32](-300, 300, 2*randomItems).elems.Interface().([]int32),
		uniform[float32](-9, 9, 2*randomItems).elems.Interface().([]float32), make([]int64, 3), make([]uint32, 4),
	}
}

func (r randomArgs) list() []any {
	return []any{shaped(r.Out, 2, randomItems), shaped(r.X), shaped(r.F), shaped(r.Total), shaped(r.Bins), 3, float32(0.3)}
}

// randomMain runs each kernel as the Go function that it is, and then by its generated loop.
const randomMain = `package main

import (
	"encoding/json"
	"os"

	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/kernel"
)

type args struct {
	Out   []uint64
	X     []int32
	F     []float32
	Total []int64
	Bins  []uint32
}

func fresh() (a args) {
	if err := json.Unmarshal([]byte(os.Args[1]), &a); err != nil {
		panic(err)
	}
	return a
}

func arg[T any](elems []T) devices.Arg {
	return devices.Arg{Memory: devices.Memory{Host: data.Bytes(elems)}, Shape: [3]int{len(elems), 1, 1}, Stride: [3]int{1, 1, 1}}
}

func run[I any](first func(func(I) bool), f func(I, array.Grid[uint64], []int32, []float32, []int64, []uint32, int, float32), loop func(*devices.Launch) error) {
	a, b := fresh(), fresh()
	for i := range first {
		f(i, array.NewGrid(a.Out, 2, items, items), a.X, a.F, a.Total, a.Bins, 3, 0.3)
	}
	out := arg(b.Out)
	out.Shape, out.Stride = [3]int{2, items, 1}, [3]int{items, 1, 1}
	l := &devices.Launch{Args: []devices.Arg{out, arg(b.X), arg(b.F), arg(b.Total), arg(b.Bins), {Bits: 3}, {Bits: 0x3e99999a}}}
	l.Range.Hi = [3]int{items, 1, 1}
	if err := loop(l); err != nil {
		panic(err)
	}
	results = append(results, [2]args{a, b})
}

var results [][2]args

func indices(yield func(int) bool) {
	for i := range items {
		yield(i)
	}
}

const items = %d

func main() {
	groups := kernel.Groups([]int{items}, []int{%d})
	_ = groups
	%s
	if err := json.NewEncoder(os.Stdout).Encode(results); err != nil {
		panic(err)
	}
}
`

// runInGo has the Go compiler build the kernels, as if they were a package of this module.
func runInGo(dir, source, calls string) (results [][2]randomArgs, err error) {
	here, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	overlay := map[string]string{}
	write := func(name string, text []byte) {
		if err == nil {
			overlay[filepath.Join(here, "random", name)] = filepath.Join(dir, name)
			err = os.WriteFile(filepath.Join(dir, name), text, 0o600)
		}
	}
	write("kernels.go", []byte(source))
	generated, refusal := gen.Source(dir)
	if refusal != nil {
		return nil, refusal
	}
	write("tandem_gen.go", generated)
	write("main.go", fmt.Appendf(nil, randomMain, randomItems, randomGroup, calls))
	replace, _ := json.Marshal(map[string]any{"Replace": overlay}) // strings and numbers cannot fail
	input, _ := json.Marshal(newRandomArgs())
	if write("overlay.json", replace); err != nil {
		return nil, err
	}
	cmd := exec.Command("go", "run", "-overlay", filepath.Join(dir, "overlay.json"), "./random", string(input))
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, err
	}
	return results, json.Unmarshal(out, &results)
}

func TestRandomKernelsMeanTheirGoSource(t *testing.T) {
	source, calls := randomCommon, ""
	for seed := *firstSeed; seed < *firstSeed+*seedCount; seed++ {
		source += randomKernel(seed)
		calls += fmt.Sprintf("run(%s, random%d, random%[2]dLoop)\n", map[bool]string{false: "indices", true: "groups"}[seed%4 == 0], seed)
	}
	pkg, err := translate.Load(translate.File{Name: "kernels.go", Text: source})
	if err != nil {
		t.Fatalf("%v\n%s", err, source)
	}
	dir := t.TempDir()
	inGo := sync.OnceValues(func() ([][2]randomArgs, error) { return runInGo(dir, source, calls) })
	onEveryTarget(t, func(t *testing.T, on target) {
		results, err := inGo()
		if err != nil {
			t.Fatal(err)
		}
		own, interpreted := pkg, on.pkg != nil
		if interpreted {
			own = loaded(t, source)
			own.Interpret(new(interp.Rounding))
		}
		for i, result := range results {
			seed := *firstSeed + uint64(i)
			ok := t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
				s, got := sample{name: fmt.Sprint("random", seed), over: []int{randomItems}, args: newRandomArgs().list()}, result[1].list()
				if on.pkg = own; on.via != "go" || interpreted {
					if got, err = on.run(t, s, 1); err != nil {
						t.Fatal(err)
					}
				}
				if why := s.bind(t, pkg, 1).Dependence(); why != "" {
					t.Errorf("it runs in order: %s", why)
				}
				compare(t, got, result[0].list(), 0)
			})
			if !ok {
				t.Log(randomKernel(seed))
			}
		}
	})
}
