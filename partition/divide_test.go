package partition_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/internal/region"
	k "github.com/tandemrt/tandem/internal/testkernels"
	"github.com/tandemrt/tandem/internal/testkernels/calltest"
	"github.com/tandemrt/tandem/partition"
)

func heat(rows int) tandem.Step {
	return k.Heat(array.New[float32](rows, 64), array.New[float32](rows, 64))
}

func saxpy(n int) tandem.Step { return k.Saxpy(array.New[float32](n), array.New[float32](n), 2) }

func span(items region.Box) string { return fmt.Sprintf("%d-%d", items.Lo[0], items.Hi[0]) }

func TestThePiecesOfACall(t *testing.T) {
	two, card := calltest.Machine(t, 2), calltest.Machine(t, 2, "name: a")
	limited := calltest.Machine(t, 1)
	limited.HostBytes = 8 * 8 * 1024
	half := []float64{0.5}
	// A piece is its devices, as bits with the CPU's last, and its stretch. * marks a halo, and /n chunks within one task.
	for name, c := range map[string]struct {
		m      *partition.Machine
		call   tandem.Step
		layout partition.Layout
		want   string
	}{
		"a short call is one task":        {two, saxpy(100), partition.Layout{}, "1:0-100"},
		"a chunk for each worker":         {two, saxpy(100_000), partition.Layout{}, "1:0-50000 1:50000-100000"},
		"more, to even out long ones":     {two, saxpy(256_000), partition.Layout{}, "1:0-64000 1:64000-128000 1:128000-192000 1:192000-256000"},
		"items that meet stay together":   {two, k.LastWins(array.New[int32](1 << 20)), partition.Layout{}, "1:0-1048576"},
		"chunks that boxes cannot part":   {two, k.FlatColumns(array.New[int32](1<<20), 16, 1<<16).Over(1 << 16), partition.Layout{}, "1:0-65536/2"},
		"a share in whole work-groups":    {card, saxpy(100_000), partition.Layout{Shares: half}, "10:0-50048 1:50048-75024* 1:75024-100000"},
		"the user's share, to the item":   {card, saxpy(1001), partition.Layout{Shares: half, Exact: true}, "10:0-501 1:501-1001"},
		"a kernel's own share":            {card, saxpy(100_000), partition.Layout{Shares: half, Varied: map[string][]float64{"saxpy": {1}}}, "10:0-100000"},
		"a stencil's halo goes first":     {card, heat(2048), partition.Layout{Shares: half}, "10:0-1024 1:1024-1056* 1:1056-1552 1:1552-2048"},
		"slices, that by the cut first":   {card, saxpy(8192), partition.Layout{Shares: half, Slices: 2, Exact: true}, "10:2048-4096* 10:0-2048 1:4096-6144* 1:6144-8192"},
		"a part too large passes through": {calltest.Machine(t, 1, "memory: 192KiB"), saxpy(32768), partition.Layout{Shares: []float64{1}}, "10:0-8192 10:8192-16384 10:16384-24576 10:24576-32768"},
		"chunks within the host's limit":  {limited, saxpy(4096), partition.Layout{}, "1:0-1024 1:1024-2048 1:2048-3072 1:3072-4096"},
		"chunks for a policy":             {card, saxpy(8192), partition.Layout{Dynamic: true}, "11:0-2048 11:2048-4096 11:4096-6144 11:6144-8192"},
		"the user's parts":                {card, saxpy(1000).Parts(tandem.Part{Device: "a", From: 300, To: 1000}, tandem.Part{Device: "cpu", To: 300}), partition.Layout{}, "1:0-300 10:300-1000"},
	} {
		b := calltest.Bound(c.call)
		pieces, err := c.m.Divide(b, b.Over, program.Unwrap(c.call).Settings, &c.layout, partition.Exact)
		var got []string
		for _, p := range pieces {
			text := fmt.Sprintf("%b:%s", p.Allowed, span(p.Items))
			if p.Halo {
				text += "*"
			}
			if p.Shared != nil {
				text += fmt.Sprint("/", len(p.Shared))
			}
			got = append(got, text)
		}
		if strings.Join(got, " ") != c.want || err != nil {
			t.Errorf("%s: got %s, %v", name, got, err)
		}
	}
}

func TestTheSharesOfRanks(t *testing.T) {
	thirds := func(uses []data.Use) (rank, count int) {
		written := uses[0].Extent()
		return 2 - written.Lo[0]/1000, 1 + (written.Hi[0]-1)/1000 - written.Lo[0]/1000
	}
	unowned := func([]data.Use) (int, int) { return 0, 0 }
	// A share is its rank, and its stretches in the order in which they are submitted.
	for name, c := range map[string]struct {
		cut  *partition.RankCut
		want string
	}{
		"by weights":            {partition.CutByWeights(calltest.Bound(saxpy(1000)), []float64{1, 3}), "0:0-250 1:250-1000"},
		"halos first":           {partition.CutByWeights(calltest.Bound(heat(4800)), []float64{1, 1, 1}), "0:1500-1600,0-1500 1:1600-1700,3107-3200,1700-3107 2:3200-3300,3300-4800"},
		"by owners":             {partition.CutByOwners(calltest.Bound(saxpy(3000)), thirds), "2:0-1000 1:1000-2000 0:2000-3000"},
		"with no owner":         {partition.CutByOwners(calltest.Bound(saxpy(3000)), unowned), ""},
		"writes that interlace": {partition.CutByWeights(calltest.Bound(k.FlatColumns(array.New[int32](1<<20), 16, 1<<16).Over(1<<16)), []float64{1, 1}), ""},
	} {
		var got []string
		for i := 0; c.cut != nil && i < len(c.cut.Ranks); i++ {
			var stretches []string
			for _, items := range calltest.Machine(t, 2).HalosFirst(c.cut, i) {
				stretches = append(stretches, span(items))
			}
			got = append(got, fmt.Sprint(c.cut.Ranks[i], ":", strings.Join(stretches, ",")))
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %s", name, got)
		}
	}
}
