package launch

import (
	"errors"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/internal/region"
	"github.com/tandemrt/tandem/internal/testenv/property"
)

var maxSides = Shape{1024, 1024, 64}

func TestGroupSuitsTheRange(t *testing.T) {
	for _, c := range []struct {
		rank, limit int
		size, want  Shape
	}{
		{0, 1024, Shape{1, 1, 1}, Shape{1, 1, 1}},
		{1, 1024, Shape{1, 1, 1}, Shape{256, 1, 1}},
		{1, 96, Shape{5000, 1, 1}, Shape{64, 1, 1}},
		{2, 1024, Shape{2048, 2048, 1}, Shape{64, 4, 1}},
		{2, 1024, Shape{1, 1000000, 1}, Shape{1, 256, 1}},
		{2, 1024, Shape{1000000, 1, 1}, Shape{256, 1, 1}},
		{2, 1024, Shape{3, 1000000, 1}, Shape{4, 64, 1}},
		{2, 1, Shape{100, 100, 1}, Shape{1, 1, 1}},
		{3, 1024, Shape{100, 100, 100}, Shape{32, 4, 2}},
		{3, 1024, Shape{1, 1, 1000000}, Shape{1, 1, 64}},
	} {
		if got := NewRule(devices.GPU, maxSides, c.rank, c.limit).Group(c.size); got != c.want {
			t.Errorf("%+v: the group is %v", c, got)
		}
	}
}

func TestGridsCoverTheRangeWithinLimits(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		rank, limit := rapid.IntRange(1, 3).Draw(t, "rank"), rapid.IntRange(32, 1024).Draw(t, "limit")
		items := region.Whole([3]int{1, 1, 1})
		for d := range rank {
			lo, most := rapid.IntRange(0, 100).Draw(t, "lo"), min(1<<34/items.Size(), 1<<(34/rank+7))
			items = items.With(d, lo, lo+max(most>>rapid.IntRange(0, 34).Draw(t, "shift")-1, 1))
		}
		grids := NewRule(devices.GPU, maxSides, rank, limit).Grids(devices.Box(items))
		group := grids[0].Group
		left, covered, launched := region.SetOf(items), 0, 0
		for _, g := range grids {
			left, covered, launched = left.Minus(region.SetOf(region.Box(g.Items))), covered+g.Items.Size(), launched+g.Groups.Items()*group.Items()
			for d, length := range ShapeOf(g.Items, rank) {
				if g.Groups[d]*group[d] < length || group[d] > maxSides[d] || d > 0 && g.Groups[d] > maxOuterGroups {
					t.Fatalf("dimension %d of %+v is wrong", d, g)
				}
			}
			if group.Items() > limit || g.Groups.Items()*group.Items() > maxItems {
				t.Fatalf("%+v is too large", g)
			}
		}
		if len(left) > 0 || covered != items.Size() || launched > 8*covered+limit {
			t.Fatalf("of %v, %d items are covered by %d, and %v is left", items, covered, launched, left)
		}
	})
}

func TestRequiredGroups(t *testing.T) {
	free := NewRule(devices.GPU, maxSides, 2, 512)
	rule, err := free.For(&devices.Program{Rank: 2, Group: [3]int{4, 32, 1}, Tile: [3]int{4, 128, 1}, LocalBytes: 100}, 100)
	if err != nil {
		t.Fatal(err)
	}
	items := devices.Box{Lo: [3]int{3, 0, 0}, Hi: [3]int{12, 257, 1}}
	if got, want := rule.Grids(items), (Grid{items, Shape{3, 3, 1}, Shape{32, 4, 1}}); len(got) != 1 || got[0] != want {
		t.Errorf("got %v, want %v", got, want)
	}
	for want, p := range map[string]*devices.Program{
		"101 bytes of local memory":  {Rank: 2, LocalBytes: 101},
		"shape [32 32] is too large": {Rank: 2, Group: [3]int{32, 32, 1}},
	} {
		if _, err := free.For(p, 100); !errors.Is(err, devices.ErrUnsupported) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
