//go:build cgo && linux

package nvml

import (
	"bytes"
	"os"
	"slices"
	"time"

	"github.com/NVIDIA/go-nvml/pkg/nvml"
)

// process is this process, among those that use a card.
type process struct {
	id           uint32
	holdsContext func() bool
}

// holdsContext reports whether the process has a context on some card.
func holdsContext() bool {
	maps, _ := os.ReadFile("/proc/self/maps") // what cannot be read names nothing
	return bytes.Contains(maps, []byte("/dev/nvidia-uvm"))
}

// minContextBytes is less than any process's context takes on a card.
const minContextBytes = 64 << 20

// sharesCard reports whether another process is on a card. If none is, the card's load is
// this one's, or that of one which has just ended. usedBytes is 0 if it is not known.
func (p process) sharesCard(device nvml.Device, usedBytes uint64) bool {
	computing, status := device.GetComputeRunningProcesses()
	if status != nvml.SUCCESS {
		return true
	}
	listed := slices.Concat(computing, measured(device.GetGraphicsRunningProcesses()))
	others, explained := map[uint32]bool{}, uint64(0)
	for _, other := range listed {
		others[other.Pid] = true
		explained += min(other.UsedGpuMemory, usedBytes) // it is all ones if it is not known
	}
	// In a container, some drivers list processes by the host's ids, and others hide those outside.
	own := 0
	if others[p.id] || len(others) > 0 && p.holdsContext() {
		own = 1
	}
	return len(others) > own || usedBytes > explained+minContextBytes
}

// load returns the process's part of a card's load, or 0 if that is not known.
func (p process) load(device nvml.Device) float64 {
	var latest nvml.ProcessUtilizationSample
	for _, sample := range measured(device.GetProcessUtilization(uint64(time.Now().Add(-time.Second).UnixMicro()))) {
		if sample.Pid == p.id && sample.TimeStamp > latest.TimeStamp {
			latest = sample
		}
	}
	return float64(latest.SmUtil) / 100
}
