package devices

import (
	"errors"
	"fmt"
)

var (
	// ErrOutOfMemory reports that a device cannot hold a buffer.
	ErrOutOfMemory = errors.New("out of device memory")
	// ErrUnsupported reports that a device has no way to run a program.
	ErrUnsupported = errors.New("not supported")
	// ErrLost reports that a device will never work again, and that its buffers are
	// gone. Freeing them, and closing the device, still succeed.
	ErrLost = errors.New("the device is lost")
	// ErrNotStarted reports a launch that failed before any work-item ran. After any
	// other error, a launch may have written some of its results.
	ErrNotStarted = errors.New("the launch never started")
	// ErrFailed is for an implementation that drives a device itself. It marks an error
	// as the device's and not the work's, which another device may therefore try.
	ErrFailed = errors.New("the device failed")
)

// Cause tells why a work-item stopped.
type Cause int

// The causes of a fault: where Go would panic.
const (
	IndexOutOfRange Cause = iota + 1
	DivideByZero
	NegativeShift
	// LocalIndexOutOfRange is for a fixed array, or a slice that the kernel made.
	LocalIndexOutOfRange
	SliceOutOfRange
	// OutsideRegion is an index that breaks the kernel's own annotation.
	OutsideRegion
	// NoMemory is a launch on the CPU that could not allocate its partial sums.
	NoMemory
	// Stopped is for a launch that gave up because its Stop was set.
	Stopped
)

// FaultWords is the length of the record that a compiled program gets, zeroed,
// and in which a work-item that stops stores the fields of a Fault, in order.
const FaultWords = 4

// Fault is the error of a work-item. The item stops before the faulty
// operation; other items may or may not have run.
type Fault struct {
	Cause Cause
	// For IndexOutOfRange and OutsideRegion: which of Program.Params, which of its
	// dimensions, and the index that was asked for. For the other causes that have
	// an Index, Dim holds its limit.
	Param, Dim, Index int
}

// FaultIn returns the *Fault that a record holds, or nil.
func FaultIn(record [FaultWords]int64) error {
	if record[0] == 0 {
		return nil
	}
	return &Fault{Cause(record[0]), int(record[1]), int(record[2]), int(record[3])}
}

// Error implements error.
func (f *Fault) Error() string {
	switch f.Cause {
	case DivideByZero:
		return "integer division by zero"
	case Stopped:
		return "it was stopped"
	case NegativeShift:
		return "shift by a negative count"
	case LocalIndexOutOfRange:
		return fmt.Sprintf("index %d is out of range for length %d", f.Index, f.Dim)
	case SliceOutOfRange:
		return fmt.Sprintf("slice bound %d is not between 0 and %d", f.Index, f.Dim)
	case OutsideRegion:
		return fmt.Sprintf("index %d is outside the //tandem:region", f.Index)
	case NoMemory:
		return "out of memory for partial sums"
	default:
		return fmt.Sprintf("index %d is out of range", f.Index)
	}
}
