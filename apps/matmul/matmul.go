// Package matmul is the bundled app that multiplies two dense matrices.
package matmul

import "github.com/tandemrt/tandem/apps/internal/bundle"

//go:generate go tool tandem gen

func init() {
	bundle.All["matmul"] = bundle.App{Kernels: tandemKernels, Check: check}
}
