package platform

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tandemrt/tandem/internal/format/yamlfile"
	"github.com/tandemrt/tandem/internal/units"
	"github.com/tandemrt/tandem/profile"
)

func (l *loading) readCosts(n *yamlfile.Node) {
	entries, err := n.Mapping("{gemm: {cpu: 87.8ms, gpu: 2.82ms}}")
	l.fail(err)
	l.Kernels = map[string]*Kernel{}
	for _, e := range entries {
		k := &Kernel{place: e.Key.Place}
		l.Kernels[e.Key.Text] = k
		for _, size := range e.Value.List() {
			l.readSize(k, size)
		}
		listed := func(s Size) bool { return slices.ContainsFunc(s.Costs, func(c *Cost) bool { return c != nil }) }
		if !slices.ContainsFunc(k.Sizes, listed) && !slices.ContainsFunc(l.Rates, func(r Rates) bool { return r.Ops > 0 }) {
			l.fail(e.Key.Errorf("no device can run %s: give its cost on one that the platform has, as in {cpu: 2ms}", e.Key.Text))
		}
	}
}

func (l *loading) readSize(k *Kernel, n *yamlfile.Node) {
	entries, err := n.Mapping("{cpu: 87.8ms, gpu: 2.82ms}")
	l.fail(err)
	size := Size{Costs: make([]*Cost, len(l.Machine.Devices))}
	var crowding []yamlfile.Entry
	for _, e := range l.broadestFirst(entries) {
		switch strings.ToLower(e.Key.Text) {
		case "crowding":
			crowding, err = e.Value.Mapping("{cpu: 0.2, gpu: 0.1}")
			l.fail(err)
		case "ops":
			size.Ops = l.number(e.Value, "ops", 1, 1e30)
		case "along":
			var strips []float64
			for _, strip := range e.Value.List() {
				strips = append(strips, l.number(strip, "each cost of along", 0, 1e30))
			}
			k.Along, k.HasAlong = profile.NewShape(strips), true
		default:
			named := l.named(e.Key, "ops", "along", "crowding")
			text, err := e.Value.Scalar("a time such as 2ms, or 5us + 0.01ns/item")
			l.fail(err)
			cost, err := parseCost(text)
			l.fail(e.Value.Wrap(err))
			for _, d := range named {
				size.Costs[d] = new(cost)
			}
		}
	}
	for _, e := range l.broadestFirst(crowding) {
		for _, d := range l.named(e.Key) {
			if size.Costs[d] == nil {
				l.fail(e.Key.Errorf("%s has a crowding but no time: give that beside it", l.Machine.Devices[d].ID))
				continue
			}
			size.Costs[d].Interference = l.number(e.Value, "a crowding", 0, 10)
		}
	}
	if len(k.Sizes) > 0 && (size.Ops == 0 || k.Sizes[0].Ops == 0) {
		l.fail(n.Errorf("each of a kernel's several costs must say, with ops, what size of call it is for"))
	}
	k.Sizes = append(k.Sizes, size)
}

// broadestFirst gives the last word to the name that stands for the fewest devices.
func (l *loading) broadestFirst(entries []yamlfile.Entry) []yamlfile.Entry {
	breadth := func(e yamlfile.Entry) int {
		if strings.EqualFold(e.Key.Text, "gpu") {
			return maxGPUs + 1
		}
		return len(l.names[strings.ToLower(e.Key.Text)])
	}
	return slices.SortedStableFunc(slices.Values(entries), func(a, b yamlfile.Entry) int { return cmp.Compare(breadth(b), breadth(a)) })
}

// plus is one that is not the sign of an exponent.
var plus = regexp.MustCompile(`([^eE\d]|[^\d.][eE]|\d)\+`)

func parseCost(text string) (c Cost, err error) {
	for term := range strings.SplitSeq(plus.ReplaceAllString(text, "$1\n"), "\n") {
		amount, per, _ := strings.Cut(term, "/")
		seconds, err := units.Time.Parse(amount)
		if err != nil {
			return c, err
		}
		switch strings.ToLower(strings.TrimSpace(per)) {
		case "", "task":
			c.Fixed += seconds
		case "item":
			c.PerItem += seconds
		case "op":
			c.PerOp += seconds
		default:
			return c, fmt.Errorf("a time is for a task, an item or an op, not for %q", per)
		}
	}
	return c, nil
}

// String writes the cost as a file has it.
func (c Cost) String() string {
	var terms []string
	for i, seconds := range [...]float64{c.Fixed, c.PerItem, c.PerOp} {
		if seconds > 0 {
			terms = append(terms, units.Time.Format(seconds)+[...]string{"", "/item", "/op"}[i])
		}
	}
	return cmp.Or(strings.Join(terms, " + "), "0")
}
