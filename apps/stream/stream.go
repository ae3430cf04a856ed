// Package stream is the bundled app that runs the four kernels of the STREAM benchmark.
package stream

import "github.com/tandemrt/tandem/apps/internal/bundle"

//go:generate go tool tandem gen

func init() {
	bundle.All["stream"] = bundle.App{Kernels: tandemKernels, Check: check}
}
