// Package sort is the bundled app that merge-sorts an array with tasks that submit tasks.
package sort

import "github.com/tandemrt/tandem/apps/internal/bundle"

func init() {
	bundle.All["sort"] = bundle.App{Routines: routines, Check: check}
}
