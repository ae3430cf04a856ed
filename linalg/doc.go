// Package linalg holds dense linear algebra as steps: the BLAS and LAPACK
// operations on tiles, each one task, and the tiled factorisations made of them.
//
//	a := array.From(elems, n, n).Tiled(256, 256)
//	err := rt.Run(ctx, linalg.Cholesky(a))
//
// Matrices are row-major, and may be any two-dimensional views. The destination
// comes first, and must not overlap another argument; that, and shapes that do not
// agree, are errors that match [tandem.ErrInvalid].
//
// The CPU uses OpenBLAS, or else gonum. A CUDA device uses cuBLAS and cuSOLVER, and an
// OpenCL device CLBlast. Without those, an accelerator uses Tandem's own kernels. These
// add in different orders, so the last bits of a result depend on where each
// task ran.
package linalg

// Float is the types of elements.
type Float interface{ float32 | float64 }
