// Package kernelsource passes the source of package kernel to the translator, which
// cannot embed a file of another folder. It also tells checkpoints which kernels a program has.
package kernelsource

// Random is the text of kernel/random.go, once that package is linked in.
var Random string
