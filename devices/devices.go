// Package devices is the contract between Tandem and whatever runs kernels.
// A device allocates, copies, builds and launches; it decides nothing. The
// drivers are in the folders below, and package devicetest holds the suite
// that every driver must pass.
package devices

// Device is a processor, with its memory if it has its own.
//
// Every method blocks until its work has ended, and may be called from several
// goroutines at once: that is how copies overlap kernels and each other.
// Whoever opened a device closes it, once no call is in flight. Once it is beyond
// use, its errors wrap ErrLost.
type Device interface {
	Info() Info
	// Alloc reserves bytes > 0 of undefined content. When memory is short, its
	// error wraps ErrOutOfMemory. It is not called if Info().SharesHost.
	Alloc(bytes int) (Buffer, error)
	// Copy moves a box of bytes to the device, from it, or between two of its
	// buffers. It is not called if Info().SharesHost.
	Copy(Copy) error
	// Build compiles a program. The kernel lives until the device is closed.
	// If the device has no way to run the program, the error wraps
	// ErrUnsupported; a failed compile carries the compiler's log.
	Build(*Program) (Kernel, error)
	Close() error
}

// Peer is a Device that can copy from some others without passing through the
// host's memory.
type Peer interface {
	Device
	// Reaches reports whether CopyFrom takes the other device. The answer does not
	// change. The first call for a device may take long, as it sets up the link.
	Reaches(other Device) bool
	// CopyFrom is Copy from a buffer of the other device to a buffer of this one.
	CopyFrom(other Device, c Copy) error
}

// Kind tells what hardware is behind a device.
type Kind string

// The kinds of device.
const (
	CPU   Kind = "cpu"
	GPU   Kind = "gpu"
	Other Kind = "other"
)

// Info holds the properties of a device.
type Info struct {
	ID     string `json:"id"` // such as "cpu" or "opencl:0"
	Name   string `json:"name"`
	Vendor string `json:"vendor"`
	Driver string `json:"driver"` // name and version; timings and binaries are kept per driver
	Kind   Kind   `json:"kind"`
	Card   Card   `json:"card,omitzero"` // zero if the driver does not say

	Units          int   `json:"units"`       // cores or compute units in use
	GroupSize      int   `json:"group_size"`  // work-items launched together; cuts are rounded to it
	LocalBytes     int   `json:"local_bytes"` // local memory that one work-group may declare; 0 for no limit
	MemoryBytes    int64 `json:"memory_bytes"`
	MaxBufferBytes int64 `json:"max_buffer_bytes"`

	// SharesHost is set if kernels work in the host's memory, with no copies.
	SharesHost bool `json:"shares_host"`
	Float64    bool `json:"float64"`
	// ExactFloat32 is set if float32 division and square root are correctly
	// rounded and subnormal numbers are kept, so that results match Go's bits.
	ExactFloat32 bool `json:"exact_float32"`
}

// HostID is the ID of the device that stands for a runtime's CPU workers.
const HostID = "cpu"

// IsHost reports whether the device is the CPU workers, and not an accelerator. An
// accelerator may be of Kind CPU too, as PoCL is.
func (i Info) IsHost() bool { return i.ID == HostID }

// Buffer is memory on a device.
type Buffer interface {
	// Free releases the buffer, which no call in flight may use.
	Free() error
}

// Memory is a buffer on a device or, where Buffer is nil, bytes of the host.
type Memory struct {
	Buffer Buffer
	Host   []byte
}

// Copy describes Planes × Rows runs of RowBytes bytes each. All three are
// positive, and at least one side is a buffer.
type Copy struct {
	Dst, Src               Layout
	RowBytes, Rows, Planes int
}

// Bytes returns how much the copy moves.
func (c Copy) Bytes() int { return c.RowBytes * c.Rows * c.Planes }

// Layout places one side of a copy: row r of plane p starts at byte
// Offset + p*PlanePitch + r*RowPitch. RowPitch is at least RowBytes, and
// PlanePitch is a multiple of RowPitch and at least Rows*RowPitch.
type Layout struct {
	Memory
	Offset, RowPitch, PlanePitch int
}
