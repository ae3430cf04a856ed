package sim_test

import (
	"fmt"
	"log"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/sched"
	"github.com/tandemrt/tandem/taskrt"
	"github.com/tandemrt/tandem/taskrt/sim"
)

// Five independent tasks of a second each take three seconds on two cores.
func Example() {
	policy, err := sched.Parse("eager")
	if err != nil {
		log.Fatal(err)
	}
	machine := &sim.Machine{Devices: []devices.Info{{ID: "cpu", Units: 2}}, Links: sim.NewLinks(1), CopyLoad: []float64{0}}
	s := sim.New(machine, sim.Options{Policies: taskrt.Policies{policy, policy, policy, policy}})
	for range 5 {
		s.Submit(sim.Task{Kind: "work", Seconds: []float64{1}, Allowed: 1 << sched.CPU, Weight: 1})
	}
	r, err := s.Close()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(r.Time, r.Devices[sched.CPU].Busy)
	// Output: 3s 5s
}
