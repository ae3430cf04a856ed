// Package profile answers how fast a kernel, a task or a copy is on each device. It times them,
// keeps the models on disk, and corrects those by real runs. It leaves the use of a speed to
// packages partition and analyze.
//
// A [Sampler] fits a [Speed] to timed launches, a [Store] keeps the results, and a [Profiler]
// applies both to the devices of this machine. Package platform gives the same answers for a
// machine that is only described.
//
// Programs reach it through tandem.Runtime.Profile and tandem.Models. Only the names that the
// manual shows are kept from one release to the next.
package profile
