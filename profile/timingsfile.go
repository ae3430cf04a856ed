package profile

import (
	"encoding/json"
	"slices"
	"time"
)

// storedTimings is a Timings on disk. Estimates and fits follow from it.
type storedTimings struct {
	TrustedSince int64           `json:"trusted_since,omitempty"`
	Histories    []storedHistory `json:"histories"`
}

type storedHistory struct {
	Footprint
	Count  int64           `json:"count"`
	Recent []time.Duration `json:"recent_ns"`
	Seen   int64           `json:"seen"`
	Unused int             `json:"unused,omitempty"`
}

func (h storedHistory) impossible() bool {
	return !h.valid() || h.Unused < 0 || h.Seen < 0 ||
		len(h.Recent) == 0 || len(h.Recent) > remembered || h.Count < int64(len(h.Recent)) ||
		slices.Min(h.Recent) <= 0 || slices.Max(h.Recent) > longestRun
}

func (m *Timings) changed() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	dirty := m.dirty
	m.dirty = false
	for _, h := range m.histories {
		if h.asked.Load() && !h.accounted {
			h.unused++
			h.accounted, dirty = true, true
		}
	}
	return dirty
}

// MarshalJSON implements json.Marshaler.
func (m *Timings) MarshalJSON() ([]byte, error) {
	m.mu.Lock()
	stored := storedTimings{TrustedSince: m.trustedSince}
	for _, h := range m.histories {
		stored.Histories = append(stored.Histories, storedHistory{h.footprint, h.count, slices.Clone(h.recent), h.seen, h.unused})
	}
	m.mu.Unlock()
	return json.Marshal(stored)
}

// UnmarshalJSON implements json.Unmarshaler.
func (m *Timings) UnmarshalJSON(text []byte) error {
	var stored storedTimings
	if err := json.Unmarshal(text, &stored); err != nil {
		return err
	}
	if len(stored.Histories) > maxFootprints || slices.ContainsFunc(stored.Histories, storedHistory.impossible) {
		return errImpossible
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.histories, m.tick, m.trustedSince = nil, stored.TrustedSince, stored.TrustedSince
	for _, s := range stored.Histories {
		h := &history{footprint: s.Footprint, count: s.Count, recent: s.Recent, seen: s.Seen, unused: s.Unused}
		h.announced = h.publish()
		// A program may be too short for its scheduler ever to try a device that
		// seems slow, so an estimate that nothing tests is withheld now and then.
		if isPowerOfFour(h.unused) {
			h.doubted.Store(true)
			h.unused++
			h.accounted, m.dirty = true, true
		}
		m.histories, m.tick = append(m.histories, h), max(m.tick, h.seen)
	}
	m.index()
	m.stale.Store(true)
	return nil
}

// isPowerOfFour is true of 4, 16, 64 and so on.
func isPowerOfFour(n int) bool {
	for n >= 16 && n%4 == 0 {
		n /= 4
	}
	return n == 4
}
