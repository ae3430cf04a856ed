package steal

import (
	"context"
	"errors"
	"fmt"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/taskrt"
)

// sentinels are the errors that errors.Is still finds after a job's error has come back from its
// thief. Other values belong to one process, and only their text travels.
var sentinels = [...]error{invalid.Err, context.Canceled, context.DeadlineExceeded, devices.ErrOutOfMemory, devices.ErrUnsupported}

// stolenError is that of a job that failed on another rank.
type stolenError struct {
	text   string
	causes []error
}

func (e *stolenError) Error() string   { return e.text }
func (e *stolenError) Unwrap() []error { return e.causes }

func packError(err error) (p packet) {
	p.putBytes([]byte(err.Error()))
	found := 0
	for i, sentinel := range sentinels {
		if errors.Is(err, sentinel) {
			found |= 1 << i
		}
	}
	p.put(found)
	if panicked, ok := errors.AsType[*taskrt.PanicError](err); ok {
		p.putBytes([]byte(panicked.Name))
		p.putBytes(fmt.Append(nil, panicked.Value))
		p.putBytes(panicked.Stack)
	}
	return p
}

func unpackError(p packet) error {
	e, found := &stolenError{text: string(p.bytes())}, p.number()
	for i, sentinel := range sentinels {
		if found>>i&1 != 0 {
			e.causes = append(e.causes, sentinel)
		}
	}
	if len(p) > 0 {
		e.causes = append(e.causes, &taskrt.PanicError{Name: string(p.bytes()), Value: string(p.bytes()), Stack: p.bytes()})
	}
	return e
}
