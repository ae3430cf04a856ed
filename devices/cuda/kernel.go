package cuda

import (
	"fmt"
	"slices"
	"time"
	"unsafe"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/devices/internal/bufferpool"
	"github.com/tandemrt/tandem/devices/internal/launch"
)

// kernel is a generated program as built for one device.
type kernel struct {
	function *function
	program  *devices.Program
	rule     launch.Rule
}

// Build implements devices.Device.
func (d *Device) Build(p *devices.Program) (k devices.Kernel, err error) {
	if p.Foreign != nil {
		k, err = d.buildForeign(p)
	} else {
		k, err = launch.WithResiduals(d, p, 8, d.build)
	}
	return launch.Built(k, err, p, &d.info)
}

func (d *Device) build(p *devices.Program) (*kernel, error) {
	text := p.Text(devices.CUDA)
	if text == "" {
		return nil, fmt.Errorf("%w: it has no CUDA form", devices.ErrUnsupported)
	}
	if p.LocalBytes > d.info.LocalBytes { // NVRTC would call it the source's error
		return nil, fmt.Errorf("%w: it needs %d bytes of shared memory, and a block has %d", devices.ErrUnsupported, p.LocalBytes, d.info.LocalBytes)
	}
	f, err := d.function(Source{Text: text, Entry: devices.Entry})
	if err != nil {
		return nil, err
	}
	rule, err := launch.NewRule(devices.GPU, d.maxBlock, p.Rank, f.maxThreads).For(p, d.info.LocalBytes)
	if err != nil {
		return nil, err
	}
	if _, err := launch.BufferWords(p, len(f.paramBytes)); err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(f.paramBytes, func(size int) bool { return size != 8 }); i >= 0 {
		return nil, fmt.Errorf("parameter %d of %s is not a word of 64 bits", i, devices.Entry)
	}
	return &kernel{f, p, rule}, nil
}

func (*kernel) Via() string { return devices.ViaCUDA }

func (k *kernel) Run(l *devices.Launch) (time.Duration, error) {
	started := false
	elapsed, err := k.run(l, &started)
	return elapsed, launch.RunError(err, k.program.Name, k.function.device.info.ID, started)
}

func (k *kernel) run(l *devices.Launch, started *bool) (elapsed time.Duration, err error) {
	d, p := k.function.device, k.program
	if d.closed.Load() {
		return 0, bufferpool.ErrClosed
	}
	if err := launch.Check(p, l); err != nil {
		return 0, err
	}
	places, err := launch.InBuffers(&d.pool, p.Params, l.Args)
	if err != nil {
		return 0, err
	}
	words := launch.Words(len(k.function.paramBytes), p.Params, l.Args, places)
	params := make([]unsafe.Pointer, len(words))
	for i := range words {
		params[i] = unsafe.Pointer(&words[i])
	}
	grids := k.rule.Grids(l.Range)
	err = d.do(func() (err error) {
		elapsed, err = d.timed(p.MayFault, func(record handle) error {
			words[launch.FaultWord] = uint64(record)
			for _, g := range grids {
				g.SetRange(words)
				if err := k.function.enqueue(g.Groups, g.Group, 0, params, started); err != nil {
					return err
				}
			}
			return nil
		})
		return err
	})
	return elapsed, err
}
