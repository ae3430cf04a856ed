// Package fdtd is the bundled app that follows an electromagnetic wave in a metal box.
package fdtd

import "github.com/tandemrt/tandem/apps/internal/bundle"

//go:generate go tool tandem gen

func init() {
	bundle.All["fdtd"] = bundle.App{Kernels: tandemKernels, Check: check}
}
