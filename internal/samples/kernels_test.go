package samples

import (
	"os"
	"slices"
	"testing"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/internal/translate/gen"
)

func TestTheConstructorsAreCurrent(t *testing.T) {
	want, err := gen.Source(".")
	must(t, err)
	if got, err := os.ReadFile("tandem_gen.go"); err != nil || !slices.Equal(got, want) {
		t.Errorf("tandem_gen.go is stale (%v): run go generate ./internal/samples", err)
	}
}

func TestAGenericKernel(t *testing.T) {
	ctx, rt := open(t)
	whole, fractions := array.From([]int{1, 2}), array.From([]float64{1, 2})
	must(t, rt.Run(ctx, tandem.Seq(Scale(whole, 3), Scale(fractions, 0.5))))
	wantElements(t, whole, 3, 6)
	wantElements(t, fractions, 0.5, 1)
}

func TestReductions(t *testing.T) {
	ctx, rt := open(t)
	total, bins, best := array.New[float32](1), array.New[int32](3), array.From([]candidate{nowhere()})
	must(t, rt.Run(ctx, Survey(array.From([]float32{2.5, 0.5, 2, 1}), total, bins, best)))
	wantElements(t, total, 6)
	wantElements(t, bins, 1, 1, 2)
	wantElements(t, best, candidate{0.5, 1})
}

func TestRandomNumbersDoNotDependOnTheOrder(t *testing.T) {
	ctx, rt := open(t)
	const n, seed = 8, 1
	uniform, normal := array.New[float32](n), array.New[float64](n)
	must(t, rt.Run(ctx, Draw(uniform, normal, seed)))
	xs, zs := make([]float32, n), make([]float64, n)
	for i := range slices.Backward(xs) {
		draw(i, xs, zs, seed)
	}
	wantElements(t, uniform, xs...)
	wantElements(t, normal, zs...)
	if xs[0] == xs[1] || zs[0] == zs[1] {
		t.Errorf("two items drew the same: %v, %v", xs, zs)
	}
}

func TestWorkGroups(t *testing.T) {
	ctx, rt := open(t)
	const n = 300 // the second group is not full
	x, y, total := array.From(slices.Repeat([]float32{2}, n)), array.From(slices.Repeat([]float32{3}, n)), array.New[float32](1)
	must(t, rt.Run(ctx, Dot(x, y, total)))
	wantElements(t, total, 6*n)
}
