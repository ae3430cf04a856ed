package linalg

import (
	"errors"
	"fmt"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/devices/cuda"
	"github.com/tandemrt/tandem/devices/discover"
	"github.com/tandemrt/tandem/devices/opencl"
	"github.com/tandemrt/tandem/linalg/internal/blas"
	"github.com/tandemrt/tandem/linalg/internal/clblast"
	"github.com/tandemrt/tandem/linalg/internal/cublas"
)

// Libraries loads the libraries that the package uses if they are there, and says
// what it found. Those for CUDA are left out on a machine without a card.
func Libraries() []discover.Library {
	var description, name string
	openBLAS, openBLASErr := blas.OpenBLAS()
	if openBLASErr == nil {
		description = openBLAS.Description
	}
	clBlast, clBlastErr := clblast.Load()
	if clBlastErr == nil {
		name = clBlast.Name
	}
	all := []discover.Library{discover.NewLibrary("OpenBLAS", description, openBLASErr), discover.NewLibrary("CLBlast", name, clBlastErr)}
	if _, err := cuda.List(); err != nil {
		return all
	}
	cuBLAS, cuBLASErr := cublas.Load()
	cuSOLVER, cuSOLVERErr := cublas.LoadSolver()
	return append(all, discover.NewLibrary("cuBLAS", cuBLAS, cuBLASErr), discover.NewLibrary("cuSOLVER", cuSOLVER, cuSOLVERErr))
}

// deviceBLAS is a library on one accelerator.
type deviceBLAS[T Float] interface {
	Takes(elements int) bool
	Gemm(c, a, b devices.Arg, alpha, beta T, transA, transB bool) error
	Syrk(c, a devices.Arg, alpha, beta T) error
	Trsm(b, a devices.Arg, how blas.Solve) error
	Axpy(y, x devices.Arg, alpha T) error
	Dot(result, x, y devices.Arg) error
}

// The ways in which an accelerator computes.
const (
	byCLBlast = "clblast"
	byCuBLAS  = "cublas"
	byKernels = "kernels"
)

var errNoBLAS = errors.New("as there is no BLAS for it")

// blasFor returns a device's library, or else the end of a sentence on why it has none.
func blasFor[T Float](device devices.Device) (way string, library deviceBLAS[T], whyNot error) {
	switch d := device.(type) {
	case *opencl.Device:
		l, err := clblast.Load()
		if err != nil {
			return byKernels, nil, fmt.Errorf("which are not tuned as CLBlast is: %w", err)
		}
		return byCLBlast, clblast.Of[T](l, d), nil
	case *cuda.Device:
		if _, err := cublas.Load(); err != nil {
			return byKernels, nil, fmt.Errorf("which are not tuned as cuBLAS is: %w", err)
		}
		return byCuBLAS, cublas.Of[T](d), nil
	}
	return byKernels, nil, errNoBLAS
}
