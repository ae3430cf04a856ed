package blas

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"

	"github.com/tandemrt/tandem/internal/loader"
)

// Library is OpenBLAS, loaded. It stays so until the process ends.
type Library struct {
	// Description gives its version and the processor that it chose code for.
	Description string
	// Serial is set for a build without threads. Unless it was made with USE_LOCKING, which
	// nothing shows, calls at the same time may get the same buffer. So calls are serialised.
	Serial bool

	single openBLAS[float32]
	double openBLAS[float64]
}

// OpenBLAS loads the library, once. Its error says how to get it.
var OpenBLAS = sync.OnceValues(func() (*Library, error) {
	l, err := load()
	if err != nil {
		return nil, fmt.Errorf("%w; install OpenBLAS (apt install libopenblas0), or set TANDEM_BLAS to its path", err)
	}
	return l, nil
})

func open() (*loader.Library, error) {
	const variable = "TANDEM_BLAS"
	switch runtime.GOOS {
	case "darwin":
		return loader.Choose(variable, "libopenblas.dylib", "/opt/homebrew/opt/openblas/lib/libopenblas.dylib", "/usr/local/opt/openblas/lib/libopenblas.dylib")
	case "windows":
		return loader.Choose(variable, "libopenblas.dll", "openblas.dll")
	}
	return loader.Choose(variable, "libopenblas.so.0")
}

func load() (*Library, error) {
	// Workers are the only parallelism. Left alone, OpenBLAS starts a thread for each
	// core as it loads; its OpenMP build heeds only the second variable.
	var native *loader.Library
	err := loader.WithEnv(map[string]string{"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}, func() (err error) {
		native, err = open()
		return err
	})
	if err != nil {
		return nil, err
	}
	var config func() string
	var setThreads func(int32)
	if err := loader.Bind(native, "openblas_get_config", &config); err != nil {
		return nil, err
	}
	l := &Library{Description: config()}
	if strings.Contains(l.Description, "USE64BITINT") {
		return nil, fmt.Errorf("%s takes 64-bit integers, and the usual build with 32-bit ones is needed", native.Name())
	}
	var parallel func() int32
	if err := loader.Bind(native, "openblas_get_parallel", &parallel); err != nil {
		return nil, err
	}
	var serial *sync.Mutex
	if l.Serial = parallel() == 0; l.Serial {
		serial = new(sync.Mutex)
	}
	if err := errors.Join(l.single.bind(native, "s", serial), l.double.bind(native, "d", serial), loader.Bind(native, "openblas_set_num_threads", &setThreads)); err != nil {
		return nil, err
	}
	setThreads(1) // in case the process had loaded it before
	return l, nil
}

// Of returns a library's routines for one type.
func Of[T Float](l *Library) Routines[T] {
	return Pick[any](Is64[T](), &l.double, &l.single).(Routines[T])
}

// openBLAS calls column-major routines, to which each row-major matrix looks like
// its transpose. So factors trade places, as do sides and triangles.
type openBLAS[T Float] struct {
	gemm, syrk, trsm, gemv, ger, axpy routine
	dot                               func(n int32, x *T, incX int32, y *T, incY int32) T
}

func (o *openBLAS[T]) bind(l *loader.Library, prefix string, serial *sync.Mutex) (err error) {
	for name, f := range map[string]*routine{"gemm_": &o.gemm, "syrk_": &o.syrk, "trsm_": &o.trsm, "gemv_": &o.gemv, "ger_": &o.ger, "axpy_": &o.axpy} {
		f.serial = serial
		if f.Func, err = l.Func(prefix + name); err != nil {
			return err
		}
	}
	// Fortran compilers disagree on how a float32 is returned. It uses no buffer, so it needs no lock.
	return loader.Bind(l, "cblas_"+prefix+"dot", &o.dot)
}

func (o *openBLAS[T]) Gemm(c, a, b Matrix[T], alpha, beta T, transA, transB bool) {
	newCall[T]().flag(transB, "TN").flag(transA, "TN").sizes(c.Cols, c.Rows, Pick(transA, a.Rows, a.Cols)).
		scalar(alpha).matrix(b).matrix(a).scalar(beta).matrix(c).run(o.gemm)
}

func (o *openBLAS[T]) Syrk(c, a Matrix[T], alpha, beta T) {
	newCall[T]().flag(true, "UL").flag(true, "TN").sizes(c.Rows, a.Cols).scalar(alpha).matrix(a).scalar(beta).matrix(c).run(o.syrk)
}

func (o *openBLAS[T]) Trsm(b, a Matrix[T], how Solve) {
	newCall[T]().flag(how.Right, "LR").flag(how.Upper, "LU").flag(how.Transpose, "TN").flag(how.Unit, "UN").
		sizes(b.Cols, b.Rows).scalar(1).matrix(a).matrix(b).run(o.trsm)
}

func (o *openBLAS[T]) Gemv(y []T, a Matrix[T], x []T) {
	clear(y[:a.Rows]) // some versions multiply by a beta of zero, which keeps a NaN
	newCall[T]().flag(true, "TN").sizes(a.Cols, a.Rows).scalar(1).matrix(a).strided(x, 1).scalar(1).strided(y, 1).run(o.gemv)
}

func (o *openBLAS[T]) Ger(a Matrix[T], x, y []T, alpha T) {
	newCall[T]().sizes(a.Cols, a.Rows).scalar(alpha).strided(y, 1).strided(x, 1).matrix(a).run(o.ger)
}

func (o *openBLAS[T]) Axpy(y, x Vector[T], alpha T) {
	newCall[T]().sizes(y.Len).scalar(alpha).strided(x.Elems, x.Stride).strided(y.Elems, y.Stride).run(o.axpy)
}

func (o *openBLAS[T]) Dot(x, y Vector[T]) T {
	return o.dot(int32(x.Len), &x.Elems[0], int32(x.Stride), &y.Elems[0], int32(y.Stride))
}
