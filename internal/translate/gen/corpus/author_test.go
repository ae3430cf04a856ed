package corpus

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
)

// randomCommon is what the random kernels share. Each has the parameters of randomArgs.
const randomCommon = `package main

import (
	"math"
	"math/bits"
	"sync/atomic"

	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/kernel"
)

var _, _ = bits.Len, atomic.AddUint32

type record struct {
	b int8
	v [3]float32
	w uint64
}

func (r *record) bump(by int8) int8 { r.b += by; r.w ^= uint64(by); return r.b }
func (r record) flipped() record    { return record{^r.b, [3]float32{r.v[2], r.v[0], r.v[1]}, r.w + 1} }

func id[T any](x T) T { return x }
func ordered[T int32 | float32 | uint8](a, b T) (low, high T) {
	if a > b {
		return b, a
	}
	low, high = a, b
	return
}
func steps(x uint16) (n int) {
	for ; x > 1; x /= 3 {
		if n++; x%7 == 0 {
			return -n
		}
	}
	return n
}

type wide struct {
	at   uint8
	list [66]int32
}

func (w wide) bumped(by int32) wide { w.list[w.at%66] += by; w.at++; return w }
func literal() wide                 { return wide{7, [66]int32{3, -1, 4, 1, -5, 9, 40: 2, 6, 65: -5}} }
func squares() (list [80]uint16) {
	for k := range list {
		list[k] = uint16(k * k)
	}
	return list
}

// Go leaves open what a float beyond an integer's range converts to, and a NaN's bits.
func tame[T float32 | float64](x T) T {
	if x > -100 && x < 100 {
		return x
	}
	return 1
}
func pattern[T float32 | float64](x T) uint64 {
	if x != x {
		return 1
	}
	return math.Float64bits(float64(x))
}
`

var (
	integerTypes = []string{"int", "int8", "int32", "int32", "int64", "uint8", "uint16", "uint32", "uint64"}
	floatTypes   = []string{"float32", "float32", "float64"}
	numberTypes  = slices.Concat(integerTypes, floatTypes)
	hole         = regexp.MustCompile(`<(\w+)>`)
)

// author writes a kernel that cannot fault, and whose items are independent.
type author struct {
	*rand.Rand
	vars     []variable // in scope
	loops    []string   // the labels around the present statement
	leave    string     // how an item ends early
	declared int
	// relaxed is set if the kernel may fuse and reorder. It then does so only with exact
	// products and sums, so that it still has one result.
	relaxed bool
	large   bool // it copies large values
}

type variable struct {
	name, t string
	mutable bool
}

func (a *author) pick(choices ...string) string { return choices[a.IntN(len(choices))] }

// fill picks a template, and replaces <T> with an expression of the type t, <int> with
// one of that type, <any> with any integer, and <block> with statements.
func (a *author) fill(t string, depth int, templates ...string) string {
	return hole.ReplaceAllStringFunc(strings.ReplaceAll(a.pick(templates...), "@", t), func(h string) string {
		switch name := h[1 : len(h)-1]; name {
		case "T":
			return a.expr(t, depth-1)
		case "any":
			return a.expr(a.pick(integerTypes...), depth-1)
		case "block":
			return a.block(depth - 1)
		default:
			return a.expr(name, depth-1)
		}
	})
}

func (a *author) variable(t string, mutable bool) string {
	mayReorder := a.relaxed && len(a.loops) > 0 && slices.Contains(floatTypes, t)
	for _, i := range a.Perm(len(a.vars)) {
		if v := a.vars[i]; v.t == t && (!mutable || v.mutable && !mayReorder) {
			return v.name
		}
	}
	return ""
}

// expr is never constant, so that the compiler finds no overflow to refuse.
func (a *author) expr(t string, depth int) string {
	if v := a.variable(t, false); v != "" && (depth <= 0 || a.IntN(3) == 0) {
		return v
	}
	switch {
	case t == "bool":
		u := a.pick(numberTypes...)
		if depth > 0 && a.IntN(3) == 0 {
			return a.fill(t, depth, "(<T> && <T>)", "(<T> || <T>)", "!<T>", "(r == r.flipped())")
		}
		return a.fill(u, depth, "(<T> < <T>)", "(<T> >= <T>)", "(<T> != <T>)", "(<any>&3 == 0)", "(<any>&1 == 0)")
	case depth <= 0:
		return a.fill(t, 0, "@(i)", "@(x[i])", "@(x[i+1])", "@(n)", "id[@](3)", "id[@](127)", "@(r.b)", "@(x[n])")
	case slices.Contains(floatTypes, t) && a.relaxed:
		return a.fill(t, depth, "(<T> + <T>)", "(<T> - <T>)", "(@(<int8>) * @(<uint8>))", "(<T> - @(<int8>)*@(<int8>))", "(-<T>)", "@(<T> / <T>)", "@(f[i])", "@(s)")
	case slices.Contains(floatTypes, t):
		return a.fill(t, depth, "(<T> + <T>)", "(<T> - <T>)", "@(<T> * <T>)", "@(<T> / <T>)", "(-<T>)", "min(<T>, <T>)", "max(<T>, <T>, 0.5)",
			"@(<any>)", "@(<float64>)", "@(<float32>)", "@(math.Sqrt(float64(<T>)))", "@(math.Floor(float64(<T>)))", "@(f[i])", "@(s)",
			"@(r.v[uint(<any>)%3])", "@(f[<any>&15])", "@(random.Float32())")
	}
	return a.fill(t, depth, "(<T> + <T>)", "(<T> - <T>)", "(<T> * <T>)", "(<T> / (<T> | 1))", "(<T> % (<T> | 1))", "(<T> / 3)", "(-<T>)", "(^<T>)",
		"(<T> & <T>)", "(<T> ^ <T>)", "(<T> &^ <T>)", "(<T> << uint8(<any>&71))", "(<T> >> uint8(<any>&71))", "(<T> >> 2)", "min(<T>, <T>)", "max(<T>, <T>)",
		"@(<any>)", "@(int8(tame(<float32>)))", "@(bits.OnesCount32(<uint32>))", "@(bits.RotateLeft16(<uint16>, <int>))", "@(steps(<uint16>))",
		"@(squares()[uint(<any>)%80])", "@([4]int8{3, -7, 3: 100}[<any>&3])", "@(x[<any>&31])", "@(table[<any>&3])", "@(r.flipped().w)", "@(len(x[i:]))")
}

func (a *author) block(depth int) string {
	outer := len(a.vars)
	var text string
	for range 1 + a.IntN(3) {
		text += a.statement(depth) + "\n"
	}
	a.vars = a.vars[:outer]
	return text
}

func (a *author) statement(depth int) string {
	a.declared++
	name, t := fmt.Sprint("v", a.declared), a.pick(numberTypes...)
	switch choice, v := a.IntN(20), a.variable(t, true); {
	case choice < 2:
		t = a.pick(t, t, t, "bool")
		text := a.fill(t, 3, name+" := <T>; _ = "+name, "var "+name+" @; _ = "+name)
		a.vars = append(a.vars, variable{name, t, true})
		return text
	case choice < 4 && len(a.loops) > 0:
		return a.fill(t, 2, "if <bool> { "+a.pick("break", "continue")+" "+a.pick(a.loops...)+" }")
	case choice == 4:
		return a.fill(t, 2, "if <bool> && <bool> { "+a.leave+" }")
	case choice < 8 && depth > 0:
		return a.fill(t, depth, "if <bool> {\n<block>}", "if <bool> {\n<block>} else {\n<block>}", "if n > 2 {\n<block>}",
			"switch <any> & 3 {\ncase 0:\n<block>fallthrough\ncase 1, 2:\n<block>default:\n<block>}")
	case choice < 13 && depth > 0:
		head := a.fill(t, 2, "# := range n", "# := range 3", "# := range 20", "# := range int(<any> & 7)", "# := int(<any> & 15); # > 0; # -= 3",
			"# := int(<any> & 63); # > 0; # /= 2", "# := 0; # < 9 && <bool>; #++", "# := range x[i : i+n]")
		a.vars, a.loops = append(a.vars, variable{name, "int", false}), append(a.loops, "at"+name)
		body := a.block(depth - 1)
		a.vars, a.loops = a.vars[:len(a.vars)-1], a.loops[:len(a.loops)-1]
		return fmt.Sprintf("at%s: for %s {\nif %[1]s < -1 { continue at%[1]s }\n%[3]s}", name, strings.ReplaceAll(head, "#", name), body)
	case choice < 18 && v != "":
		return a.fill(t, 3, v+" = <T>", v+" += <T>", v+" -= <T>", v+"++", "{ p := &"+v+"; *p = <T> + *p }")
	}
	return a.fill(t, 3, "sum += <uint64>", "sum = sum*3 + pattern(<float32>)", "sum ^= uint64(<any>)", "r.bump(<int8>)", "r = r.flipped()",
		"r.v[uint(<any>)%3] = tame(<float32>)", "table[<any>&3] += <int32>", "table[0], table[3] = ordered(<int32>, <int32>)",
		"total[0] += <int64>", "total[1+<any>&1] -= <int64>", "atomic.AddUint32(&bins[<any>&3], <uint32>)", "out.Set(1, i, <uint64>)")
}

// fixedArrays returns a statement that loops over a table, or copies large values.
func (a *author) fixedArrays(large bool) string {
	if large {
		return a.fill("int32", 2,
			"{ a := literal().bumped(<T>); b := a; b.list[<any>&63] ^= <T>; if a == b || <bool> { a, b = b.bumped(<T>), a }; sum += uint64(a.list[<any>&63] - b.list[7]) }\n",
			"{ both := [2]wide{literal(), {at: <uint8>}}; both[<any>&1] = both[<any>&1].bumped(<T>); for _, v := range both[<any>&1].list { sum = sum*3 + uint64(v) } }\n")
	}
	return a.fill("int32", 2,
		"for k, d := range [...]int{0, 2, 1, 18: 5} { if <bool> { sum = sum*3 + uint64(x[i+d]) + uint64(k) } }\n",
		"{ t := [3][2]struct{ d int; w int32 }{{{1, -2}}, 2: {{3, 4}, {w: 5}}}; u := t; for k := range u { sum += uint64(x[i+u[k][0].d] * t[k][<any>&1].w) } }\n",
		"{ t := [5]int32{1, 2, 3}; sum += uint64(t[<any>&3]); if <bool> { t[1] = 9 }; sum = sum*3 + uint64(t[<any>&3]) }\n")
}

// item returns the code of a work-item, which leaves a digest of all that it computed.
func (a *author) item(seed string) string {
	a.vars = []variable{{"sum", "uint64", true}, {"i", "int", false}}
	text := "sum, r, table, random := " + seed + ", record{b: int8(x[i])}, [4]int32{2: x[i]}, kernel.NewRandom(3, i)\n"
	digest := "sum + r.w + uint64(r.b) + pattern(r.v[0]+r.v[1]) + uint64(table[0]^table[1]^table[2]^table[3]) + random.Uint64()"
	for range 5 {
		a.declared++
		v := variable{fmt.Sprint("v", a.declared), a.pick(numberTypes...), true}
		text, a.vars = text+v.name+" := "+a.expr(v.t, 1)+"\n", append(a.vars, v)
		digest += map[bool]string{false: " + uint64(", true: " + pattern("}[slices.Contains(floatTypes, v.t)] + v.name + ")"
	}
	if text += a.fixedArrays(false); a.large {
		text += a.fixedArrays(true)
	}
	if a.relaxed {
		text += a.fill("int8", 2, "{ var dot float32; for k := range 37 { p := float32(<T>) * float32(x[i+k]); dot += p }; sum += pattern(dot) }\n")
	}
	return text + a.block(3) + a.block(2) + "out.Set(0, i, " + digest + ")\n"
}

const randomGroup = 16

// randomKernel returns the function of a seed, which takes a group if the seed is a multiple of 4.
func randomKernel(seed uint64) string {
	a := &author{Rand: rand.New(rand.NewPCG(seed, 1)), leave: "return", relaxed: seed%5 == 2, large: seed%5 == 3}
	head := "\n//tandem:kernel\n//tandem:reduce total: sum\n" + a.pick("", "", "//tandem:constant n, s\n")
	if a.relaxed {
		head += "//tandem:relaxed\n"
	}
	signature := fmt.Sprintf("func random%d(%%s, out array.Grid[uint64], x []int32, f []float32, total []int64, bins []uint32, n int, s float32) {\n", seed)
	if seed%4 != 0 {
		return head + fmt.Sprintf(signature, "i int") + a.item("uint64(i)") + "}\n"
	}
	a.leave = "continue items"
	const loop = "for it := range g.Items() {\ni := it.Global[0]\nif i >= out.Cols() { continue items }\n"
	first := "items: " + loop + a.item("uint64(i)") + "tile[it.Local[0]] = sum\n}\n"
	second := "items: " + loop + a.item("out.At(0, i) + tile[x[i]&15]") + "}\n"
	return head + fmt.Sprintln("//tandem:group", randomGroup) + fmt.Sprintf(signature, "g kernel.Group") +
		"var tile [16]uint64\n" + first + strings.ReplaceAll(second, "items", "again") + "}\n"
}
