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

// Way returns the speed of copies in one direction.
func (l *Link) Way(toDevice bool) *Speed {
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

// LinkModel is what is known of a link. Goroutines may share it.
type LinkModel struct{ guarded[Link] }

// Link returns the model of a device's link.
func (s *Store) Link(device string) *LinkModel {
	return open[LinkModel](s, Key{Kind: "link", Device: device})
}

// Get returns the link, if it was measured.
func (m *LinkModel) Get() (Link, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.state, m.state != Link{}
}

// Measure replaces the model. move times one copy of at most the given bytes.
func (m *LinkModel) Measure(mostBytes int, move func(toDevice bool, bytes int) (seconds float64, err error)) (Link, error) {
	var link Link
	for _, toDevice := range []bool{true, false} {
		s := Sampler{Run: func(bytes int) (Sample, error) {
			seconds, err := move(toDevice, bytes)
			return Sample{float64(bytes), seconds}, err
		}}
		small, err := s.median(1)
		if err != nil {
			return Link{}, err
		}
		large, err := s.median(mostBytes)
		if err != nil {
			return Link{}, err
		}
		*link.Way(toDevice) = line(small, large)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.state, m.dirty = link, true
	return link, nil
}

// Age is told of each plan. A delay that keeps the planner from short copies would
// never be corrected, so it fades.
func (m *LinkModel) Age() {
	const kept = 0.98
	m.mu.Lock()
	defer m.mu.Unlock()
	m.state.Delay *= kept
	m.dirty = m.dirty || m.state.Delay > 0
}

// Observe corrects a measured link by a real copy.
func (m *LinkModel) Observe(toDevice bool, bytes int, seconds float64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	way := m.state.Way(toDevice)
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
