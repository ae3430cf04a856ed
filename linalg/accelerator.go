package linalg

import (
	"context"
	"errors"
	"fmt"
	"unsafe"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/devices/cuda"
	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/linalg/internal/blas"
	"github.com/tandemrt/tandem/linalg/internal/cublas"
	"github.com/tandemrt/tandem/linalg/internal/kernels"
	"github.com/tandemrt/tandem/taskrt"
)

// accelerator is the processor of one task on a device other than the CPU. After
// an error it does nothing.
type accelerator[T Float] struct {
	ctx     context.Context
	device  devices.Device
	library deviceBLAS[T] // nil if there is none
	err     error
}

func accelerates[T Float](d devices.Device) bool {
	if card, ok := d.(*cuda.Device); ok && card.Compiles() != nil {
		return false // even with cuBLAS, some of the work is Tandem's own kernels'
	}
	info := d.Info()
	return !info.IsHost() && (info.Float64 || !blas.Is64[T]())
}

func runOnAccelerator[A operation[T], T Float](ctx context.Context, d devices.Device, args A) error {
	task := taskrt.Running(ctx)
	task.Unwritten = true
	for _, u := range task.Job().Uses() {
		if u.View.Datum.Format != nil && !d.Info().SharesHost {
			return fmt.Errorf("%w: %s holds the %v in a layout of its own", devices.ErrNotStarted, d.Info().ID, u.View.Datum)
		}
	}
	_, library, err := blasFor[T](d)
	if err != nil {
		tandem.Note(ctx, fmt.Sprintf("linear algebra on %s uses Tandem's own kernels, %v", d.Info().ID, err))
	}
	p := &accelerator[T]{ctx: ctx, device: d, library: library}
	err = args.Run(p)
	if p.err != nil {
		return p.err
	}
	return err
}

func (p *accelerator[T]) launch(s tandem.Step) {
	if p.err == nil {
		p.err = tandem.RunKernels(p.ctx, s)
	}
}

// failed records an error of the device or of its library, which leaves the task to another.
func (p *accelerator[T]) failed(err error) {
	if err != nil {
		p.err = fmt.Errorf("%w: %w", devices.ErrFailed, err)
	}
}

// byLibrary calls f with the places of some arrays, if the library can take them, and
// reports whether there is nothing left to do.
func (p *accelerator[T]) byLibrary(f func(places []devices.Arg) error, arrays ...*array.Array[T]) bool {
	places := make([]devices.Arg, len(arrays))
	for i, a := range arrays {
		if p.err != nil || p.library == nil || !p.library.Takes(a.Len()) {
			return false
		}
		places[i], p.err = tandem.Read(a).OnDevice(p.ctx)
	}
	if p.err == nil {
		taskrt.Running(p.ctx).Unwritten = false
		p.failed(f(places))
	}
	return true
}

func (p *accelerator[T]) Gemm(c, a, b *array.Array[T], alpha, beta T, transA, transB bool) {
	call := func(at []devices.Arg) error {
		return p.library.Gemm(at[0], at[1], at[2], alpha, beta, transA, transB)
	}
	// With an alpha of zero, a and b must not be read, for they may hold NaNs.
	rows, cols := shapeOf(a)
	depth := blas.Pick(alpha == 0, 0, blas.Pick(transA, rows, cols))
	if c.Len() > 0 && (depth == 0 || !p.byLibrary(call, c, a, b)) {
		p.launch(kernels.Gemm(c, a, b, alpha, beta, depth, transA, transB, false))
	}
}

func (p *accelerator[T]) Syrk(c, a *array.Array[T], alpha, beta T) {
	call := func(at []devices.Arg) error { return p.library.Syrk(at[0], at[1], alpha, beta) }
	_, cols := shapeOf(a)
	depth := blas.Pick(alpha == 0, 0, cols)
	if c.Len() > 0 && (depth == 0 || !p.byLibrary(call, c, a)) {
		p.launch(kernels.Gemm(c, a, a, alpha, beta, depth, false, true, true))
	}
}

// maxSubstitutionSide is the side up to which one work-item solves for a whole row or
// column. Larger triangles are halved, which leaves most of the work to gemm.
const maxSubstitutionSide = 2 * smallSide

func (p *accelerator[T]) Trsm(b, a *array.Array[T], how Solve) {
	call := func(at []devices.Arg) error { return p.library.Trsm(at[0], at[1], blas.Solve(how)) }
	if b.Len() == 0 || p.byLibrary(call, b, a) {
		return
	}
	m, n := shapeOf(b)
	side, _ := shapeOf(a)
	backward := how.Upper != how.Transpose != how.Right
	if side <= maxSubstitutionSide {
		solve := blas.Pick(how.Right, kernels.SolveRows[T], kernels.SolveColumns[T])
		p.launch(solve(b, a, backward, how.Transpose, how.Unit).Over(blas.Pick(how.Right, m, n)))
		return
	}
	h := half(side)
	a1, a2, corner := part(a, 0, h, 0, h), part(a, h, side, h, side), part(a, h, side, 0, h)
	if how.Upper {
		corner = part(a, 0, h, h, side)
	}
	var b1, b2 *array.Array[T]
	if how.Right {
		b1, b2 = part(b, 0, m, 0, h), part(b, 0, m, h, n)
	} else {
		b1, b2 = part(b, 0, h, 0, n), part(b, h, m, 0, n)
	}
	if backward {
		a1, a2, b1, b2 = a2, a1, b2, b1
	}
	p.Trsm(b1, a1, how)
	if how.Right {
		p.Gemm(b2, b1, corner, -1, 1, false, how.Transpose)
	} else {
		p.Gemm(b2, corner, b1, -1, 1, how.Transpose, false)
	}
	p.Trsm(b2, a2, how)
}

func (p *accelerator[T]) Axpy(y, x *array.Array[T], alpha T) {
	call := func(at []devices.Arg) error { return p.library.Axpy(at[0], at[1], alpha) }
	if y.Rank() == 2 {
		p.launch(kernels.AxpyMatrix(y, x, alpha))
	} else if !p.byLibrary(call, y, x) {
		p.launch(kernels.AxpyVector(y, x, alpha))
	}
}

// maxLibraryDot keeps the float32 sums of a library, which has some thousands of lanes, to a few hundred terms each.
const maxLibraryDot = 1 << 20

func (p *accelerator[T]) Dot(sum, x, y, work *array.Array[T]) {
	call := func(at []devices.Arg) error { return p.library.Dot(at[0], at[1], at[2]) }
	switch first := work.Slice(array.Span(0, 1)); {
	case x.Rank() == 2:
		p.launch(kernels.DotMatrix(work, x, y))
	case (blas.Is64[T]() || x.Len() <= maxLibraryDot) && p.byLibrary(call, first, x, y):
		work = first
	default:
		p.launch(kernels.DotVector(work, x, y))
	}
	p.launch(kernels.Total(sum, work))
}

func (p *accelerator[T]) Assign(dst, src *array.Array[T], unitLower bool) {
	p.launch(kernels.Assign(dst, src, unitLower))
}

func (p *accelerator[T]) Factor(a *array.Array[T], cholesky bool) (done bool) {
	library, ok := p.library.(cublas.Routines[T])
	if !ok {
		return false
	}
	if _, err := cublas.LoadSolver(); err != nil {
		tandem.Note(p.ctx, fmt.Sprintf("factorisations on %s do without cuSOLVER, which is faster: %v", p.device.Info().ID, err))
		return false
	}
	p.byLibrary(func(at []devices.Arg) (err error) {
		if done, err = library.Factor(at[0], cholesky); !done && errors.Is(err, devices.ErrOutOfMemory) {
			return nil // Tandem's own way needs no copy of the tile
		}
		return err
	}, a)
	return done
}

func (p *accelerator[T]) SmallPotrf(a *array.Array[T]) { p.launch(kernels.Potrf(a)) }
func (p *accelerator[T]) SmallGetrf(a *array.Array[T]) { p.launch(kernels.Getrf(a)) }

func (p *accelerator[T]) Diagonal(a *array.Array[T]) []T {
	at, ok := p.place(a)
	switch {
	case !ok:
		return nil
	case at.Buffer == nil:
		return elementsOf(a).diagonal()
	}
	diagonal := p.download(at, min(at.Shape[0], at.Shape[1]), 1, at.Stride[0]+at.Stride[1], 1)
	return blas.Pick(p.err == nil, diagonal, nil)
}

func (p *accelerator[T]) Elements(a *array.Array[T]) elements[T] {
	at, ok := p.place(a)
	switch {
	case !ok:
		return elements[T]{}
	case at.Buffer == nil:
		return elementsOf(a)
	}
	rows, cols := shapeOf(a)
	return elements[T]{p.download(at, rows, cols, at.Stride[0], at.Stride[1]), rows, cols, cols, 1}
}

func (p *accelerator[T]) place(a *array.Array[T]) (at devices.Arg, ok bool) {
	if p.err == nil {
		at, p.err = tandem.Read(a).OnDevice(p.ctx)
	}
	return at, p.err == nil
}

// download returns a packed copy of a matrix that starts at a place on the device.
func (p *accelerator[T]) download(at devices.Arg, rows, cols, rowStride, colStride int) []T {
	elems, size := make([]T, rows*cols), int(unsafe.Sizeof(T(0)))
	c := devices.Copy{RowBytes: cols * size, Rows: rows, Planes: 1}
	pitch := max(rowStride, cols) * size
	c.Src = devices.Layout{Memory: at.Memory, Offset: at.Offset * size, RowPitch: pitch, PlanePitch: rows * pitch}
	if cols > 1 && colStride != 1 {
		c.RowBytes, c.Rows, c.Planes, c.Src.RowPitch, c.Src.PlanePitch = size, cols, rows, colStride*size, pitch
	}
	c.Dst = devices.Layout{Memory: devices.Memory{Host: data.Bytes(elems)}, RowPitch: c.RowBytes, PlanePitch: c.Rows * c.RowBytes}
	p.failed(p.device.Copy(c))
	return elems
}
