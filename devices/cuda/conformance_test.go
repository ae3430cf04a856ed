package cuda_test

import (
	"testing"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/devices/cuda"
	"github.com/tandemrt/tandem/devices/devicetest"
	"github.com/tandemrt/tandem/devices/internal/staging"
	"github.com/tandemrt/tandem/internal/testenv"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// open opens a card for the length of a test.
func open(t testing.TB, id string, config cuda.Config) *cuda.Device {
	t.Helper()
	if config.CacheDir == "" {
		config.CacheDir = testenv.CacheDir(t)
	}
	d, err := cuda.Open(id, config)
	must(t, err)
	t.Cleanup(func() { must(t, d.Close()) })
	return d
}

// onCard runs a test on a real card, or else on the stand-in.
func onCard(t *testing.T, test func(d *cuda.Device)) {
	t.Parallel()
	if id := testenv.CUDA(t); id != "" {
		test(open(t, id, cuda.Config{}))
	}
}

func TestConformance(t *testing.T) {
	onCard(t, func(first *cuda.Device) {
		t.Logf("%+v", first.Info())
		for name, adjust := range map[string]func(*cuda.Device){
			"as it comes": func(*cuda.Device) {},
			"small and staged": func(d *cuda.Device) {
				d.LimitMemory(2 << 20)
				d.Stage(staging.Sizes{FromBytes: 1, SlotBytes: 1000, Lanes: 3})
				d.Spin(0)
			},
		} {
			t.Run(name, func(t *testing.T) {
				devicetest.Conformance(t, func(t *testing.T) devices.Device {
					d := open(t, first.Info().ID, cuda.Config{})
					adjust(d)
					return d
				})
			})
		}
	})
}

func TestConformanceWithNarrowPitches(t *testing.T) {
	t.Parallel()
	if testenv.StandIn(t, "STANDIN_MAX_PITCH=30", "STANDIN_MEMORY=0x400000") {
		devicetest.Conformance(t, func(t *testing.T) devices.Device { return open(t, "cuda:1", cuda.Config{}) })
	}
}

func TestConformanceWhereBoxesAreRefused(t *testing.T) {
	t.Parallel()
	if testenv.StandIn(t, "STANDIN_WHOLE_PITCHES=1", "STANDIN_MEMORY=0x400000") {
		devicetest.Conformance(t, func(t *testing.T) devices.Device { return open(t, "cuda:0", cuda.Config{}) })
	}
}
