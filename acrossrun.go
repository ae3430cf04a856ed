package tandem

import (
	"fmt"
	"slices"

	"github.com/tandemrt/tandem/analyze"
	"github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/taskrt/cluster"
)

// This file is the start and the end of a run that the ranks measure together.

// lineUp does what one process does while it loads, and returns when every rank is ready.
func (e *execution) lineUp(o *program.Outline) (before cluster.Traffic, err error) {
	var calls []*program.Bound
	for _, item := range o.Items {
		if c, ok := item.Node.(*program.Call); ok {
			if b := c.Bind(false); !item.Pinned() && cluster.Cuttable(b) && worthTiming(b) && !e.node.Timed(b) {
				calls = append(calls, b)
			}
		}
	}
	if err = e.compareSpeeds(calls...); err == nil {
		err = e.node.Warm(e.ctx, o)
	}
	if err != nil {
		return before, err
	}
	return e.node.Traffic(), e.node.LineUp(e.ctx)
}

// awaitRanks returns when every rank has done its part.
func (e *execution) awaitRanks() error {
	batch := e.rt.engine.NewBatch(e.ctx)
	if err := batch.Seal(e.node.Settle(e.ctx, batch)).Wait(e.ctx); err != nil {
		return err
	}
	return e.node.Meet(e.ctx, "the end of a measured run")
}

// accountRanks turns this rank's account into that of all.
func (e *execution) accountRanks(r *Result, before cluster.Traffic) (err error) {
	now := e.node.Traffic()
	mine := RankUsage{
		Host: e.node.Host(e.node.Rank()), Devices: r.Devices, Notes: e.rt.Notes(),
		Messages: now.Messages - before.Messages, BytesSent: now.BytesSent - before.BytesSent, BytesReceived: now.BytesReceived - before.BytesReceived,
	}
	_, mine.PeakBytes = e.rt.engine.HostBytes()
	if r.Ranks, err = cluster.Exchange(e.ctx, e.node, "the account of a run", cluster.All, mine); err != nil {
		return err
	}
	analyze.Note(r.Plan, "the plan and its prediction are for one rank's devices, as if they had all the work")
	r.Devices, r.Joules = sumOver(r.Ranks), 0
	for _, d := range r.Devices {
		r.Joules += d.Joules
	}
	for rank, theirs := range r.Ranks {
		for _, note := range theirs.Notes {
			if !slices.Contains(mine.Notes, note) {
				r.Notes = append(r.Notes, fmt.Sprintf("rank %d: %s", rank, note))
			}
		}
	}
	if moves := now.Recuts - before.Recuts; moves > 0 {
		r.Notes = append(r.Notes, fmt.Sprintf("the ranks' speeds differed from the cut between them, so it moved (times: %d)", moves))
	}
	return nil
}
