// Package saxpy is the bundled app that adds a multiple of one vector to another.
package saxpy

import "github.com/tandemrt/tandem/apps/internal/bundle"

//go:generate go tool tandem gen

func init() {
	bundle.All["saxpy"] = bundle.App{Kernels: tandemKernels, Check: check}
}
