package translate

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// author writes a random kernel over integers. It favours the shapes that
// inference understands, and mixes in those that must defeat it.
type author struct {
	*rand.Rand
	indices  []string
	fixed    []string // integers that may be read
	mutable  []string // and assigned
	bools    []string
	loops    int // around the present statement
	declared int
}

const randomHelpers = `
func offset(q int) int {
	table := [...]int{0, 1, -1, 2, 0, -2, 1, 1, -1, 0, 3, -1}
	return table[q]
}
func clamp(x, n int) int {
	if x < 0 { return 0 }
	if x >= n { return n - 1 }
	return x
}
func find(a []int, from, n int) int {
	for j := from; j < n; j++ { if a[j]%3 == 0 { return j } }
	return from
}
func wrap(x, n int) int {
	if x < 0 { return x + n }
	if x >= n { return x - n }
	return x
}
func around(x, n int) int {
	if x < 0 { x = n - 1 }
	if x >= n { x = 0 }
	return x
}
func id(x int) int { return x }
`

func randomKernel(random *rand.Rand) string {
	rank := []int{0, 1, 1, 1, 1, 2, 2, 2, 3}[random.IntN(9)]
	a := &author{Rand: random, indices: []string{"i", "j", "k"}[:rank], fixed: []string{"n", "m"}, bools: []string{"flag"}}
	params := ""
	for _, index := range a.indices {
		params += index + " int, "
	}
	return fmt.Sprintf("//tandem:kernel\nfunc random(%sa, b []int, g array.Grid[int], n, m int, flag bool) {\n%s}\n%s", params, a.block(3), randomHelpers)
}

func (a *author) pick(choices ...string) string { return choices[a.IntN(len(choices))] }

// expand picks a template, and replaces € with an integer, £ with an affine one,
// ° with a periodic one, # with a small constant, ¿ with a condition and § with a block.
func (a *author) expand(depth int, templates ...string) string {
	var out strings.Builder
	for _, r := range a.pick(templates...) {
		switch r {
		case '€':
			out.WriteString(a.integer(depth - 1))
		case '£':
			out.WriteString(a.affine())
		case '°':
			out.WriteString(a.periodic())
		case '¿':
			out.WriteString(a.condition(depth - 1))
		case '§':
			out.WriteString(a.block(depth - 1))
		case '#':
			fmt.Fprint(&out, 1+a.IntN(4))
		default:
			out.WriteRune(r)
		}
	}
	return out.String()
}

func (a *author) variable() string {
	for _, names := range [][]string{a.fixed[2:], a.mutable, a.indices, a.indices} {
		if len(names) > 0 && a.IntN(2) == 0 {
			return a.pick(names...)
		}
	}
	return a.pick(append([]string{"n", "m"}, a.indices...)...)
}

func (a *author) affine() string {
	v, w := a.variable(), a.variable()
	return a.expand(0, v, v, v, v, v+"+#", v+"-#", "#*"+v, "2*"+v+"+1", v+"*n+"+w, v+"*m+"+w, v+"+"+w, "n-1-"+v, v+"-"+w, "#", "0")
}

// periodic returns an index that wraps, in one of the ways in which people write that.
func (a *author) periodic() string {
	v, w := a.variable(), a.variable()
	x := a.expand(0, v+"+1", v+"-1", v+"+#", v+"-#", v+"+"+w, v+"-"+w, "£", v+"+offset("+w+")", v+"+b["+w+"]")
	n := a.pick("n", "n", "m", "g.Rows()", "8", "32")
	spelling := a.pick("($+@)%@", "id($)%@", "(id($)%@+@)%@", "($+2*@)%@", "($)&(@-1)", "($+@)&(@-1)", "wrap($, @)", "around($, @)",
		"int(uint8(id($))%uint8(@))", "int(int8(id($+100))%int8(@+90))")
	return "(" + strings.NewReplacer("$", x, "@", n).Replace(spelling) + ")"
}

func (a *author) integer(depth int) string {
	if a.IntN(8) == 0 {
		return a.periodic()
	}
	if depth <= 0 || a.IntN(5) < 3 {
		return "(" + a.affine() + ")"
	}
	return "(" + a.expand(depth,
		"€+€", "€-€", "€*€", "id€/#", "id€%#", "id€/n", "id€%n", "€/id€", "€%id€", "id€/-#", "-€", "^€",
		"id€<<#", "id€>>#", "id€>>id€", "id€<<id€", "€&3", "€&€", "€|€", "€^€", "€&^€",
		"min(€, €)", "max(€, €)", "min(max(€, 0), n)", "clamp(€, n)", "find(b, €, m)", "len(a)-€", "g.Cols()-€",
		"int(uint8(id€))", "int(int8(id€*40))", "int(uint(id€)%7)", "int(int32(id€)*(1<<29)>>29)", "int(uint8(id€)-2)",
		"id€*(1<<62)>>62", "id€+(1<<63-1)+id(1<<63-1)", "id€*(1<<60)/(1<<59)",
		"b[id€]", "a[id€]", "g.At(€, €)",
	) + ")"
}

func (a *author) condition(depth int) string {
	if depth > 0 && a.IntN(3) == 0 {
		return "(" + a.expand(depth, "¿ && ¿", "¿ || ¿", "!¿", "¿ != ¿") + ")"
	}
	v, op := a.variable(), a.pick("<", "<=", ">", ">=", "==", "!=")
	return "(" + a.expand(2, v+op+"#", v+op+"n", v+op+"£", "€"+op+"€", v+">0 && "+v+"<n", "b[id€]%2 == 0", "id(£)%# == 1", "uint(id€) < uint(n)", a.pick(a.bools...)) + ")"
}

func (a *author) block(depth int) string {
	outer := *a
	var out strings.Builder
	for range 1 + a.IntN(3) {
		out.WriteString(a.statement(depth) + "\n")
	}
	a.fixed, a.mutable, a.bools = outer.fixed, outer.mutable, outer.bools
	return out.String()
}

func (a *author) statement(depth int) string {
	a.declared++
	name := fmt.Sprint("v", a.declared)
	switch choice := a.IntN(16); {
	case choice < 2:
		defer func() { a.mutable = append(a.mutable, name) }()
		return a.expand(3, name+" := €; _ = "+name)
	case choice == 2:
		defer func() { a.bools = append(a.bools, name) }()
		return a.expand(3, name+" := ¿; _ = "+name)
	case choice < 5 && len(a.mutable) > 0:
		v := a.pick(a.mutable...)
		return a.expand(3, v+" = €", v+" += €", v+"++", "if ¿ { "+v+" = € }", a.pick(a.bools...)+" = ¿")
	case choice == 5 && a.loops > 0:
		return a.expand(2, "if ¿ { break }", "if ¿ { continue }")
	case choice == 6:
		return a.expand(2, "if ¿ { return }")
	case choice > 12 && depth > 0:
		return a.expand(depth, "if ¿ {\n§}", "if ¿ {\n§} else {\n§}", "switch id€ {\ncase 1, 2:\n§case n:\n§}")
	case choice > 9 && depth > 0:
		v := a.variable()
		head := a.expand(2, "@ := range n", "@ := range m", "@ := range #", "@ := range €", "@ := -1; @ <= 1; @++", "@ := €; @ < €; @++",
			"@ := "+v+"*m; @ < min(("+v+"+1)*m, 3*n); @++", "@ := €; @ >= 0; @ -= #", "@ := 0; @ < n; @ += m", "@ := n; @ > €; @--", "@ := n; @ > 0; @ /= 2")
		a.fixed, a.loops = append(a.fixed, name), a.loops+1
		defer func() { a.fixed, a.loops = a.fixed[:len(a.fixed)-1], a.loops-1 }()
		return "for " + strings.ReplaceAll(head, "@", name) + " { _ = " + name + "\n" + a.block(depth-1) + "}"
	}
	own := strings.Join(append([]string{"0"}, a.indices...), "*20+")
	if len(a.indices) == 2 {
		own = "i*40+j"
	}
	return a.expand(3, "a[id€] = €", "a[id(£)] += €", "b[id(£)] = €", "g.Set(£, £, €)", "g.Set(€, €, €)", "a["+own+"] += €", "a["+own+"] = €",
		"a[°] = b[°]", "g.Set(°, °, €)", "a["+own+"] = g.At(°, °) + b[°*m+°]")
}
