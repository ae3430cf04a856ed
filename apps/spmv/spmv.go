// Package spmv is the bundled app that applies a sparse matrix to a vector, over and over.
package spmv

import "github.com/tandemrt/tandem/apps/internal/bundle"

//go:generate go tool tandem gen

func init() {
	bundle.All["spmv"] = bundle.App{Kernels: tandemKernels, Check: check}
}
