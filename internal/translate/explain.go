package translate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tandemrt/tandem/internal/region"
	"github.com/tandemrt/tandem/internal/translate/cfamily"
	"github.com/tandemrt/tandem/internal/translate/infer"
	"github.com/tandemrt/tandem/internal/translate/ir"
)

// Name returns the kernel's name, with its type arguments.
func (c *Call) Name() string {
	if k := c.kernel; k.Types != "" {
		return k.Name + "[" + k.Types + "]"
	}
	return c.kernel.Name
}

// Describe tells the call's range, its integers and bools, and the shapes that differ from the range.
func (c *Call) Describe() string {
	k, over := c.kernel, c.over.Shape()
	parts := []string{cmp.Or(spellShape(over[:k.Rank]), "1") + " work-items"}
	var shapes, same []string
	names := map[string][]string{}
	for i, p := range k.Params {
		switch arg := c.args[i]; {
		case p.Rank == 0 && (p.Constant || !p.Elem.T.IsFloat()):
			parts = append(parts, p.Name+" = "+c.scalar(i).String())
		case p.Rank > 0 && arg.Same != i:
			same = append(same, p.Name+" the same array as "+k.Params[arg.Same].Name)
		case p.Rank > 0 && arg.Shape != over:
			shape := spellShape(arg.Shape[:p.Rank])
			shapes, names[shape] = appendNew(shapes, shape), append(names[shape], p.Name)
		}
	}
	for i, shape := range shapes {
		shapes[i] = strings.Join(names[shape], ", ") + " of " + shape
	}
	return strings.Join(slices.Concat([]string{strings.Join(parts, ", ")}, shapes, same), "; ")
}

func (c *Call) scalar(param int) *ir.Const {
	return ir.Wrap(c.kernel.Params[param].Elem.T, c.args[param].Bits)
}

func spellShape(sides []int) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(sides), "[]"), " ", " × ")
}

// Differences names the scalars in which another call of the kernel differs, and "sizes" if those do.
func (c *Call) Differences(other *Call) (names []string) {
	for i, p := range c.kernel.Params {
		if p.Rank == 0 && (p.Constant || !p.Elem.T.IsFloat()) && c.args[i].Bits != other.args[i].Bits {
			names = append(names, p.Name)
		}
	}
	if c.over != other.over || !slices.EqualFunc(c.args, other.args, func(a, b infer.Arg) bool { return a.Shape == b.Shape }) {
		names = append(names, "sizes")
	}
	return names
}

// Context is what is known of a call beside its kernel's source and its Binding.
type Context struct {
	// Unsplittable says why the call cannot be split, and Splits is set if it can, where the caller knows better.
	Unsplittable string
	Splits       bool
	// Narrowed is nil, or says for each parameter what else keeps a work-item to a part of it.
	Narrowed []string
	Remarks  Remarks
}

func (x Context) narrowed(param int) string {
	if x.Narrowed == nil {
		return ""
	}
	return x.Narrowed[param]
}

// Explanation is what a user should know of a call.
type Explanation struct {
	Arrays []ArrayUse `json:"arrays"`
	// Unsplittable says why the call cannot be split, and is empty if it can.
	Unsplittable string `json:"whole"`
	Vectors
	// Checks counts those that remain, of all.
	Checks    int `json:"checks"`
	AllChecks int `json:"all_checks"`
	// OperationsPerByte is by the bytes loaded and stored, some of which a cache will serve.
	OperationsPerByte float64  `json:"operations_per_byte"`
	Strided           []string `json:"strided"`
	Group             []int    `json:"group"`
	LocalBytes        int      `json:"local_bytes"`
	Advice            []string `json:"advice"`
}

// ArrayUse is what one work-item, or one group, does with an array.
type ArrayUse struct {
	Name string `json:"name"`
	Mode string `json:"mode"`
	// Regions are those of the mode. Reads are what is read of an array in the mode write.
	Regions []string `json:"regions"`
	Reads   []string `json:"reads,omitempty"`
	// Constant is set if OpenCL keeps the array in constant memory.
	Constant bool `json:"constant"`
}

// Advice that has several causes.
const (
	independenceAdvice = "write to another array than is read, give each work-item its own elements, or declare a //tandem:reduce"
	guardAdvice        = "guard or clamp an index or a divisor that comes from an array, so that its check goes"
)

// Explain describes the call and its program.
func (c *Call) Explain(x Context) Explanation {
	k := c.kernel
	_, verdict := cfamily.C(k.code, c.facts)
	needs, uses := cfamily.NeedsOf(k.code, c.facts), c.whole.Uses()
	strided, forGPU := c.strided(uses)
	e := Explanation{
		Unsplittable: cmp.Or(x.Unsplittable, c.Dependence()), OperationsPerByte: c.whole.Work / max(1, c.whole.Bytes), LocalBytes: needs.LocalBytes,
		Strided: append([]string{}, strided...), Advice: []string{}, Group: []int{},
	}
	advise := func(when bool, text string) {
		if when {
			e.Advice = appendNew(e.Advice, text)
		}
	}
	if x.Splits {
		e.Unsplittable = ""
	}
	if k.Rank == 0 {
		e.Unsplittable = "it has no index"
	} else if k.code.Grouped() {
		e.Group = k.code.Group[:k.Rank]
	}
	for _, site := range slices.Compact(slices.Sorted(slices.Values(k.analyzer.Checks()))) {
		if e.AllChecks++; c.facts.Anywhere[site]&ir.MayBeTrue != 0 {
			e.Checks++
		}
	}
	for i, p := range k.Params {
		if p.Rank > 0 {
			e.Arrays = append(e.Arrays, c.arrayUse(i, uses, x.narrowed(i)))
		}
	}
	var forVectors string
	e.Vectors, forVectors = c.vectors(verdict, x.Remarks)
	advise(forVectors != "", forVectors)
	advise(e.Unsplittable != "" && k.Rank > 0, independenceAdvice)
	advise(needs.Obstacle != "", "it runs on the CPU alone, as "+needs.Obstacle)
	var irregular []string
	for _, u := range uses {
		param := u.Array.Position
		if slices.ContainsFunc(u.Reach, func(r infer.Reach) bool { return r.Irregular }) && !c.Private(param) && !c.Logged(param) && x.narrowed(param) == "" && c.needsAll(param) {
			irregular = appendNew(irregular, u.Array.Name)
		}
	}
	remedy := "if they stay near the work-item's own, say so with //tandem:region"
	if k.OpenEnded && !slices.ContainsFunc(x.Narrowed, func(how string) bool { return how != "" }) {
		remedy += "; if the loop walks a row of a sparse matrix, use ByRows"
	}
	advise(irregular != nil && e.Unsplittable == "", "a device gets all of "+Briefly(irregular)+", as the indices are not understood: "+remedy)
	advise(forGPU != "" && e.Unsplittable == "", "for a GPU, let the last index walk adjacent elements: "+forGPU)
	advise(c.program.Float64 && !slices.ContainsFunc(k.Params, func(p Param) bool { return slices.Contains(p.Elem.Columns(), ir.Float64) }),
		"it computes in float64, though no parameter is one: convert each call by itself, as in float32(math.Sqrt(float64(x)))")
	advise(c.facts.Interior == nil && c.program.MayFault && e.Vectorised, guardAdvice)
	return e
}

// needsAll reports whether a thin slice of the work-items needs most of an array that is not small.
func (c *Call) needsAll(param int) bool {
	a, size := c.Access(param, c.over.With(0, c.over.Lo[0], c.over.Lo[0]+1)), region.Whole(c.args[param].Shape).Size()
	return size >= exampleSide && 2*a.Read.Union(a.Write).Size() > size
}

// strided lists the accesses at which neighbouring work-items are not at adjacent elements,
// and what would mend one of them. Nothing does where each work-item has a small block.
func (c *Call) strided(uses []infer.Use) (texts []string, remedy string) {
	const maxChannels, maxBlock = 4, 32
	for _, u := range uses {
		last := len(u.Stride) - 1
		if last > 0 && u.Stride[last] == 0 && u.Reach[last].Lo >= 0 && u.Reach[last].Hi <= maxChannels && len(u.Stride) > c.kernel.Rank {
			last-- // the last index picks a channel, as of a pixel
		}
		acrossRows, stride := slices.ContainsFunc(u.Stride[:last], func(n int) bool { return n != 0 }), max(u.Stride[last], -u.Stride[last])
		if !acrossRows && stride <= 1 {
			continue
		}
		texts = appendNew(texts, u.Text)
		if !c.kernel.code.Grouped() && slices.Contains(u.Reach[last].Steps[:max(c.kernel.Rank-1, 0)], 1) && !slices.ContainsFunc(uses, func(u infer.Use) bool { return u.Stride[len(u.Stride)-1] == 1 }) {
			remedy = "swap the indices"
		} else if acrossRows || stride > maxBlock {
			remedy = cmp.Or(remedy, "transpose "+u.Array.Name)
		}
	}
	return texts, remedy
}

func appendNew(list []string, s string) []string {
	if slices.Contains(list, s) {
		return list
	}
	return append(list, s)
}

// Briefly joins the first few of a list, and counts the others.
func Briefly(list []string) string {
	const maxListed = 3
	if len(list) > maxListed {
		list = append(slices.Clip(list[:maxListed-1]), fmt.Sprint(len(list)-maxListed+1, " more"))
	}
	if last := len(list) - 1; last > 0 {
		return strings.Join(list[:last], ", ") + " and " + list[last]
	}
	return strings.Join(list, "")
}

func (c *Call) arrayUse(param int, uses []infer.Use, narrowed string) ArrayUse {
	p := c.kernel.Params[param]
	a := ArrayUse{Name: p.Name, Mode: "none", Constant: c.facts.Params[param].Broadcast}
	switch access := c.Access(param, c.over); {
	case c.Private(param) || c.Logged(param):
		a.Mode = "reduce " + p.Reduction.Name
	case c.facts.Params[param].Sharing == cfamily.Anybody:
		a.Mode = "atomic"
	case len(access.Write) > 0 && len(access.Read)+len(access.Write.Minus(access.Overwrite)) == 0:
		a.Mode = "overwrite"
	case len(access.Write) > 0:
		a.Mode = "write"
	case len(access.Read) > 0:
		a.Mode = "read"
	}
	uses = slices.DeleteFunc(slices.Clone(uses), func(u infer.Use) bool { return u.Array.Position != param })
	if a.Regions = c.regions(uses, narrowed); a.Mode == "write" {
		a.Regions = c.regions(slices.DeleteFunc(slices.Clone(uses), func(u infer.Use) bool { return !u.Write }), narrowed)
		a.Reads = c.regions(slices.DeleteFunc(uses, func(u infer.Use) bool { return !u.Read }), narrowed)
	}
	return a
}

// regions spells what some accesses to one array touch. Those that move alike with the
// work-item and lie close together make one region.
func (c *Call) regions(uses []infer.Use, narrowed string) []string {
	const maxGap, maxRegions = 8, 6
	var regions [][]infer.Reach
	for _, u := range slices.SortedStableFunc(slices.Values(uses), func(u, v infer.Use) int {
		return slices.CompareFunc(u.Reach, v.Reach, func(x, y infer.Reach) int { return cmp.Compare(x.Lo, y.Lo) })
	}) {
		at := slices.IndexFunc(regions, func(r []infer.Reach) bool {
			return slices.EqualFunc(r, u.Reach, func(x, y infer.Reach) bool { return x.Steps == y.Steps && max(x.Lo, y.Lo)-min(x.Hi, y.Hi) <= maxGap })
		})
		if at < 0 {
			at, regions = len(regions), append(regions, slices.Clone(u.Reach))
		}
		for d, r := range u.Reach {
			regions[at][d].Lo, regions[at][d].Hi = min(regions[at][d].Lo, r.Lo), max(regions[at][d].Hi, r.Hi)
			regions[at][d].Wraps = regions[at][d].Wraps || r.Wraps
		}
	}
	texts := []string{}
	for _, r := range regions {
		var sides []string
		suffix := ""
		for d, reach := range r {
			if sides = append(sides, c.spell(reach, c.args[uses[0].Array.Position].Shape[d])); reach.Wraps && sides[d] != ":" {
				suffix = " wrapping around"
			}
		}
		if narrowed != "" {
			suffix += " within " + narrowed
		}
		texts = appendNew(texts, "["+strings.Join(sides, ", ")+"]"+suffix)
	}
	if len(texts) > maxRegions {
		texts = append(texts[:maxRegions-1], fmt.Sprint(len(texts)-maxRegions+1, " more"))
	}
	return texts
}

func (c *Call) spell(r infer.Reach, length int) string {
	var terms []string
	for d, name := range c.kernel.Indices {
		if c.kernel.code.Grouped() {
			name = fmt.Sprint("group", d)
		}
		if step := r.Steps[d]; step == 1 {
			terms = append(terms, name)
		} else if step != 0 {
			terms = append(terms, fmt.Sprint(step, "*", name))
		}
	}
	plus := func(offset int) string {
		all := terms
		if offset != 0 || terms == nil {
			all = append(slices.Clip(terms), fmt.Sprint(offset))
		}
		return strings.ReplaceAll(strings.Join(all, "+"), "+-", "-")
	}
	switch {
	case r.Hi-r.Lo >= length-1:
		return ":"
	case r.Lo == r.Hi:
		return plus(r.Lo)
	}
	return plus(r.Lo) + ":" + plus(r.Hi+1)
}
