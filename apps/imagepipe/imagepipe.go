// Package imagepipe is the bundled app that sharpens a picture and inks its edges.
package imagepipe

import "github.com/tandemrt/tandem/apps/internal/bundle"

//go:generate go tool tandem gen

func init() {
	bundle.All["imagepipe"] = bundle.App{Kernels: tandemKernels, Check: check}
}
