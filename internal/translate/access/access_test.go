package access_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/tandemrt/tandem/internal/expr"
	"github.com/tandemrt/tandem/internal/region"
	"github.com/tandemrt/tandem/internal/translate/access"
)

var scope = expr.NewScope().Constant("n", expr.Int(100))

func bind(text string, record int, shape ...int) (*access.Region, error) {
	c, err := access.Parse(text)
	if err != nil {
		return nil, err
	}
	return c.Bind(access.NewNames(scope), access.Array{Rank: len(shape), Shape: region.Pad(shape), Record: record})
}

func mustBind(t *testing.T, text string, record int, shape ...int) *access.Region {
	t.Helper()
	r, err := bind(text, record, shape...)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestElements(t *testing.T) {
	items := region.Box{Lo: [3]int{16, 32, 0}, Hi: [3]int{32, 48, 1}}
	for _, c := range []struct {
		text   string
		record int
		shape  []int
		want   string
	}{
		{"read", 1, []int{9, 9}, "[0:9, 0:9] exact"},
		{"read [id0]", 1, []int{20}, "[16:20] exact"},
		{"read [id0]", 1, []int{16}, "exact"},
		{"read [group0]", 1, []int{20}, "[2:4] exact"},
		{"read [id1, id0-17:id0+2]", 1, []int{100, 100}, "[32:48, 0:33] exact"},
		{"read [id1*n + id0]", 1, []int{100, 100}, "[32:48, 16:32] exact"},
		{"read [id1*n + id0]", 1, []int{10000}, "[3216:4732]"},
		{"read [id0*n : (id0+1)*n]", 1, []int{100, 100}, "[16:32, 0:100] exact"},
		{"read [id0::n]", 1, []int{100, 100}, "[0:100, 16:32]"},
		{"read [id0, id0]", 1, []int{100, 100}, "[16:32, 16:32]"},
		{"read [2*id0]", 1, []int{100}, "[32:63]"},
		{"read [n-1-id0]", 1, []int{100}, "[68:84] exact"},
		{"read [id0/4]", 1, []int{100}, "[4:8]"},
		{"read [id0 ^ 3]", 1, []int{100}, "[0:100]"},
		{"read [id0, :]", 4, []int{100, 4}, "[16:32, 0:4] exact"},
		{"read [4*id0 : 4*id0+4]", 4, []int{100, 4}, "[16:32, 0:4] exact"},
		{"read [id0]", 4, []int{100, 4}, "[16:32, 0:4] exact"},
	} {
		set, exact := mustBind(t, c.text, c.record, c.shape...).Elements(items, [3]int{8, 8, 1})
		var got []string
		for _, b := range set {
			got = append(got, b.Format(len(c.shape)))
		}
		if exact {
			got = append(got, "exact")
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s of %v gives %v, want %s", c.text, c.shape, got, c.want)
		}
	}
}

func TestCommonRegionsAreFoundApart(t *testing.T) {
	for _, c := range []struct {
		write, other string
		shape        []int
		safe         string // the axes
	}{
		{"[id1, id0]", "[id1, id0]", []int{90, 90}, "01"},
		{"[id1*n + id0]", "[id1, id0]", []int{100, 100}, "01"},
		{"[id0*n + id1]", "[id0*n + id1]", []int{10000}, "01"},
		{"[id1*90 + id0]", "[id1*90 + id0]", []int{90, 90}, ""},
		{"[id1, id0]", "[id1, :]", []int{100, 100}, "1"},
		{"[id1, id0]", "[id1-1:id1+2, id0]", []int{100, 100}, "0"},
		{"[id0::n]", "[id0::n]", []int{10000}, "0"},
		{"[2*id0]", "[2*id0-1:2*id0+2:2]", []int{200}, "01"},
		{"[id0*3 : min(id0*3+3, n)]", "[max(id0*3, 0) : id0*3+3]", []int{100}, "0"},
		{"[id0/2]", "[id0>>1]", []int{100}, "0"},
		{"[group1*10 + group0]", "[group1*10 + group0]", []int{100}, "01"},
		{"[(id1+1)*200 + id0+1]", "[(id1+1)*200]", []int{40000}, "01"},
		{"[0]", "[0]", []int{100}, ""},
	} {
		w, other := mustBind(t, "write "+c.write, 1, c.shape...), mustBind(t, "read "+c.other, 1, c.shape...)
		safe := ""
		for axis := range 2 {
			if !access.Collide(w, other, region.Whole([3]int{100, 100, 1}), [3]int{10, 10, 1}, axis) {
				safe += fmt.Sprint(axis)
			}
		}
		if safe != c.safe {
			t.Errorf("%s and %s may be cut along %q, want %q", c.write, c.other, safe, c.safe)
		}
	}
}

func TestMistakes(t *testing.T) {
	for text, want := range map[string]string{
		"raed":             `unknown mode "raed"`,
		"[id0]":            "has no mode",
		"sum":              "write reduce sum",
		"reduce":           "needs an operator",
		"reduce mul":       `unknown operator "mul"`,
		"read id0":         "in brackets",
		"read [id0":        `expected "," or "]"`,
		"read [id0][id1]":  "one pair of brackets",
		"read [id3]":       `unknown name "id3"`,
		"read [id0, id1]":  "has 2 entries, but the array has shape [5]",
		"read [0:n:0]":     "the step 0 must be positive",
		"read [0:n:id0]":   "the same for all",
		"read [id0/(n-n)]": "division by zero",
		"read [0.5]":       "not a whole number",
		"none [id0]":       "has no region",
	} {
		if _, err := bind(text, 1, 5); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %s", text, err, want)
		}
	}
}

// sample is a random region, and its meaning by plain evaluation.
type sample struct {
	text    string
	entries [][3]string // from, to and step
}

func randomIndex(r *rand.Rand, depth int) string {
	if depth == 0 || r.IntN(4) == 0 {
		return []string{"id0", "id0", "id1", "id1", "group0", "group1", "1", "2", "6"}[r.IntN(9)]
	}
	x, y, k := randomIndex(r, depth-1), randomIndex(r, depth-1), fmt.Sprint(1+r.IntN(6))
	shapes := []string{"(X+Y)", "(X+Y)", "(X*K+Y)", "(X*6+Y)", "(X-Y)", "(X-K)", "(X*Y)", "(X/K)", "(X%K)", "(X>>1)", "(X&3)", "(X<<1)", "(-X)", "min(X,Y)", "max(X,Y)", "(X|Y)"}
	return strings.NewReplacer("X", x, "Y", y, "K", k).Replace(shapes[r.IntN(len(shapes))])
}

func randomSample(r *rand.Rand) (s sample) {
	var texts []string
	for range 1 + r.IntN(2) {
		from := randomIndex(r, r.IntN(3))
		entry := [3]string{from, from + "+1", "1"}
		if text := from; r.IntN(2) == 0 {
			texts = append(texts, text)
		} else {
			entry[1] = []string{from + "+3", "min(" + from + "+2, 7)", randomIndex(r, 1), "36"}[r.IntN(4)]
			entry[2] = []string{"1", "1", "2", "6"}[r.IntN(4)]
			texts = append(texts, strings.Join(entry[:], ":"))
		}
		s.entries = append(s.entries, entry)
	}
	s.text = "write [" + strings.Join(texts, ", ") + "]"
	return s
}

const side = 6 // of the array, and of the range

// touched returns the flat positions that each item has, as bits.
func (s sample) touched(t *testing.T, group [3]int) (bits [side][side]uint64) {
	variables := scope.Variable("id0").Variable("id1").Variable("group0").Variable("group1")
	var numbers [][3]*expr.Number
	for _, entry := range s.entries {
		var compiled [3]*expr.Number
		for i, text := range entry {
			syntax, err := expr.Parse(text)
			if err == nil {
				compiled[i], err = variables.Number(syntax)
			}
			if err != nil {
				t.Fatal(err)
			}
		}
		numbers = append(numbers, compiled)
	}
	for item := range side * side {
		i, j := item/side, item%side
		env := &expr.Env{Variables: []int64{int64(i), int64(j), int64(i / group[0]), int64(j / group[1])}}
		has := func(entry, index int) bool {
			var v [3]int
			for k, n := range numbers[entry] {
				value, _ := n.Eval(env)
				v[k], _ = expr.As[int](value)
			}
			return v[0] <= index && index < v[1] && (index-v[0])%v[2] == 0
		}
		for p := range side * side {
			if len(numbers) == 1 && has(0, p) || len(numbers) == 2 && has(0, p/side) && has(1, p%side) {
				bits[i][j] |= 1 << p
			}
		}
	}
	return bits
}

func unite(bits *[side][side]uint64, items region.Box) (all uint64) {
	for i := items.Lo[0]; i < items.Hi[0]; i++ {
		for j := items.Lo[1]; j < items.Hi[1]; j++ {
			all |= bits[i][j]
		}
	}
	return all
}

func TestRandomRegionsAgainstPlainEvaluation(t *testing.T) {
	over, apart, exacts := region.Whole([3]int{side, side, 1}), 0, 0
	for seed := range uint64(1500) {
		r := rand.New(rand.NewPCG(seed, 0))
		group := [3]int{1 + r.IntN(4), 1 + r.IntN(3), 1}
		a, b := randomSample(r), randomSample(r)
		if r.IntN(3) == 0 {
			b = a
		}
		first, second := mustBind(t, a.text, 1, side, side), mustBind(t, b.text, 1, side, side)
		ours, theirs := a.touched(t, group), b.touched(t, group)

		i, j := r.IntN(side), r.IntN(side)
		part := over.With(0, i, i+1+r.IntN(side-i)).With(1, j, j+1+r.IntN(side-j))
		set, exact := first.Elements(part, group)
		var got, runs uint64
		for p := range side * side {
			if set.Overlaps(region.Flat(over.Hi, p, p+1)) {
				got |= 1 << p
			}
		}
		if want := unite(&ours, part); want&^got != 0 || exact && want != got {
			t.Errorf("seed %d: %s gives items %v in groups %v the set %v (exact: %v), but they touch %036b", seed, a.text, part, group, set, exact, want)
		}
		first.Runs([3]int{i, j}, group, func(from, to int) { runs |= 1<<to - 1<<from })
		if ours[i][j]&^runs != 0 || runs != ours[i][j] && !strings.ContainsAny(a.text, "|-") {
			t.Errorf("seed %d: %s gives item (%d, %d) the runs %036b, want %036b", seed, a.text, i, j, runs, ours[i][j])
		}
		if exact && got != 0 {
			exacts++
		}
		for axis := range 2 {
			if access.Collide(first, second, over, group, axis) {
				continue
			}
			apart++
			for cut := group[axis]; cut < side; cut += group[axis] {
				low, high := over.With(axis, 0, cut), over.With(axis, cut, side)
				if unite(&ours, low)&unite(&theirs, high) != 0 || unite(&ours, high)&unite(&theirs, low) != 0 {
					t.Errorf("seed %d: %s and %s collide across %d of axis %d in groups %v", seed, a.text, b.text, cut, axis, group)
				}
			}
		}
	}
	if apart < 300 || exacts < 150 {
		t.Errorf("only %d pairs were found apart and %d sets exact, which tests little", apart, exacts)
	}
}

func FuzzRegions(f *testing.F) {
	for _, text := range []string{"read [id1*n+id0 : min(n, id0<<3) : 2]", "overwrite [group0/3, -id1%4:]", "reduce max [9223372036854775807*id0]"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		r, err := bind(text, 2, 10, 20)
		if err != nil {
			return
		}
		over, group := region.Whole([3]int{1 << 30, 64, 2}), [3]int{16, 4, 1}
		access.Collide(r, r, over, group, 0)
		if set, _ := r.Elements(over, group); !region.Whole([3]int{10, 20, 1}).Contains(set.Hull()) {
			t.Errorf("%s gives %v, outside the array", text, set)
		}
		r.Runs([3]int{1, 2, 1}, group, func(from, to int) {
			if from < 0 || to > 200 {
				t.Errorf("%s gives [%d, %d), outside the array", text, from, to)
			}
		})
	})
}
