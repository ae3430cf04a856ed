// Package analyze answers which strategy a program should take. It tells the program's [Class],
// simulates it under each [Strategy] that fits, chooses one, and says why in a [Plan]. It also
// plans the rest of a loop that is running, finds the loops that a Go program makes around its
// steps, and compares a choice with all others.
//
// It is given the speeds of package profile and measures nothing. Package partition makes the
// cuts, and package taskrt/sim plays the devices.
//
// Programs reach it through tandem.Runtime.Plan and tandem.Platform. Only the names that the
// manual shows are kept from one release to the next.
package analyze
