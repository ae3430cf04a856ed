package endtoend_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/internal/testenv"
	. "github.com/tandemrt/tandem/internal/testkernels/tandemtest"
)

const shifted = `kernel void shifted(global int *dst, global const int *src, int n0, int n1, int n2, int d0, int d1, int d2) {
	int i = get_global_id(0), j = get_global_id(1), k = get_global_id(2);
	if (i >= n0 || j >= n1 || k >= n2 || (i + j + k) % 5 == 0) return;
	int a = i + d0, b = j + d1, c = k + d2;
	dst[(i*n1 + j)*n2 + k] += 0 <= a && a < n0 && 0 <= b && b < n1 && 0 <= c && c < n2 ? 1000 * src[(a*n1 + b)*n2 + c] : -1;
}`

// randomView returns a view of a cube with some lengths, and the position in the cube of each element.
func randomView(r *rand.Rand, cube *array.Array[int32], lengths []int) (view *array.Array[int32], positions []int) {
	side, kept := cube.Shape()[0], r.Perm(3)
	ranges, positions := make([]array.Range, 3), []int{0}
	for d, left := 0, lengths; d < 3; d++ {
		n, keep := 1, kept[d] < len(lengths)
		if keep {
			n, left = left[0], left[1:]
		}
		from := r.IntN(side - n + 1)
		if ranges[d] = array.Index(from); keep {
			ranges[d] = array.Span(from, from+n)
		}
		outer := positions
		positions = Tabulate(len(outer)*n, func(p int) int { return outer[p/n]*side + from + p%n })
	}
	return cube.Slice(ranges...), positions
}

func TestRandomViewsOfOpenCLKernelsAgainstPlainGo(t *testing.T) {
	const side = 6
	bare := tandem.OpenCL(tandem.KernelFile{Text: shifted})
	kernels := []*tandem.Kernel{
		declare(bare, "dst", "write [id0]", "src", "read [id0+d0]"),
		declare(bare, "dst", "write [id0, id1]", "src", "read [id0+d0, id1+d1]"),
		declare(bare, "dst", "write [id0, id1, id2]", "src", "read [((id0+d0)*n1 + id1+d1)*n2 + id2+d2]"),
	}
	for _, id := range testenv.OpenCLAll(t) {
		rt := openOn(t, id)
		for seed := range uint64(100) {
			r := rand.New(rand.NewPCG(seed, 1))
			to, from := array.From(UpTo(side*side*side), side, side, side), array.From(UpTo(side*side*side), side, side, side)
			want := UpTo(side * side * side)
			var steps []tandem.Step
			for range 3 { // so that devices hold pieces of other shapes
				rank, n, d := 1+r.IntN(3), [3]int{1, 1, 1}, [3]int{}
				for a := range rank {
					n[a], d[a] = min(side, 2+r.IntN(side+1)), r.IntN(3)-1
				}
				dst, at := randomView(r, to, n[:rank])
				src, values := randomView(r, from, n[:rank])
				for p := range at {
					i, j, k := p/n[2]/n[1], p/n[2]%n[1], p%n[2]
					switch a, b, c := i+d[0], j+d[1], k+d[2]; {
					case (i+j+k)%5 == 0:
					case min(a, b, c) < 0 || a >= n[0] || b >= n[1] || c >= n[2]:
						want[at[p]]--
					default:
						want[at[p]] += 1000 * int32(values[(a*n[1]+b)*n[2]+c])
					}
				}
				step := call(kernels[rank-1], dst, src, n[0], n[1], n[2], d[0], d[1], d[2])
				steps = append(steps, step.Over([]int{side, side, side}[:rank]...).Group([]int{2, 1, 1}[:rank]...).Along(r.IntN(rank)))
			}
			Must(t, rt.Run(t.Context(), tandem.Seq(steps...).Split(r.Float64())))
			if got := Read(t, to); !slices.Equal(got, want) {
				t.Fatalf("seed %d on %s: got %v, want %v", seed, id, got, want)
			}
		}
	}
}
