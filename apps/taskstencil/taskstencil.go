// Package taskstencil is the bundled app that runs a stencil as tasks on tiles with halos.
package taskstencil

import "github.com/tandemrt/tandem/apps/internal/bundle"

//go:generate go tool tandem gen

func init() {
	bundle.All["taskstencil"] = bundle.App{Routines: routines, Check: check}
}
