package profile

import (
	"testing"
	"time"
)

// FuzzModels expects that whatever is read as a model predicts no negative time, and can be written.
func FuzzModels(f *testing.F) {
	timings, speeds, link := new(Timings), new(Speeds), new(linkModel)
	for i := range 12 {
		timings.Observe(Footprint{Bytes: 100 << (i / 3), Terms: [4]float64{float64(1 + i/3)}}, time.Duration(1+i)*time.Millisecond)
	}
	speeds.Set(1e6, Speed{Fixed: 1e-5, PerWork: 1e-9})
	if err := link.measure(1<<20, func(_ bool, bytes int) (float64, error) { return 1e-5 + 1e-9*float64(bytes), nil }); err != nil {
		f.Fatal(err)
	}
	for _, m := range []model{timings, speeds, link} {
		text, _ := m.MarshalJSON() // as the target checks
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		timings, speeds, link := new(Timings), new(Speeds), new(linkModel)
		for m, predict := range map[model]func() float64{
			timings: func() float64 {
				took, _ := timings.Predict(Footprint{Bytes: 300, Terms: [4]float64{2.5}})
				return took.Seconds()
			},
			speeds: func() float64 {
				speed, _ := speeds.For(1e6)
				return speed.Seconds(1e6)
			},
			link: func() float64 {
				l := link.get()
				return l.ToHost.Seconds(1e6)
			},
		} {
			if m.UnmarshalJSON(text) != nil {
				continue
			}
			m.summary()
			if _, err := m.MarshalJSON(); err != nil || !(predict() >= 0) {
				t.Errorf("a %T predicts %v s, and is written with the error %v", m, predict(), err)
			}
		}
	})
}
