package analyze

import (
	"testing"

	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/internal/translate"
)

const source = `package k
//tandem:kernel
func set(i int, d []float32) { d[i] = 1 }
//tandem:kernel
func inc(i int, d []float32) { d[i]++ }
//tandem:kernel
func from(i int, d, s []float32) { d[i] = s[i] }
//tandem:kernel
func add(i int, d, a, b []float32) { d[i] = a[i] + b[i] }
//tandem:kernel
func clear(i int, d []float32) { d[i] = 0 }
`

type vector = *array.Array[float32]

func call(name string, arrays ...vector) program.Step {
	pkg, err := translate.Load(translate.File{Name: "k.go", Text: source})
	if err != nil {
		return program.Fail(err)
	}
	code, err := pkg.Kernel(name)
	if err != nil {
		return program.Fail(err)
	}
	var args []program.Arg
	for _, a := range arrays {
		args = append(args, program.Arg{View: data.ViewOf(a)})
	}
	c, err := program.NewCall(program.GoKernel(name, code, nil, name == "clear"), args)
	if err != nil {
		return program.Fail(err)
	}
	return program.Step{Node: c}
}

func seq(steps ...program.Step) program.Step { return program.Step{Node: program.Seq(steps)} }

func loop(n int, body func(int) program.Step) program.Step {
	return program.Step{Node: &program.Loop{To: n, Body: body}}
}

func repeat(n int, steps ...program.Step) program.Step {
	return loop(n, func(int) program.Step { return seq(steps...) })
}

func outline(t *testing.T, s program.Step) *program.Outline {
	t.Helper()
	o, err := program.NewOutline(s)
	if err != nil {
		t.Fatal(err)
	}
	return o
}

func TestClassify(t *testing.T) {
	a, b, c, d := array.New[float32](8), array.New[float32](8), array.New[float32](8), array.New[float32](8)
	tiles := array.New[float32](8000).Tiled(8)
	for name, test := range map[string]struct {
		step program.Step
		want Class
	}{
		"one call":                  {call("inc", a), SKOne},
		"fills do not count":        {seq(call("clear", a), call("inc", a), repeat(3, call("clear", b))), SKOne},
		"unless they are all":       {seq(call("clear", a), call("clear", a)), SKLoop},
		"a million rounds":          {repeat(1_000_000, call("from", a, b), call("from", b, a)), SKLoop},
		"one round":                 {repeat(1, call("inc", a)), SKOne},
		"calls outside the loop":    {seq(call("set", a), repeat(9, call("inc", a)), call("from", b, a)), SKLoop},
		"two loops":                 {seq(repeat(9, call("set", a)), repeat(9, call("inc", a))), MKLoop},
		"a round that branches":     {repeat(9, call("from", b, a), call("from", c, a), call("add", a, b, c)), MKLoop},
		"one kernel in a line":      {seq(call("inc", a), call("inc", a)), SKLoop},
		"a line":                    {seq(call("set", a), call("from", b, a), call("inc", b)), MKSeq},
		"a transitive edge":         {seq(call("set", a), call("from", b, a), call("add", c, a, b)), MKSeq},
		"only order, no results":    {seq(call("from", b, a), call("from", c, a), call("set", a)), MKSeq},
		"a fork":                    {seq(call("set", a), call("from", b, a), call("from", c, a)), MKDAG},
		"a join":                    {seq(call("set", a), call("set", b), call("add", d, a, b)), MKDAG},
		"independent tiles":         {loop(1000, func(i int) program.Step { return call("inc", tiles.Tile(i)) }), SKLoop},
		"a chain of tiles":          {loop(999, func(i int) program.Step { return call("from", tiles.Tile(i+1), tiles.Tile(i)) }), SKLoop},
		"tiles, some dependent":     {loop(1000, func(i int) program.Step { return seq(call("set", tiles.Tile(i)), call("inc", tiles.Tile(i))) }), MKDAG},
		"sweeps over all the tiles": {repeat(50, loop(1000, func(i int) program.Step { return call("inc", tiles.Tile(i)) })), MKDAG},
	} {
		if got := Classify(outline(t, test.step)); got != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}
