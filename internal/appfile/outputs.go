package appfile

import (
	"context"
	"io"

	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/internal/data"
)

// Output is an array that the file lists under outputs. Its name has only
// letters, digits and underscores, so it is safe in a file's name.
type Output struct {
	Name   string
	buffer buffer
}

// Outputs returns the outputs, under the names that the last run left them with.
func (a *App) Outputs() []Output {
	outputs := make([]Output, len(a.outputs))
	for i, name := range a.outputs {
		outputs[i] = Output{a.arrays[name].name, a.final(name).buffer}
	}
	return outputs
}

// final returns the array that the last run left with a name.
func (a *App) final(name int) *declaration {
	e := a.program.effect()
	if e.dynamic {
		e.moves = a.live
	}
	return a.arrays[e.moves.of(name)]
}

// Detach is that of the array.
func (o Output) Detach(ctx context.Context) error { return data.ViewOf(o.Array()).Datum.Detach(ctx) }

// Array returns the array itself.
func (o Output) Array() array.Any { return o.buffer.array() }

// WriteNPY writes the array in NumPy's format, straight from its storage.
func (o Output) WriteNPY(ctx context.Context, w io.Writer) error { return o.buffer.writeNPY(ctx, w) }
