package listsched

import (
	"slices"
	"time"
)

// timeline is the free time of a worker or a channel.
type timeline struct {
	// gaps are in order, and lie before tail, from which on all is free.
	gaps []Span
	tail time.Duration
	// minGap is the length below which a gap is of no use.
	minGap time.Duration
}

// maxGaps bounds a search, so that a pass stays linear.
const maxGaps = 48

func (l *timeline) reset(minGap time.Duration) {
	*l = timeline{gaps: l.gaps[:0], minGap: max(1, minGap)}
}

// reaching returns the first gap that ends at or after a time.
func (l *timeline) reaching(until time.Duration) int {
	lo, hi := 0, len(l.gaps)
	if hi == 0 || l.gaps[hi-1].End < until {
		return hi
	}
	for lo < hi {
		if mid := int(uint(lo+hi) / 2); l.gaps[mid].End < until {
			lo = mid + 1
		} else {
			hi = mid
		}
	}
	return lo
}

// earliest returns the first time, from a given one on, at which a span of the length is free.
func (l *timeline) earliest(from, length time.Duration) time.Duration {
	if from >= l.tail {
		return from
	}
	gaps := l.gaps[l.reaching(from+length):]
	for _, g := range gaps[:min(len(gaps), maxGaps)] {
		if g.End-g.Start >= length {
			return max(from, g.Start)
		}
	}
	return l.tail
}

// reserve takes a span that is free.
func (l *timeline) reserve(s Span) {
	if s.Start >= l.tail {
		if s.Start-l.tail >= l.minGap {
			l.gaps = append(l.gaps, Span{l.tail, s.Start})
		}
		l.tail = s.End
		return
	}
	at := l.reaching(s.End)
	g := &l.gaps[at]
	switch before, after := s.Start-g.Start >= l.minGap, g.End-s.End >= l.minGap; {
	case before && after:
		rest := Span{s.End, g.End}
		g.End = s.Start
		l.gaps = slices.Insert(l.gaps, at+1, rest)
	case before:
		g.End = s.Start
	case after:
		g.Start = s.End
	default:
		l.gaps = slices.Delete(l.gaps, at, at+1)
	}
}
