package discover_test

import (
	"errors"
	"fmt"
	"log"
	"strings"
	"testing"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/devices/devicetest"
	"github.com/tandemrt/tandem/devices/discover"
	"github.com/tandemrt/tandem/internal/invalid"
)

func ExampleOpen() {
	gpu := devicetest.New(devicetest.Config{})
	all, err := discover.Open(discover.Config{Supplied: []devices.Device{gpu}})
	if err != nil {
		log.Fatal(err)
	}
	for _, d := range all {
		fmt.Println(d.Info().ID, d.Close())
	}
	// Output:
	// cpu <nil>
	// test:0 <nil>
}

func supplied(ids ...string) (all []devices.Device) {
	for _, id := range ids {
		all = append(all, devicetest.New(devicetest.Config{ID: id}))
	}
	return all
}

func TestEachAcceleratorTakesACore(t *testing.T) {
	for _, c := range []struct{ cores, cpus, want int }{{8, 0, 6}, {2, 0, 1}, {8, 3, 3}} {
		share := func([]string) (int, []string, error) { return c.cores, nil, nil }
		all, err := discover.Open(discover.Config{Supplied: supplied("a", "b"), CPUs: c.cpus, Share: share})
		if err != nil {
			t.Fatal(err)
		}
		if got := all[0].Info().Units; got != c.want {
			t.Errorf("%+v: there are %d workers", c, got)
		}
		for _, d := range all {
			if err := d.Close(); err != nil {
				t.Error(err)
			}
		}
	}
}

func TestBadChoicesAreRefused(t *testing.T) {
	for want, c := range map[string]discover.Config{
		`two devices have the id "a"`:   {Supplied: supplied("a", "a")},
		`two devices have the id "cpu"`: {Supplied: supplied("cpu")},
		"a serial runtime":              {Supplied: supplied("a"), Serial: true},
	} {
		if _, err := discover.Open(c); !errors.Is(err, invalid.Err) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
