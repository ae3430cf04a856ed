package csr_test

import (
	"testing"

	"github.com/tandemrt/tandem/internal/translate"
	"github.com/tandemrt/tandem/internal/translate/csr"
)

func TestOwnRows(t *testing.T) {
	const row = "for p := r[i]; p < r[i+1]; p++ "
	for _, c := range []struct {
		body                    string
		height, block, shortest int
		own                     bool
	}{
		{body: row + "{ y[i] += v[p] }", own: true},
		{body: row + "{ if y[p] == 0 { continue }; n++; v[p] = 1; if y[0] > 0 { break } }", own: true},
		{body: "for p, end := int(r[i]), int(r[i+1]); p < end; p += 2 { v[p] = 1 }", own: true},
		{body: "end := r[i+1]; for p := r[i]; p < end; p++ { for q := r[i]; q <= p; q++ { v[p] += v[q] } }", own: true},
		{body: "for p := r[i+1] - 1; p >= r[i]; p-- { v[p] = 1 }", own: true},
		{body: "for k := range r[i+1] - r[i] { v[r[i]+k] = 1 }", own: true},
		{body: "for _, x := range v[r[i]:r[i+1]] { y[i] += x }", own: true},
		{body: "if r[i] == r[i+1] { return }; v[r[i+1]-1] = v[r[i]]", own: true},
		{body: "v[r[i]] = 1", shortest: 1, own: true},
		{body: "for p := r[i/h]; p < r[i/h+1]; p++ { for k := range 2 { y[i] += v[(int(p)*h+i%h)*2+k] } }", height: 3, block: 6, own: true},

		{body: "v[r[i]] = 1"},
		{body: "v[r[i]+1] = 1", shortest: 1},
		{body: "v[i] = 1", shortest: 1},
		{body: "for p := r[i]; p <= r[i+1]; p++ { v[p] = 1 }"},
		{body: "for p := r[i]; p < r[i+2]; p++ { v[p] = 1 }"},
		{body: "for p := r[i+1]; p > r[i]; p-- { v[p] = 1 }"},
		{body: "i = n;" + row + "{ v[p] = 1 }"},
		{body: "for range 2 {" + row + "{ v[p] = 1 }; i++ }"},
		{body: row + "{ v[p-1] = 1 }"},
		{body: row + "{ p++; v[p] = 1 }"},
		{body: row + "{ v[p] = 1; if y[0] > 0 { p -= 2 } }"},
		{body: row + "{ v[p] = 1; p = int32(y[p]) }"},
		{body: row + "{ q := p; if y[0] > 0 { q = 0 }; v[q] = 1 }"},
		{body: row + "{ v[int16(p)] = 1 }"},
		{body: row + "{ j := int(y[p]); for q := r[j]; q < r[j+1]; q++ { y[i] += v[q] } }"},
		{body: "p := r[i]; for p < r[i+1] { p++ }; v[p] = 1"},
		{body: "for p := uint32(r[i+1]) - 1; p >= uint32(r[i]); p-- { v[p] = 1 }", shortest: 1},
		{body: row + "{ v[p] = 1 }", height: 3},
		{body: "for p := r[i/h]; p < r[i/h+1]; p++ { for k := range 3 { y[i] += v[(int(p)*h+i%h)*2+k] } }", height: 3, block: 6},
	} {
		source, err := translate.Load(translate.File{Name: "k.go", Text: "package k\n//tandem:kernel\nfunc k(i int, y []float64, r []int32, v []float64, h, n int) {" + c.body + "}"})
		if err != nil {
			t.Fatal(err)
		}
		k, err := source.Kernel("k")
		if err != nil {
			t.Fatal(err)
		}
		height := max(1, c.height)
		args := []csr.Arg{{}, {RowPtr: true}, {PerEntry: max(1, c.block)}, {Bits: uint64(height)}, {}}
		if own := k.OwnRows(csr.Call{Args: args, Items: 999, Height: height, Entries: 1 << 20, MinEntries: c.shortest}); own[2] != c.own {
			t.Errorf("%s: got %v", c.body, own[2])
		}
	}
}
