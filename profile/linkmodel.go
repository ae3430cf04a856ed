package profile

// Link describes the copies between the host and a device. The zero Link is
// that of a device that shares the host's memory.
type Link struct {
	// ToDevice and ToHost take bytes for work.
	ToDevice Speed `json:"to_device"`
	ToHost   Speed `json:"to_host"`
	// Delay is the seconds that a short copy takes on top in real runs, where its
	// threads compete with the workers.
	Delay float64 `json:"delay_s"`
}

// way returns the speed of copies in one direction.
func (l *Link) way(toDevice bool) *Speed {
	if toDevice {
		return &l.ToDevice
	}
	return &l.ToHost
}

func (l Link) check() error {
	if !(l.ToDevice.Fixed >= 0 && l.ToDevice.PerWork > 0 && l.ToHost.Fixed >= 0 && l.ToHost.PerWork > 0 && l.Delay >= 0) {
		return errImpossible
	}
	return nil
}

// linkModel is what is known of a link. Goroutines may share it.
type linkModel struct{ guarded[Link] }

// link returns the model of a device's link.
func (s *Store) link(device string) *linkModel {
	return open[linkModel](s, Key{Kind: "link", Device: device})
}

// get returns the zero Link unless it was measured.
func (m *linkModel) get() Link {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.state
}

// measure replaces the model. move times one copy of at most the given bytes.
func (m *linkModel) measure(maxBytes int, move func(toDevice bool, bytes int) (seconds float64, err error)) error {
	var link Link
	for _, toDevice := range []bool{true, false} {
		s := Sampler{Run: func(bytes int) (Sample, error) {
			seconds, err := move(toDevice, bytes)
			return Sample{float64(bytes), seconds}, err
		}}
		small, err := s.median(1)
		if err != nil {
			return err
		}
		large, err := s.median(maxBytes)
		if err != nil {
			return err
		}
		*link.way(toDevice) = line(small, large)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.state, m.dirty = link, true
	return nil
}

// age is told of each plan. A delay that keeps the planner from short copies would
// never be corrected, so it fades.
func (m *linkModel) age() {
	const kept = 0.98
	m.mu.Lock()
	defer m.mu.Unlock()
	m.state.Delay *= kept
	m.dirty = m.dirty || m.state.Delay > 0
}

// observe corrects a measured link by a real copy.
func (m *linkModel) observe(toDevice bool, bytes int, seconds float64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	way := m.state.way(toDevice)
	switch moving := way.PerWork * float64(bytes); {
	case moving == 0 || seconds <= 0:
		return
	case moving > 10*way.Fixed:
		const settled = 8
		way.PerWork *= correction(seconds/way.Seconds(float64(bytes)), seconds, settled)
	case moving < way.Fixed:
		// The few copies that wait for a core cost more than all others, so this is a mean.
		const samples, longest = 32, 2e-3
		delay := min(seconds-way.Seconds(float64(bytes)), longest)
		m.state.Delay = max(0, m.state.Delay+(delay-m.state.Delay)/samples)
	}
	m.dirty = true
}
