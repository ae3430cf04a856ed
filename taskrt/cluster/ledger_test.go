package cluster

import (
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/internal/region"
)

func randomBox(r *rand.Rand, side int) (b region.Box) {
	for d := range b.Lo {
		b.Lo[d] = r.IntN(side)
		b.Hi[d] = b.Lo[d] + 1 + r.IntN(side-b.Lo[d])
	}
	return b
}

func TestMessagesFollowFromTheElementsAlone(t *testing.T) {
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 0))
		var set region.Set
		for range 1 + r.IntN(5) {
			set = set.Add(randomBox(r, 5))
		}
		var shattered []region.Box
		for _, b := range set {
			c := randomBox(r, 5)
			shattered = append(b.Minus(shattered, c), region.SetOf(b.Intersect(c))...)
		}
		r.Shuffle(len(shattered), reflect.Swapper(shattered))
		got, want := region.Set(canonical(shattered)), canonical(slices.Clone(set))
		if !slices.Equal(got, want) || got.Size() != set.Size() || len(set.Minus(got)) > 0 {
			t.Fatalf("seed %d: %v became %v, and in other pieces %v", seed, set, want, got)
		}
	}
}

func TestEachRankPlansItsPartOfWhatALedgerForAllPlans(t *testing.T) {
	const ranks, side = 4, 6
	sum := data.NewOperator("sum", 0, func(a, b int32) int32 { return a + b })
	for seed := range uint64(30) {
		r, whole := rand.New(rand.NewPCG(seed, 0)), data.New(reflect.TypeFor[int32](), []int{side, side, side})
		var ledgers []*Ledger
		for self := All; self < ranks; self++ {
			ledgers = append(ledgers, NewLedger(ranks, self))
			ledgers[self+1].Budget = 200
		}
		tiles, err := Tiles(&program.Distribute{View: &whole, Tile: [...]int{2, 3, side}, Owner: func(_, _ []int, _ int) int { return r.IntN(ranks) }}, ranks)
		if err != nil {
			t.Fatal(err)
		}
		tiles.Boxes = tiles.Boxes[:3] // so that the others' owners are free
		messages := 0
		for step := range 60 {
			uses := []data.Use{useOf(whole.Datum, randomBox(r, side), data.Read), useOf(whole.Datum, randomBox(r, side), data.Mode(1+r.IntN(4)))}
			if uses[1].Mode == data.Reduce {
				uses[1].Part = &data.Part{Operator: sum}
			}
			var all []Move
			for _, l := range ledgers {
				if step == 0 {
					l.Distribute(tiles)
				}
				moves := l.Plan(Share{l.Place(uses), uses})
				got := slices.DeleteFunc(slices.Concat(moves.Before, moves.After), func(m Move) bool { return m.From == m.To })
				for i := range got {
					got[i].Version = 0
				}
				if l.self == All {
					all, messages = got, messages+len(got)
				}
				if want := slices.DeleteFunc(slices.Clone(all), func(m Move) bool { return !l.concerns(m.From, m.To) }); !slices.Equal(got, want) {
					t.Fatalf("seed %d, step %d: rank %d planned %v, want %v", seed, step, l.self, got, want)
				}
			}
		}
		if messages == 0 {
			t.Errorf("seed %d: nothing travelled", seed)
		}
	}
}

func TestATreeReachesEveryPlaceOnce(t *testing.T) {
	for n := 1; n < 150; n++ {
		arrival := make([]int, n) // in the times of one message
		for place := range n {
			sent := arrival[place]
			for child := range Children(place, n) {
				if sent++; arrival[child] != 0 || parent(child) != place {
					t.Fatalf("of %d places, %d is not below %d alone", n, child, place)
				}
				arrival[child] = sent
			}
		}
		if last := slices.Max(arrival); slices.Contains(arrival[1:], 0) || float64(last) != math.Ceil(math.Log2(float64(n))) {
			t.Fatalf("%d places have the value at %v", n, arrival)
		}
	}
}

func TestABufferGoesBackToTheClassThatItCameFrom(t *testing.T) {
	for bytes := minPooledBytes + 1; bytes < 1<<31-1<<28; bytes += 1 + bytes/37 {
		class, size := sizeClass(bytes)
		if again, same := sizeClass(size); size < bytes || size > bytes+bytes/8 || again != class || same != size {
			t.Fatalf("%d bytes get %d in class %d, which go back to class %d", bytes, size, class, again)
		}
	}
}
