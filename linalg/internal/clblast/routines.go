package clblast

import (
	"math"
	"unsafe"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/devices/opencl"
	"github.com/tandemrt/tandem/linalg/internal/blas"
)

// Routines is CLBlast for one type and one device. Its methods are those of blas.Routines,
// for arguments that are on the device and that it Takes. They return when the work has ended.
type Routines[T blas.Float] struct {
	*functions[T]
	device *opencl.Device
}

type functions[T blas.Float] struct {
	gemm func(layout, transA, transB option, m, n, k int, alpha T, a uintptr, aAt, lda int, b uintptr, bAt, ldb int, beta T, c uintptr, cAt, ldc int, queue, event *uintptr) status
	syrk func(layout, triangle, trans option, n, k int, alpha T, a uintptr, aAt, lda int, beta T, c uintptr, cAt, ldc int, queue, event *uintptr) status
	trsm func(layout, side, triangle, trans, diagonal option, m, n int, alpha T, a uintptr, aAt, lda int, b uintptr, bAt, ldb int, queue, event *uintptr) status
	axpy func(n int, alpha T, x uintptr, xAt, incX int, y uintptr, yAt, incY int, queue, event *uintptr) status
	dot  func(n int, result uintptr, resultAt int, x uintptr, xAt, incX int, y uintptr, yAt, incY int, queue, event *uintptr) status
}

// maxElements leaves room for padding in the 32 bits with which CLBlast's kernels index.
const maxElements = math.MaxInt32 / 2

// Takes reports whether CLBlast can take an argument of so many elements.
func (Routines[T]) Takes(elements int) bool { return 0 < elements && elements <= maxElements }

// input leaves a matrix, or a vector as a column, in place if CLBlast can address it.
func input[T blas.Float](a devices.Arg) devices.Array {
	strided := (a.Stride[1] == 1 || a.Shape[1] == 1) && a.Offset+a.Shape[0]*a.Stride[0] <= maxElements
	return devices.Array{Arg: a, ElemBytes: int(unsafe.Sizeof(T(0))), Read: true, Strided: strided}
}

func output[T blas.Float](a devices.Arg) devices.Array {
	array := input[T](a)
	array.Written = true
	return array
}

func transpose(set bool) option { return blas.Pick(set, transposed, asIs) }

// Gemm sets c to alpha·op(a)·op(b) + beta·c.
func (r Routines[T]) Gemm(c, a, b devices.Arg, alpha, beta T, transA, transB bool) error {
	m, n, k := c.Shape[0], c.Shape[1], a.Shape[blas.Pick(transA, 0, 1)]
	return r.device.Native([]devices.Array{output[T](c), input[T](a), input[T](b)}, func(h opencl.Handles, mems []opencl.Mem) error {
		c, a, b := mems[0], mems[1], mems[2]
		return r.gemm(rowMajor, transpose(transA), transpose(transB), m, n, k, alpha, a.Handle, a.Offset, a.Stride[0],
			b.Handle, b.Offset, b.Stride[0], beta, c.Handle, c.Offset, c.Stride[0], &h.Queue, nil).of("gemm")
	})
}

// Syrk sets the lower triangle of c to that of alpha·a·aᵀ + beta·c.
func (r Routines[T]) Syrk(c, a devices.Arg, alpha, beta T) error {
	n, k := a.Shape[0], a.Shape[1]
	return r.device.Native([]devices.Array{output[T](c), input[T](a)}, func(h opencl.Handles, mems []opencl.Mem) error {
		c, a := mems[0], mems[1]
		return r.syrk(rowMajor, lower, asIs, n, k, alpha, a.Handle, a.Offset, a.Stride[0], beta, c.Handle, c.Offset, c.Stride[0], &h.Queue, nil).of("syrk")
	})
}

// Trsm sets b to op(a)⁻¹·b, or to b·op(a)⁻¹.
func (r Routines[T]) Trsm(b, a devices.Arg, how blas.Solve) error {
	m, n := b.Shape[0], b.Shape[1]
	// CLBlast saves and restores all of b's buffer up to its last element, which
	// would undo what a copy writes meanwhile beside b.
	packed := output[T](b)
	packed.Strided = false
	return r.device.Native([]devices.Array{packed, input[T](a)}, func(h opencl.Handles, mems []opencl.Mem) error {
		b, a := mems[0], mems[1]
		return r.trsm(rowMajor, blas.Pick(how.Right, onTheRight, onTheLeft), blas.Pick(how.Upper, upper, lower), transpose(how.Transpose),
			blas.Pick(how.Unit, unit, nonUnit), m, n, 1, a.Handle, a.Offset, a.Stride[0], b.Handle, b.Offset, b.Stride[0], &h.Queue, nil).of("trsm")
	})
}

// Axpy adds alpha·x to y, for two vectors.
func (r Routines[T]) Axpy(y, x devices.Arg, alpha T) error {
	n := y.Shape[0]
	return r.device.Native([]devices.Array{output[T](y), input[T](x)}, func(h opencl.Handles, mems []opencl.Mem) error {
		y, x := mems[0], mems[1]
		return r.axpy(n, alpha, x.Handle, x.Offset, x.Stride[0], y.Handle, y.Offset, y.Stride[0], &h.Queue, nil).of("axpy")
	})
}

// Dot sets the one element of result to xᵀ·y, for two vectors.
func (r Routines[T]) Dot(result, x, y devices.Arg) error {
	n := x.Shape[0]
	return r.device.Native([]devices.Array{output[T](result), input[T](x), input[T](y)}, func(h opencl.Handles, mems []opencl.Mem) error {
		result, x, y := mems[0], mems[1], mems[2]
		return r.dot(n, result.Handle, result.Offset, x.Handle, x.Offset, x.Stride[0], y.Handle, y.Offset, y.Stride[0], &h.Queue, nil).of("dot")
	})
}
