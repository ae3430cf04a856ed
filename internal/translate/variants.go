package translate

import (
	"fmt"
	"slices"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/internal/translate/cfamily"
	"github.com/tandemrt/tandem/internal/translate/ir"
	"github.com/tandemrt/tandem/internal/translate/lanes"
)

// groupShapes lists, by rank, the work-groups that are worth timing beside a driver's own choice.
var groupShapes = [...][][3]int{
	1: {{128, 1, 1}, {512, 1, 1}},
	2: {{1, 256, 1}, {16, 16, 1}, {4, 32, 1}},
	3: {{1, 1, 128}, {1, 8, 32}, {4, 4, 16}},
}

// variants returns the programs that differ from the usual one in speed alone.
func (k *Kernel) variants(f cfamily.Facts, usual *devices.Program, verdict func() lanes.Verdict, via string) (list []*devices.Program) {
	if via == "c" {
		return k.variantsInC(f, verdict())
	}
	dialect, known := map[string]devices.Dialect{"opencl": devices.OpenCL, "cuda": devices.CUDA}[via]
	if !known || f.Serial {
		return nil
	}
	seen := []string{usual.Source(dialect)}
	add := func(name string, change func(*cfamily.Facts)) {
		changed := f
		change(&changed)
		if p, _ := k.newProgram(changed); !slices.Contains(seen, p.Source(dialect)) {
			p.Variant, list, seen = name, append(list, p), append(seen, p.Source(dialect))
		}
	}
	for _, rounds := range []int{2, 8} {
		add(fmt.Sprint("unrolled ", rounds, " times"), func(f *cfamily.Facts) { f.Unroll = rounds })
	}
	switch {
	case usual.Group != [3]int{}:
		for _, batch := range []int{4, 64} {
			add(fmt.Sprint(batch, " items a thread"), func(f *cfamily.Facts) { f.Batch = batch })
		}
	default:
		for _, shape := range groupShapes[k.Rank] {
			p := *usual
			p.Variant, p.Variants, p.Group, p.Tile = fmt.Sprint("groups of ", shape[:k.Rank]), nil, shape, shape
			list = append(list, &p)
		}
	}
	return list
}

// variantsInC prints no source, since a run looks among them for the one that an earlier run chose.
func (k *Kernel) variantsInC(f cfamily.Facts, verdict lanes.Verdict) (list []*devices.Program) {
	add := func(name string, form lanes.Form) {
		f.Form = form
		p, _ := k.newProgram(f)
		p.Variant, p.Contender, list = name, slices.Contains(verdict.Close, form.Shape), append(list, p)
	}
	for _, shape := range slices.Concat(verdict.Close, verdict.Far) {
		add(shape.String(), lanes.Form{Shape: shape})
	}
	if verdict.Lanes == 0 || !ir.Has(k.code.Body, ir.IsLoop) {
		return list
	}
	for _, count := range []int{verdict.Lanes / 2, 2 * verdict.Lanes} {
		add(fmt.Sprint(count, " lanes"), lanes.Form{Lanes: count})
	}
	for _, rounds := range []int{2, 8} {
		add(fmt.Sprint("unrolled ", rounds, " times"), lanes.Form{Unroll: rounds})
	}
	return list
}
