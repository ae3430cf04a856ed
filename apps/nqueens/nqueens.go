// Package nqueens is the bundled app that counts the solutions of the n-queens puzzle.
package nqueens

import "github.com/tandemrt/tandem/apps/internal/bundle"

func init() {
	bundle.All["nqueens"] = bundle.App{Routines: routines, Check: check}
}
