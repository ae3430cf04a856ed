package gpupeers

import (
	"cmp"
	"fmt"
	"sync"
	"unsafe"

	"github.com/tandemrt/tandem/devices/cuda"
	"github.com/tandemrt/tandem/internal/loader"
)

var (
	solverAPI       loader.Table
	solverCreate    = solverAPI.Declare(1, "cusolverDnCreate")
	solverDestroy   = solverAPI.Declare(1, "cusolverDnDestroy")
	solverSetStream = solverAPI.Declare(2, "cusolverDnSetStream")
	potrfSize       = solverAPI.Declare(6, "cusolverDnDpotrf_bufferSize")
	potrf           = solverAPI.Declare(8, "cusolverDnDpotrf")
)

// fillUpper is, for cuSOLVER's columns, the lower triangle of a matrix in rows.
const fillUpper = 1

var bindSolver = sync.OnceValue(func() error {
	var names []string
	for _, major := range cuda.ToolkitMajors() {
		names = append(names, fmt.Sprint("libcusolver.so.", major-1))
	}
	library, err := loader.Toolkit("TANDEM_CUSOLVER", names...)
	if err != nil {
		return err
	}
	return solverAPI.Bind(library)
})

// prepareCholesky factors the whole matrix in one call. Workload.Check would see a failure.
func prepareCholesky(s *stream, a buffers, params map[string]float64) func() {
	if s.err = cmp.Or(s.err, bindSolver()); s.err != nil {
		return func() {}
	}
	handle, _ := s.session.Handle("cuSOLVER", func() (handle uintptr, _ error) { // the stream keeps the error
		s.call(solverCreate, uintptr(unsafe.Pointer(&handle)))
		return handle, s.err
	}, func(handle uintptr) error {
		solverDestroy.Call(handle)
		return nil
	})
	var length int32
	n, matrix := uintptr(params["n"]), a["A"].onCard
	s.call(solverSetStream, handle, s.session.Stream)
	s.call(potrfSize, handle, fillUpper, n, matrix, n, uintptr(unsafe.Pointer(&length)))
	work, info := s.allocate(8*max(int(length), 1)), s.allocate(4)
	return func() { s.call(potrf, handle, fillUpper, n, matrix, n, work.onCard, uintptr(length), info.onCard) }
}
