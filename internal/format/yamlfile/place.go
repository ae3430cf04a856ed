package yamlfile

import (
	"errors"
	"fmt"

	"github.com/tandemrt/tandem/internal/invalid"
)

// Place is where something was written: a line of a file or, with no line, a
// whole file or a flag.
type Place struct {
	File string
	Line int
}

// Wrap returns err as a mistake at p, or nil if err is nil.
func (p Place) Wrap(err error) error {
	if other, ok := errors.AsType[unrelated](err); ok {
		return other.error
	}
	switch {
	case err == nil:
		return nil
	case p.File == "":
		return invalid.Errorf("%w", err)
	case p.Line == 0:
		return invalid.Errorf("%s: %w", p.File, err)
	default:
		return invalid.Errorf("%s:%d: %w", p.File, p.Line, err)
	}
}

// Errorf returns a mistake at p.
func (p Place) Errorf(format string, args ...any) error {
	return p.Wrap(fmt.Errorf(format, args...))
}

// Unrelated marks an error that the file did not cause, such as that of a
// failed run. Wrap takes the mark off and adds nothing.
func Unrelated(err error) error { return unrelated{err} }

type unrelated struct{ error }
