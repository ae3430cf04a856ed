package linalg

import (
	"context"
	"fmt"
	"sync"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/linalg/internal/blas"
)

// processor is the BLAS and LAPACK routines of one task's device. The algorithms are
// written once, in terms of it, on views of the task's arrays. A destination may be empty.
type processor[T Float] interface {
	Gemm(c, a, b *array.Array[T], alpha, beta T, transA, transB bool)
	Syrk(c, a *array.Array[T], alpha, beta T)
	Trsm(b, a *array.Array[T], how Solve)
	// Axpy and Dot take two vectors or two matrices; Dot may use the vector work.
	Axpy(y, x *array.Array[T], alpha T)
	Dot(sum, x, y, work *array.Array[T])
	// Assign copies a matrix. With unitLower, it puts ones on the diagonal and zeros above.
	Assign(dst, src *array.Array[T], unitLower bool)
	// Factor has a library do all of Potrf, or else of Getrf. If there is none, or if that
	// meets a bad pivot, it returns false and leaves a as it was.
	Factor(a *array.Array[T], cholesky bool) bool
	// SmallPotrf and SmallGetrf factor a square of at most smallSide. They go on past
	// a bad pivot, which stays on the diagonal.
	SmallPotrf(a *array.Array[T])
	SmallGetrf(a *array.Array[T])
	Diagonal(a *array.Array[T]) []T
	// Elements returns a matrix in the host's memory, which may be a copy.
	Elements(a *array.Array[T]) elements[T]
}

// operation is the arguments of a codelet, with the algorithm that it runs.
type operation[T Float] interface {
	Run(p processor[T]) error
	// Terms counts the floating-point operations, with a term for each variant whose speed differs.
	Terms() [4]float64
}

// codelets holds every operation for one type. Each has one implementation on a
// device, since the runtime would spend time on trying a slower one.
type codelets[T Float] struct {
	gemm   *tandem.Codelet[gemmArgs[T]]
	syrk   *tandem.Codelet[syrkArgs[T]]
	trsm   *tandem.Codelet[trsmArgs[T]]
	potrf  *tandem.Codelet[potrfArgs[T]]
	getrf  *tandem.Codelet[getrfArgs[T]]
	geqrt  *tandem.Codelet[geqrtArgs[T]]
	gemqrt *tandem.Codelet[gemqrtArgs[T]]
	tpqrt  *tandem.Codelet[tpqrtArgs[T]]
	tpmqrt *tandem.Codelet[tpmqrtArgs[T]]
	axpy   *tandem.Codelet[axpyArgs[T]]
	dot    *tandem.Codelet[dotArgs[T]]
	sum    *tandem.Operator[T]
}

var (
	codelets32 = sync.OnceValue(newCodelets[float32])
	codelets64 = sync.OnceValue(newCodelets[float64])
)

func codeletsOf[T Float]() *codelets[T] {
	if blas.Is64[T]() {
		return any(codelets64()).(*codelets[T])
	}
	return any(codelets32()).(*codelets[T])
}

func newCodelets[T Float]() *codelets[T] {
	h := newHost[T]()
	return &codelets[T]{
		gemm:   onAnyDevice[gemmArgs[T]]("gemm", h),
		syrk:   onAnyDevice[syrkArgs[T]]("syrk", h),
		trsm:   onAnyDevice[trsmArgs[T]]("trsm", h),
		potrf:  onAnyDevice[potrfArgs[T]]("potrf", h),
		getrf:  onAnyDevice[getrfArgs[T]]("getrf", h),
		gemqrt: onAnyDevice[gemqrtArgs[T]]("gemqrt", h),
		tpmqrt: onAnyDevice[tpmqrtArgs[T]]("tpmqrt", h),
		axpy:   onAnyDevice[axpyArgs[T]]("axpy", h),
		dot:    onAnyDevice[dotArgs[T]]("dot", h),
		geqrt:  onHost("geqrt", h.geqrt).WithTerms(geqrtArgs[T].Terms),
		tpqrt:  onHost("tpqrt", h.tpqrt).WithTerms(tpqrtArgs[T].Terms),
		sum:    tandem.NewOperator("sum", 0, func(a, b T) T { return a + b }),
	}
}

func onHost[A any](name string, run func(A) error) *tandem.Codelet[A] {
	library, note := "openblas", ""
	if l, err := blas.OpenBLAS(); err != nil {
		library, note = "gonum", fmt.Sprintf("linear algebra on the CPU uses gonum, which is several times slower than OpenBLAS: %v", err)
	} else if l.Serial {
		library, note = "serial-openblas", "this OpenBLAS is a serial build, which is not safe for threads, so the workers take turns in it: install a threaded one (apt install libopenblas0-pthread)"
	}
	return tandem.NewCodelet[A](name, nil).WithGo(library, func(ctx context.Context, args A) error {
		if note != "" {
			tandem.Note(ctx, note)
		}
		return run(args)
	})
}

func onAnyDevice[A operation[T], T Float](name string, h *host[T]) *tandem.Codelet[A] {
	c := onHost(name, func(args A) error { return args.Run(h) }).WithTerms(A.Terms)
	// The names keep apart the timings with each library and without.
	for _, way := range []string{byCLBlast, byCuBLAS, byKernels} {
		c = c.WithDevice(way, func(d devices.Device) bool {
			used, _, _ := blasFor[T](d)
			return used == way && accelerates[T](d)
		}, runOnAccelerator[A])
	}
	return c
}

// count returns a product of sizes, which may not fit an int.
func count(sizes ...int) float64 {
	product := 1.0
	for _, n := range sizes {
		product *= float64(n)
	}
	return product
}
