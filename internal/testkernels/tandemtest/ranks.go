package tandemtest

import (
	"fmt"
	"sync"
	"testing"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/internal/run"
	"github.com/tandemrt/tandem/internal/testenv"
	"github.com/tandemrt/tandem/taskrt/cluster"
)

// EachRank runs a subtest for each rank of a job, all at once. join is the option that makes a runtime that rank.
func EachRank(t *testing.T, ranks int, program func(t *testing.T, rank int, join tandem.Option)) {
	var all sync.WaitGroup
	for rank, transport := range testenv.Loopbacks(t, ranks) {
		all.Go(func() {
			t.Run(fmt.Sprint("rank", rank), func(t *testing.T) { program(t, rank, Transport(transport)) })
		})
	}
	all.Wait()
}

// OnRanks is EachRank for a job that must end well.
func OnRanks(t *testing.T, ranks int, program func(*testing.T, *tandem.Runtime), options ...tandem.Option) {
	EachRank(t, ranks, func(t *testing.T, _ int, join tandem.Option) {
		program(t, Open(t, append([]tandem.Option{join, tandem.CPUs(1)}, options...)...))
	})
}

// Transport returns the option that makes a runtime a rank of a job whose messages t carries.
func Transport(t cluster.Transport) tandem.Option {
	return func(c *run.Config) error {
		c.Transport = t
		return nil
	}
}
