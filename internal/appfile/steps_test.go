package appfile

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/internal/testenv/property"
)

func TestViewsAndLoops(t *testing.T) {
	a := mustLoad(t, `
arrays:
  A: {type: int32, shape: [3, 3], tile: [2, 2]}
  x: {type: int32, shape: [6]}
run:
  - for: k
    range: [0, 2]
    do:
      - for: k
        range: [2*k, 2*k + 2]
        do: fill(A.tile(k/2, k%2), k + 1)
  - copy(x[:3], A[:, 2])
  - for: k
    range: [5, 2, -2]
    do: fill(x[k], 10*x[2] + k)
  - fill(x[x[0]:x[0] + 1], 0)
outputs: [A, x]`, Options{})
	if err := open(t).Run(t.Context(), a.Step()); err != nil {
		t.Fatal(err)
	}
	out := a.Outputs()
	if got := fmt.Sprint(elements[int32](t, out[0].Array()), elements[int32](t, out[1].Array())); got != "[1 1 2 1 1 2 3 3 4] [2 2 0 43 0 45]" {
		t.Errorf("the outputs are %s", got)
	}
}

func TestLongLoopsAreNotUnrolled(t *testing.T) {
	a := mustLoad(t, `
arrays: {a: &one {type: int8, shape: [1]}, b: *one, c: *one}
run:
  - repeat: 1e15
    do: ["copy(a, b)", swap: [a, b], swap: [b, c]]
outputs: [a]`, Options{})
	if _, err := open(t).Plan(t.Context(), a.Step()); err != nil {
		t.Fatal(err)
	}
	if a.Outputs()[0].Array() != a.Arrays()["b"] { // 1e15 is one more than a multiple of 3
		t.Error("a did not end as the array that began as b")
	}
}

func TestAMistakeThatDependsOnElementsHasItsLine(t *testing.T) {
	a := mustLoad(t, "arrays: {x: {type: int8, shape: [4], init: 9}}\nrun:\n- fill(x[x[0]], 1)", Options{})
	err := open(t).Run(t.Context(), a.Step())
	if !errors.Is(err, tandem.ErrInvalid) || !strings.Contains(err.Error(), "app.yaml:3: x[x[0]]: index 9 is out of range") {
		t.Errorf("got error %v", err)
	}
}

// model is the state of a random program: the one element of a, b and c.
type model [3]int64

// drawSteps returns steps in YAML's flow style, and what they do to a model.
// In them k, the innermost loop variable or else a param, is passed along.
func drawSteps(t *rapid.T, depth int) (string, func(m *model, k int64)) {
	var texts []string
	var steps []func(*model, int64)
	for range rapid.IntRange(1, 3).Draw(t, "steps") {
		text, step := drawStep(t, depth)
		texts, steps = append(texts, text), append(steps, step)
	}
	return "[" + strings.Join(texts, ", ") + "]", func(m *model, k int64) {
		for _, step := range steps {
			step(m, k)
		}
	}
}

func drawStep(t *rapid.T, depth int) (string, func(m *model, k int64)) {
	order := rapid.Permutation([]int{0, 1, 2}).Draw(t, "arrays")
	p, q := order[0], order[1]
	x, y := "abc"[p:p+1], "abc"[q:q+1]
	forms := []string{"swap", "mix", "copy", "repeat", "until", "for"}
	if depth == 0 {
		forms = forms[:3]
	}
	form := rapid.SampledFrom(forms).Draw(t, "form")
	switch form {
	case "swap":
		return fmt.Sprintf("swap: [%s, %s]", x, y), func(m *model, _ int64) { m[p], m[q] = m[q], m[p] }
	case "mix":
		return fmt.Sprintf("'fill(%s, (3*%[1]s + %s + k) %% 1009)'", x, y), func(m *model, k int64) { m[p] = (3*m[p] + m[q] + k) % 1009 }
	case "copy":
		return fmt.Sprintf("'copy(%s, %s)'", x, y), func(m *model, _ int64) { m[p] = m[q] }
	}
	countText := rapid.SampledFrom([]string{"3", "2", "0", "k", x + " % 4"}).Draw(t, "count")
	bodyText, body := drawSteps(t, depth-1)
	head := map[string]string{
		"repeat": "repeat: " + countText,
		"until":  fmt.Sprintf("repeat: %s, until: %s %% 2 == 0", countText, y),
		"for":    fmt.Sprintf("for: k, range: [0, %s]", countText),
	}[form]
	return fmt.Sprintf("{%s, do: %s}", head, bodyText), func(m *model, k int64) {
		for round := range map[string]int64{"3": 3, "2": 2, "k": k, x + " % 4": m[p] % 4}[countText] {
			if form == "for" {
				k = round
			}
			if body(m, k); form == "until" && m[q]%2 == 0 {
				break
			}
		}
	}
}

func TestRandomProgramsFollowTheirSwaps(t *testing.T) {
	rt := open(t)
	property.Check(t, func(t *rapid.T) {
		steps, interpret := drawSteps(t, 3)
		text := `params: {k: 1}
arrays: {a: {type: int64, shape: [], init: 3}, b: {type: int64, shape: [], init: 10}, c: {type: int64, shape: [], init: 25}}
outputs: [a, b, c]
run: ` + steps
		a, err := Load(t.Context(), "app.yaml", []byte(text), Options{})
		if err == nil {
			err = rt.Run(t.Context(), a.Step())
		}
		if err != nil {
			t.Fatalf("%s\n%v", text, err)
		}
		want := model{3, 10, 25}
		interpret(&want, 1)
		var got []int64
		for _, o := range a.Outputs() {
			v, err := o.Array().(*array.Array[int64]).At(t.Context())
			if err != nil {
				t.Fatal(err)
			}
			got = append(got, v)
		}
		if !slices.Equal(got, want[:]) {
			t.Fatalf("%s\ngot %v, want %v", text, got, want)
		}
	})
}

func TestManyArraysAreFoundAndSwapped(t *testing.T) {
	const n = 300
	var arrays, run strings.Builder
	for i := range n {
		fmt.Fprintf(&arrays, "  a%d: {type: int32, shape: [1], init: %[1]d}\n", i)
		if i > 0 {
			fmt.Fprintf(&run, "  - swap: [a%d, a%d]\n", i-1, i)
		}
	}
	a := mustLoad(t, "arrays:\n"+arrays.String()+"run:\n- repeat: 1007\n  do:\n"+run.String()+"- fill(a299, a0[0] + 1000*a200[0])\noutputs: [a299]", Options{})
	if err := open(t).Run(t.Context(), a.Step()); err != nil {
		t.Fatal(err)
	}
	if got := elements[int32](t, a.Outputs()[0].Array())[0]; got != 1007%n+1000*((200+1007)%n) {
		t.Errorf("got %d", got)
	}
}

// Were the rounds of each level built ahead, these would be 2^40.
func TestNestedLoopsAreBuiltAsTheyRun(t *testing.T) {
	const depth = 40
	a := mustLoad(t, "arrays: {x: &one {type: int8, shape: [1], init: 1}, y: *one}\nrun: ["+
		strings.Repeat(`{repeat: 3, until: "x[0] > 0", do: [swap: [x, y], `, depth)+`"fill(x, 7)"`+strings.Repeat("]}", depth)+"]\noutputs: [x]", Options{})
	if err := open(t).Run(t.Context(), a.Step()); err != nil {
		t.Fatal(err)
	}
	if got := elements[int8](t, a.Outputs()[0].Array())[0]; got != 7 {
		t.Errorf("got %d", got)
	}
}
