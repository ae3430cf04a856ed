// Package kmeans is the bundled app that groups points by Lloyd's algorithm.
package kmeans

import "github.com/tandemrt/tandem/apps/internal/bundle"

//go:generate go tool tandem gen

func init() {
	bundle.All["kmeans"] = bundle.App{Kernels: tandemKernels, Check: check}
}
