package tandem

import (
	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/devices/discover"
	"github.com/tandemrt/tandem/internal/host"
	"github.com/tandemrt/tandem/internal/mpi"
	"github.com/tandemrt/tandem/taskrt"
)

// openDevices returns the CPU and then the accelerators.
func (c *config) openDevices(note func(string)) ([]devices.Device, error) {
	choice := discover.Config{
		IDs: c.ids, Supplied: c.supplied, PreferOpenCL: c.preferOpenCL, Serial: c.serial, CPUs: c.cpus, Compiler: c.compiler, Home: c.home, Note: note,
	}
	if world, ok := c.transport.(*mpi.World); ok {
		choice.Share = func(cards []string) (int, []string, error) {
			share := world.Share()
			if share.Note != "" {
				note(share.Note)
			}
			own, err := world.ShareCards(cards)
			return share.Cores, own, err
		}
	}
	return discover.Open(choice)
}

// placeWorkers keeps each worker on a NUMA node. With one node, the system's own
// placement is as good, and a goroutine that is free to move wakes sooner.
func placeWorkers(nodes []host.Node, workers int) []taskrt.Core {
	cores := make([]taskrt.Core, workers)
	if len(nodes) > 1 {
		for w, node := range host.Spread(nodes, workers) {
			cores[w] = taskrt.Core{Node: node.ID, Pin: node.Pin}
		}
	}
	return cores
}
