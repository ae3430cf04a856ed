package region

import (
	"math/rand/v2"
	"testing"
)

var space = Box{Hi: [MaxRank]int{7, 6, 5}}

func randomBox(r *rand.Rand) (b Box) {
	for d := range MaxRank {
		b.Lo[d] = r.IntN(space.Hi[d])
		b.Hi[d] = b.Lo[d] + r.IntN(space.Hi[d]-b.Lo[d]+1)
	}
	return b
}

// points lists a box's row-major positions in space.
func points(b Box) (all []int) {
	stride := Strides(space.Hi)
	for i := b.Lo[0]; i < b.Hi[0]; i++ {
		for j := b.Lo[1]; j < b.Hi[1]; j++ {
			for k := b.Lo[2]; k < b.Hi[2]; k++ {
				all = append(all, i*stride[0]+j*stride[1]+k)
			}
		}
	}
	return all
}

func checkSet(t *testing.T, s Set, want func(point int) bool) {
	t.Helper()
	covered := make([]int, space.Size())
	for _, b := range s {
		if b.Empty() {
			t.Fatalf("%v holds an empty box", s)
		}
		for _, p := range points(b) {
			covered[p]++
		}
	}
	for p, n := range covered {
		if n > 1 || (n == 1) != want(p) {
			t.Fatalf("%v covers point %d %d times, want it covered: %v", s, p, n, want(p))
		}
	}
}

func TestSetsAgreeWithPoints(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		var s Set
		in := make([]bool, space.Size())
		for range 8 {
			b, add := randomBox(r), r.IntN(3) > 0
			if add {
				s = s.Add(b)
			} else {
				s = s.Minus(SetOf(b))
			}
			for _, p := range points(b) {
				in[p] = add
			}
			checkSet(t, s, func(p int) bool { return in[p] })
		}
	}
}

func TestAddJoinsNeighbours(t *testing.T) {
	s := SetOf(space.With(0, 0, 2)).Add(space.With(0, 4, 7)).Add(space.With(0, 2, 4))
	if len(s) != 1 || s[0] != space {
		t.Errorf("got %v, want %v", s, space)
	}
}

func TestFlatCoversExactlyItsRange(t *testing.T) {
	for from := 0; from <= space.Size(); from += 3 {
		for to := from; to <= space.Size(); to++ {
			s := Flat(space.Hi, from, to)
			checkSet(t, s, func(p int) bool { return from <= p && p < to })
			if len(s) > 5 {
				t.Fatalf("[%d, %d) takes %d boxes", from, to, len(s))
			}
		}
	}
}

func newIntMap(whole Box) *Map[int] {
	return NewMap(whole, 0, func(v int) int { return v }, func(a, b *int) bool { return *a == *b })
}

func TestMapAgreesWithPoints(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	m, want := newIntMap(space), make([]int, space.Size())
	for range 2000 {
		b, value := randomBox(r), r.IntN(2)
		var isolated Set
		for _, p := range m.Isolate(nil, b) {
			p.Value, isolated = value, append(isolated, p.Box)
		}
		if isolated.Size() != b.Size() || len(isolated.Minus(SetOf(b))) > 0 {
			t.Fatalf("isolating %v gave %v", b, isolated)
		}
		for _, p := range points(b) {
			want[p] = value
		}
		m.Tidy()
		var all Set
		m.Visit(space, func(p *Piece[int]) {
			all = append(all, p.Box)
			for _, at := range points(p.Box) {
				if want[at] != p.Value {
					t.Fatalf("point %d has %d, want %d", at, p.Value, want[at])
				}
			}
		})
		checkSet(t, all, func(int) bool { return true })
		if len(all) != m.Len() {
			t.Fatalf("Len is %d with %d pieces", m.Len(), len(all))
		}
	}
}

func TestLongListsAndLargeSetsAgreeWithPoints(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	for _, shape := range [][]int{{20_000}, {700, 30}, {3, 7000}} {
		whole := Whole(Pad(shape))
		m, marked, boxes := newIntMap(whole), map[[MaxRank]int]bool{}, Set(nil)
		for range 3000 {
			at := [MaxRank]int{r.IntN(whole.Hi[0]), r.IntN(whole.Hi[1])}
			box := Box{at, [MaxRank]int{at[0] + 1, at[1] + 1, 1}}
			if pieces := m.Isolate(nil, box); len(pieces) != 1 || pieces[0].Box != box || m.At(at) != pieces[0] || (pieces[0].Value == 1) != marked[at] {
				t.Fatalf("shape %v: isolating %v gave %v", shape, box, pieces)
			} else if !marked[at] {
				pieces[0].Value, marked[at], boxes = 1, true, boxes.AddDisjoint(box)
			}
			m.Tidy()
		}
		rest := SetOf(whole).Minus(boxes)
		if boxes.Size() != len(marked) || rest.Size() != whole.Size()-len(marked) {
			t.Fatalf("shape %v: %d marked and %d other points, want %d marked", shape, boxes.Size(), rest.Size(), len(marked))
		}
		for _, box := range rest {
			m.Visit(box, func(p *Piece[int]) {
				if p.Value != 0 {
					t.Fatalf("shape %v: %v overlaps the marked %v", shape, box, p.Box)
				}
			})
		}
	}
}

func TestMapStaysSmallUnderASlidingWindow(t *testing.T) {
	line := Whole(Pad([]int{1 << 20}))
	m := newIntMap(line)
	for i := range 100_000 {
		m.Isolate(nil, line.With(0, i, i+3))
		if m.Tidy(); m.Len() > 2*minLimit {
			t.Fatalf("%d pieces after %d windows", m.Len(), i)
		}
	}
}

func TestMapSettlesOnAWorkingSet(t *testing.T) {
	const tiles = 5000
	line := Whole(Pad([]int{tiles}))
	m, kept := newIntMap(line), make([]*Piece[int], tiles)
	misses := 0
	for range 4 {
		misses = 0
		for i := range tiles {
			if box := line.With(0, i, i+1); kept[i] == nil || kept[i].Box != box {
				if misses++; kept[i] != nil {
					m.DeferMerge()
				}
				kept[i] = m.Isolate(nil, box)[0]
				m.Tidy()
			}
		}
	}
	if misses > 0 {
		t.Errorf("%d of %d kept pieces were gone in the fourth sweep", misses, tiles)
	}
}
