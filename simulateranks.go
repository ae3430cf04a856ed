package tandem

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"time"

	"github.com/tandemrt/tandem/analyze"
	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/profile/platform"
	"github.com/tandemrt/tandem/taskrt/sim"
)

// Nodes makes a simulation that of a job with so many ranks, each on a machine like the
// platform. The default is the platform's own number.
func Nodes(n int) Option {
	return func(c *config) error {
		if c.simulation.nodes = n; n < 1 || n > platform.MostNodes {
			return invalid.Errorf("there cannot be %d nodes: give 1 to %d", n, platform.MostNodes)
		}
		return nil
	}
}

// Network replaces the platform's: the bytes a second of each node's link, and the latency of a message.
func Network(bandwidth float64, latency time.Duration) Option {
	return func(c *config) error {
		if c.simulation.network = (sim.Network{Latency: latency, Bandwidth: bandwidth}); !(bandwidth > 0) || math.IsInf(bandwidth, 0) || latency < 0 || latency > sim.Longest {
			return invalid.Errorf("a network cannot have a bandwidth of %v bytes a second and a latency of %v", bandwidth, latency)
		}
		return nil
	}
}

// usualNetwork is InfiniBand of 100 Gbit/s.
var usualNetwork = sim.Network{Latency: 2 * time.Microsecond, Bandwidth: 12.5e9}

func (v *virtual) runOnRanks(ctx context.Context, s Step, choice *analyze.Choice) (*Result, error) {
	r, job := &Result{Plan: choice.Plan}, analyze.Ranks{Count: v.nodes, Network: v.network}
	analyze.Note(r.Plan, "the plan and its predicted time are those of the whole program on one node")
	if job.Network.Bandwidth == 0 {
		job.Network = usualNetwork
		r.Notes = append(r.Notes, "the platform names no network, so each node is taken to have 12.5 GB/s and a latency of 2 µs")
	}
	accounts, err := v.truth.SimulateRanks(ctx, s.step, choice, job, v.options)
	for _, a := range accounts {
		r.Time, r.Planning = max(r.Time, a.Time), max(r.Planning, a.Planning)
	}
	for rank, a := range accounts {
		r.Ranks = append(r.Ranks, RankUsage{
			Host: fmt.Sprint("node", rank), Devices: v.usage(a.Result, r.Time), Messages: a.Messages, BytesSent: a.BytesSent, BytesReceived: a.BytesReceived,
			PeakBytes: a.Host.Peak,
		})
		r.Host = cmp.Or(r.Host, v.hostUsage(a.Result))
	}
	r.Devices = sumOver(r.Ranks)
	return r, err
}
