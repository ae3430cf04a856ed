// Package corpus holds kernels that cover the kernel language, and the code
// generated for them. Its tests run each as plain Go, as its generated loop, as
// C and as OpenCL C, and compare the results. They need no Go installation, so
// the test binary can be taken to a machine with a GPU.
package corpus

//go:generate go run ../../../../cmd/tandem gen
