// These are the tests of whole programs whose subject spans many packages, such as kernels in
// OpenCL C and CUDA C, layouts, sparse matrices and split calls.
package endtoend_test

import (
	"testing"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }
