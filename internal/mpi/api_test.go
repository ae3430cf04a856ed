package mpi

import (
	"fmt"
	"testing"
	"unsafe"

	"github.com/tandemrt/tandem/internal/testenv"
)

func familyOf(l testenv.Launcher) *family {
	return map[string]*family{"mpich": mpich, "openmpi": openMPI}[l.Name]
}

func TestBindingAgreesWithTheHeaders(t *testing.T) {
	t.Parallel()
	testenv.EachLauncher(t, func(t *testing.T, l testenv.Launcher) {
		f := familyOf(l)
		var claims testenv.Claims
		claims.Functions(&table)
		claims.That("MPI_SUCCESS == 0 && MPI_UNDEFINED < 0")
		claims.That("MPI_THREAD_SERIALIZED == %d && MPI_ANY_TAG == %d && MPI_ANY_SOURCE == %d", threadSerialized, anyTag, f.anySource)
		claims.That("MPI_MAX_LIBRARY_VERSION_STRING <= %[1]d && MPI_MAX_ERROR_STRING <= %[1]d", maxTextBytes)
		claims.That("sizeof(MPI_Request) == %d", f.handleBytes)
		claims.That("sizeof(MPI_Status) <= %d && alignof(MPI_Status) <= %d", unsafe.Sizeof(status{}), unsafe.Alignof(status{}))
		claims.That("offsetof(MPI_Status, MPI_SOURCE) == 4 * %[1]d && offsetof(MPI_Status, MPI_TAG) == 4 * %[1]d + 4", f.sourceAt)
		// Addresses are no constant expressions.
		same := fmt.Sprintf("(size_t)MPI_STATUSES_IGNORE == %d", f.noStatuses)
		for name, h := range map[string]handle{"MPI_COMM_WORLD": f.world, "MPI_BYTE": f.byteType, "MPI_ERRORS_RETURN": f.errorsReturn} {
			if h.symbol != "" {
				same += fmt.Sprintf(" && (void *)%s == &%s", name, h.symbol)
			} else {
				same += fmt.Sprintf(" && %s == %d", name, h.value)
			}
		}
		claims.CheckMPI(t, l, "return !("+same+");")
	})
}
