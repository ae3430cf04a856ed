// Package blackscholes is the bundled app that prices European options.
package blackscholes

import "github.com/tandemrt/tandem/apps/internal/bundle"

//go:generate go tool tandem gen

func init() {
	bundle.All["blackscholes"] = bundle.App{Kernels: tandemKernels, Check: check}
}
