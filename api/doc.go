// Package api has no code. Its tests check that a release installs, and that files
// stored by earlier releases still open: see docs/compatibility.md.
package api
