// Package watchdog tracks the calls in flight on accelerators, so that whoever waits for
// them can tell a busy device from one that hangs. It interrupts nothing.
package watchdog

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/tandemrt/tandem/devices"
)

const (
	// NoLimit is the limit of a call that may rightly take any time.
	NoLimit = time.Duration(math.MaxInt64)
	// MinLimit is what any call may take, whatever its size.
	MinLimit = 5 * time.Second
	// cancelledLimit is how long Wait goes on waiting for a call whose context is done.
	cancelledLimit = time.Second
	// maxByteTime stands for a link of 50 MB/s.
	maxByteTime  = 20 * time.Nanosecond
	pollInterval = 50 * time.Millisecond
)

// ErrHung is wrapped by the error of a Wait that gave up.
var ErrHung = errors.New("does not respond")

// Device is an accelerator whose allocations and copies are tracked. Goroutines may share it.
type Device struct {
	devices.Device

	mu    sync.Mutex
	calls map[*call]struct{}
	// lastEnd restarts the limits, since a call may have been queued behind the one that ended.
	lastEnd time.Time
}

type call struct {
	ctx   context.Context
	what  string
	start time.Time
	limit time.Duration
}

// New starts to track a device.
func New(d devices.Device) *Device { return &Device{Device: d, calls: map[*call]struct{}{}} }

// Begin records a call of the device, which should end within limit.
func (d *Device) Begin(ctx context.Context, what string, limit time.Duration) (end func()) {
	c := &call{ctx, what, time.Now(), limit}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.calls[c] = struct{}{}
	return func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		delete(d.calls, c)
		d.lastEnd = time.Now()
	}
}

func (d *Device) beginCopy(c devices.Copy) (end func()) {
	return d.Begin(context.Background(), "a copy", MinLimit+time.Duration(c.Bytes())*maxByteTime)
}

// Alloc implements devices.Device.
func (d *Device) Alloc(bytes int) (devices.Buffer, error) {
	defer d.Begin(context.Background(), "an allocation", MinLimit)()
	return d.Device.Alloc(bytes)
}

// Copy implements devices.Device.
func (d *Device) Copy(c devices.Copy) error {
	defer d.beginCopy(c)()
	return d.Device.Copy(c)
}

// Close implements devices.Device.
func (d *Device) Close() error {
	defer d.Begin(context.Background(), "closing it", MinLimit)()
	return d.Device.Close()
}

// Reaches implements devices.Peer, among tracked devices.
func (d *Device) Reaches(other devices.Device) bool {
	peer, ok := d.Device.(devices.Peer)
	return ok && peer.Reaches(other.(*Device).Device)
}

// CopyFrom implements devices.Peer.
func (d *Device) CopyFrom(other devices.Device, c devices.Copy) error {
	defer d.beginCopy(c)()
	return d.Device.(devices.Peer).CopyFrom(other.(*Device).Device, c)
}

// hung returns an error if the device has calls in flight and all of them are overdue.
func (d *Device) hung(waited time.Duration) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	var oldest *call
	for c := range d.calls {
		idle := min(time.Since(c.start), time.Since(d.lastEnd))
		if idle < c.limit && (c.ctx.Err() == nil || min(idle, waited) < cancelledLimit) {
			return nil
		}
		if oldest == nil || c.start.Before(oldest.start) {
			oldest = c
		}
	}
	if oldest == nil {
		return nil
	}
	return fmt.Errorf("%s %w: %s has not ended after %v", d.Info().ID, ErrHung, oldest.what, time.Since(oldest.start).Round(100*time.Millisecond))
}

// Wait returns what result delivers, or an error once one of the devices hangs.
func Wait(result <-chan error, all []*Device) error {
	start, ticker := time.Now(), time.NewTicker(pollInterval)
	defer ticker.Stop()
	for {
		select {
		case err := <-result:
			return err
		case <-ticker.C:
		}
		for _, d := range all {
			if err := d.hung(time.Since(start)); err != nil {
				return err
			}
		}
	}
}
