// Package staging moves large copies between the Go heap and a card through pinned
// memory. Left to itself, a driver does so on one thread, and may hold up other
// queues meanwhile.
package staging

import (
	"errors"
	"fmt"
	"runtime"
	"sync"
	"unsafe"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/devices/internal/boxcopy"
)

// Sizes says which copies are staged, and how. With the zero value, none is.
type Sizes struct {
	// FromBytes is the smallest copy that is staged.
	FromBytes int
	// SlotBytes makes a piece's transfer long beside the cost of enqueueing it.
	SlotBytes int
	// Lanes is how many cores one copy may use. A single core cannot move memory as
	// fast as a recent bus does.
	Lanes int
}

// Usual returns the sizes for a discrete card. The drivers' BenchmarkCopy compares
// them with direct copies.
func Usual() Sizes {
	return Sizes{FromBytes: 1 << 20, SlotBytes: 2 << 20, Lanes: min(max(runtime.GOMAXPROCS(0)/4, 1), 4)}
}

// Stager stages the copies of one device, which sets the exported fields before the
// first use. Goroutines may share it.
type Stager struct {
	Sizes
	// Pin returns host memory that the card can reach without the CPU.
	Pin func(bytes int) (memory []byte, unpin func() error, err error)
	// Start begins a flattened copy between pinned memory and a buffer. Even after an
	// error, an event that is not zero goes to Finish, which waits for it.
	Start  func(devices.Copy) (event uintptr, err error)
	Finish func(event uintptr) error
	Note   func(string)

	mu      sync.Mutex
	idle    []*lane
	made    int
	refused bool // no more memory can be pinned
}

// lane is a pipeline that one goroutine drives: the host works on one slot while
// the other crosses the bus.
type lane struct {
	unpin func() error
	slots [2]slot
}

type slot struct {
	bytes  []byte
	event  uintptr      // of the transfer in flight, or 0
	unpack devices.Copy // what is left to do after a download
}

// Copy carries out a flattened copy. If it is not to be staged, Copy calls direct instead,
// with the copy's Go memory held in place.
func (s *Stager) Copy(c devices.Copy, direct func() error) error {
	lanes := s.take(c)
	if len(lanes) == 0 {
		var pinner runtime.Pinner
		defer pinner.Unpin()
		pinner.Pin(unsafe.SliceData(c.Dst.Host))
		pinner.Pin(unsafe.SliceData(c.Src.Host))
		return direct()
	}
	// Even a copy that fits one slot is cut, so that its pieces overlap.
	pieces := boxcopy.Cut(c, min(s.SlotBytes, (c.Bytes()+3)/4))
	errs := make([]error, len(lanes))
	drive := func(i int) {
		errs[i] = s.drive(lanes[i], pieces[i*len(pieces)/len(lanes):(i+1)*len(pieces)/len(lanes)])
	}
	var others sync.WaitGroup
	for i := 1; i < len(lanes); i++ {
		others.Go(func() { drive(i) })
	}
	drive(0)
	others.Wait()

	s.mu.Lock()
	defer s.mu.Unlock()
	s.idle = append(s.idle, lanes...)
	return errors.Join(errs...)
}

func (s *Stager) take(c devices.Copy) []*lane {
	if s.FromBytes == 0 || c.Bytes() < s.FromBytes || c.Dst.Buffer != nil && c.Src.Buffer != nil {
		return nil
	}
	want := min(max(c.Bytes()/(2*s.SlotBytes), 1), s.Lanes)
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.idle) < want && s.made < 2*s.Lanes && !s.refused { // an upload and a download at once
		memory, unpin, err := s.Pin(2 * s.SlotBytes)
		if s.refused = err != nil; s.refused {
			s.Note(fmt.Sprintf("copies may be slower, for lack of pinned memory: %v", err))
			break
		}
		s.made++
		s.idle = append(s.idle, &lane{unpin, [2]slot{{bytes: memory[:s.SlotBytes]}, {bytes: memory[s.SlotBytes:]}}})
	}
	keep := max(len(s.idle)-want, 0)
	lanes := s.idle[keep:]
	s.idle = s.idle[:keep:keep]
	return lanes
}

// drive sends pieces through a lane, which it leaves empty even on failure.
func (s *Stager) drive(l *lane, pieces []devices.Copy) error {
	var err error
	for i := 0; i < len(pieces) && err == nil; i++ {
		next := &l.slots[i%2]
		if err = s.drain(next); err == nil {
			err = s.fill(next, pieces[i])
		}
	}
	older := len(pieces) % 2
	return errors.Join(err, s.drain(&l.slots[older]), s.drain(&l.slots[1-older]))
}

// fill starts a piece's transfer through an empty slot.
func (s *Stager) fill(empty *slot, piece devices.Copy) (err error) {
	onHost, onBus, packed := piece, piece, boxcopy.Packed(piece, empty.bytes)
	if piece.Src.Buffer == nil {
		onHost.Dst, onBus.Src = packed, packed
		boxcopy.OnHost(onHost)
	} else {
		onBus.Dst, onHost.Src = packed, packed
		empty.unpack = onHost
	}
	empty.event, err = s.Start(boxcopy.Flatten(onBus))
	return err
}

// drain waits for a slot's transfer, and unpacks it if it was a download.
func (s *Stager) drain(full *slot) error {
	event, unpack := full.event, full.unpack
	full.event, full.unpack = 0, devices.Copy{}
	if event == 0 {
		return nil
	}
	if err := s.Finish(event); err != nil {
		return err
	}
	boxcopy.OnHost(unpack)
	return nil
}

// Close releases the pinned memory.
func (s *Stager) Close() (err error) {
	for _, l := range s.idle {
		err = errors.Join(err, l.unpin())
	}
	return err
}
