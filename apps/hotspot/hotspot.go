// Package hotspot is the bundled app that heats a chip, with a tiled stencil in OpenCL C.
package hotspot

import "github.com/tandemrt/tandem/apps/internal/bundle"

//go:generate go tool tandem gen

func init() {
	bundle.All["hotspot"] = bundle.App{Kernels: tandemKernels, Check: check}
}
