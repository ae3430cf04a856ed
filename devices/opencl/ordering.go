package opencl

import (
	"slices"
	"strings"
	"sync"

	"github.com/tandemrt/tandem/devices"
)

// queuesMayShareBuffers reports whether a driver is known to let a copy run beside a kernel
// that uses other bytes of the same buffer. OpenCL leaves that undefined (version 1.2,
// appendix A.1), as a driver may move or cache a buffer as a whole. Tandem has run that way on
// these two, and halo exchanges and streamed chunks gain from the overlap.
func (h *hardware) queuesMayShareBuffers() bool {
	return h.isPoCL() && h.info.Kind == devices.CPU || strings.HasPrefix(h.info.Vendor, "NVIDIA")
}

// bufferLocks keeps two calls from using one buffer at once, and so from doing that through
// two queues. A nil *bufferLocks locks nothing.
type bufferLocks struct {
	mu       sync.Mutex
	released sync.Cond
	held     []devices.Buffer
}

func newBufferLocks() *bufferLocks {
	l := new(bufferLocks)
	l.released.L = &l.mu
	return l
}

// lock waits until it can take all the arguments' buffers together, which rules out deadlock.
func (l *bufferLocks) lock(args ...devices.Arg) (unlock func()) {
	if l == nil {
		return func() {}
	}
	var buffers []devices.Buffer
	for i := range args {
		if args[i].Buffer != nil {
			buffers = append(buffers, args[i].Buffer)
		}
	}
	wanted := func(b devices.Buffer) bool { return slices.Contains(buffers, b) }
	l.mu.Lock()
	defer l.mu.Unlock()
	for slices.ContainsFunc(l.held, wanted) {
		l.released.Wait()
	}
	l.held = append(l.held, buffers...)
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.held = slices.DeleteFunc(l.held, wanted)
		l.released.Broadcast()
	}
}
