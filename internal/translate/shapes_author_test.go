package translate

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
)

// shapesAuthor writes a random kernel of the kinds that the CPU's code is rearranged for:
// products, filters, statistics of rows and columns, searches, gathers and periodic grids.
// Every grid has side × side elements, and every slice side*side.
type shapesAuthor struct {
	*rand.Rand
	rank     int
	counters []string // of the loops around the present statement
	declared int
}

const side = 96

var shapesHole = regexp.MustCompile(`<\w+>`)

func (a *shapesAuthor) pick(choices ...string) string { return choices[a.IntN(len(choices))] }

func (a *shapesAuthor) fill(templates ...string) string {
	return shapesHole.ReplaceAllStringFunc(a.pick(templates...), func(hole string) string {
		switch hole {
		case "<k>":
			return a.pick(append(a.counters, a.counters[len(a.counters)-1])...)
		case "<item>":
			return a.pick("i", "j", "j")
		case "<load>":
			return a.load()
		case "<byte>":
			return a.fill("int(pixels.At(<item>, <k>))", "int(pixels.At(i, j))", "int(pixels.At(i, (j+<k>)%m))", "int(pixels.At(<k>, j))")
		case "<int>":
			return a.fill("<byte>", "<byte>*<byte>", "(<byte> - 2*<byte>)", "(<byte>*r >> 2)", "(<byte>-99)/(<byte>+1)", "<byte>%(r+1)", "min(<byte>+<byte>, 255)",
				"(<byte>-128)/4", "<byte><<9", "^<byte>", "int(int8(<byte>))", "int(uint16(-<byte>))", "<byte>*<byte>*<byte>*<byte>", "abs(<byte>-<byte>)", "int(abs(int8(<byte>)))", "int(int8(math.Round(float64(x[j]*50))))", "(<byte> + <k>*j)")
		case "<term>":
			return a.fill("<load>", "<load> * <load>", "<load> * <load>", "(<load> - u) * <load>", "<load>/(2 + u*u)", "max(<load>, <load>)", "min(<load>, 0)", "F(<int>)")
		case "<cond>":
			return a.fill("<load> > 0", "<load> < <load>", "<k> != j", "<int> > 100", "<load> > 0 && <load> < 1", "<k> < <item>")
		}
		panic(hole)
	})
}

func (a *shapesAuthor) load() string {
	if a.IntN(6) == 0 {
		return a.fill("x[near[<k>]]", "x[near[j]+int32(<k>)]", "x[(j+<k>)%m]", "x[(j+int(near[r])+m)%m]", "a.At(j/w, j%w)", "x[min(max(j-int(near[1]), 0), m)]", "x[3*<k>+1]", "x[j+int(near[2])]")
	}
	return a.fill("a.At(i, <k>)", "a.At(j, <k>)", "b.At(<k>, j)", "b.At(<k>, j)", "x[<k>]", "x[j+<k>]", "x[j*m+<k>]", "b.At(j, i)")
}

func (a *shapesAuthor) loop(depth int) string {
	a.declared++
	k := fmt.Sprint("k", a.declared)
	head := a.fill("# := range n", "# := range n", "# := range n", "# := 1; # < n; #++", "# := range r", "# := j; # <= j+r; #++", "# := range x[j*n : (j+1)*n]", "# := range <item>", "# := j; # < n; #++", "# := r; # < m-j; #++", "# := range 16",
		"#32 := start[j]; #32 < start[j+1]; #32++ { # := int(#32)", "# := n-1; # >= 0; #--", "# := j; # > r; #--", "# := n; # >= <item>; #--",
		"#8 := uint8(n); #8 > 1; #8-- { # := int(#8)")
	if depth > 0 {
		head = a.pick("# := range r", "# := range 3")
	} else if !strings.Contains(head, "{") {
		head += " {"
	}
	if depth > 0 {
		head += " {"
	}
	a.counters = append(a.counters, k)
	defer func() { a.counters = a.counters[:len(a.counters)-1] }()
	text := "for " + strings.ReplaceAll(head, "#", k) + "\n_ = " + k + "\n"
	if depth > 0 {
		text += a.loop(0)
	}
	for range 1 + a.IntN(5)/3 {
		text += a.statement(k) + "\n"
	}
	return text + "}\n"
}

// differences compares two blocks of bytes, mostly in the way for which processors have an instruction.
func (a *shapesAuthor) differences() string {
	const p, q = "pixels.At(y+i%64, j/2+z)", "pixels.At(y+r, z+3)"
	term := a.pick("abs(int(P)-int(Q))", "abs(int(Q)-int(P))", "abs(int(P)-int(Q))", "int(abs(int8(P)-int8(Q)))")
	return fmt.Sprintf("for y := range %s { %s; for z := range %s { count += %s } }\n",
		a.pick("1", "r", "16"), a.pick("", "at++", "at += count"), a.pick("8", "16", "24", "48"), strings.NewReplacer("P", p, "Q", q).Replace(term))
}

func (a *shapesAuthor) statement(k string) string {
	if a.rank == 1 && a.IntN(4) == 0 {
		return strings.ReplaceAll(a.fill("rows.Set(j, #, <term>)", "s = 0.5*s + <term>; rows.Set(j, #, s)", "{ e := <term>; rows.Set(j, #, e); t += e }", "*rows.Ref(j, #) += t",
			"rows.Set(j, #+1, rows.At(j, #) + <term>)", "t += rows.At(j, #); rows.Set(j, #, t)", "if <cond> { rows.Set(j, #, 1) } else { rows.Set(j, #, <term>) }"), "#", k)
	}
	return a.fill("s += <term>", "s += <term>", "s += <term>", "t -= <term>", "if <cond> { s += <term> }", "if <cond> { s += <term>; count++ } else { t += <term> }", "t = max(t, <term>)",
		"if d := <term>; d < t { t, at = d, <k> }", "count += <int>", "count = max(count, <int>)", "*out.Ref(i, j) += <term>", "s = s*0.5 + <term>", "if <cond> { continue }",
		"if <cond> { at = <int> } else if <cond> { at = -1 }", "if v := <term>; v > t { t = v }", "if <k> == j { continue }; s += <term>",
		"if x[j+<k>] < x[j+at&63] { at = <k> }", "if a.At(j, "+k+") < a.At(j, best) { best = "+k+" }",
		"{ v := a.At(j, "+k+"); s += v; t -= v*v*x["+k+"]; if v > 0 { count++ } }", "{ v := int(int8(pixels.At(j, "+k+"))); count += v*v; at = at*3 + v; s += F(v) }",
		"local[<k>&3] += <term>", "total[0] += int64(<int>)")
}

// shapesKernel returns a kernel, whose items are independent.
func shapesKernel(random *rand.Rand) string {
	a := &shapesAuthor{Rand: random, rank: 1 + random.IntN(2), counters: []string{"r"}}
	indices, body := "i, j int", ""
	if a.rank == 1 {
		indices, body = "j int", "const i = 0\n"
	} else if a.IntN(3) == 0 {
		body = a.pick("if j > i { return }", "if j >= i { return }", "if i > j { return }", "if j <= i { return }", "if j < i+r { return }") + "\n"
	}
	body += a.fill("u := a.At(i, 0)", "u := x[j]", "u := F(2)") + "\nvar s, t F\nvar count, at, best int\nvar local [4]F\n_ = u\n"
	for range 1 + a.IntN(4)/3 {
		if kind := a.IntN(10); kind == 2 {
			body += a.differences()
		} else if kind < 2 {
			body += strings.ReplaceAll(a.statement("r"), "continue", "return") + "\n" + a.fill("s += <term> + <term>\n")
		} else {
			body += a.loop(a.IntN(6) / 5)
		}
	}
	body += a.pick("out.Set(i, j, @)", "out.Set(i, j, @)", "*out.Ref(i, j) += @", "if s > 0 { out.Set(i, j, @) }")
	body = strings.ReplaceAll(body, "@", "s + t + F(count) + F(at+best) + local[0] + local[3]")
	// The same work may be divided between the range and the work-item in other ways.
	switch style := a.IntN(5); {
	case a.rank == 2 && style == 0:
		indices, body = "e int", "i, j := e/w, e%w\n"+body
	case a.rank == 2 && style == 1:
		indices, body = "i int", "item: for j := range m {\n"+strings.ReplaceAll(body, "return", "continue item")+"\nif j < 0 { continue item }\n}"
	}
	return fmt.Sprintf(`type F = %s
func abs[T int | int8](x T) T { if x < 0 { return -x }; return x }
//tandem:kernel
//tandem:reduce total: sum
func shaped(%s, out, rows, a, b array.Grid[F], x []F, pixels array.Grid[uint8], near, start []int32, total []int64, n, m, r, w int) {
%s
}`, a.pick("float32", "float64"), indices, body)
}
