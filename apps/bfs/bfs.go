// Package bfs is the bundled app that searches a graph breadth first, in OpenCL C.
package bfs

import "github.com/tandemrt/tandem/apps/internal/bundle"

//go:generate go tool tandem gen

func init() {
	bundle.All["bfs"] = bundle.App{Kernels: tandemKernels, Check: check}
}
