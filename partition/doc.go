// Package partition answers which items of a call go where, so that the devices and the ranks
// are expected to finish together. It works from the speeds of package profile and runs
// nothing: package analyze chooses the shares, and package taskrt runs the pieces.
//
// [Beta], [Decide] and [Solve] are Glinda's formulas for the shares. [Machine.Divide] turns a
// [Layout] into the pieces of a call: a part for each accelerator, chunks for the CPU's workers,
// and halos first. [CutByWeights] and [CutByOwners] do the like for ranks, and a [Rebalancer]
// says when a running loop should be cut anew.
//
// Only the names that the manual shows are kept from one release to the next.
package partition
