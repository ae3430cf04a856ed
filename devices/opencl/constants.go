package opencl

// A test holds each constant against the one that its comment names.
const (
	clPlatformVersion = 0x0901 // CL_PLATFORM_VERSION
	clPlatformName    = 0x0902 // CL_PLATFORM_NAME

	clDeviceTypeCPU = 1 << 1     // CL_DEVICE_TYPE_CPU
	clDeviceTypeGPU = 1 << 2     // CL_DEVICE_TYPE_GPU
	clDeviceTypeAll = 0xFFFFFFFF // CL_DEVICE_TYPE_ALL

	clDeviceType                  = 0x1000 // CL_DEVICE_TYPE
	clDeviceMaxComputeUnits       = 0x1002 // CL_DEVICE_MAX_COMPUTE_UNITS
	clDeviceMaxWorkGroupSize      = 0x1004 // CL_DEVICE_MAX_WORK_GROUP_SIZE
	clDeviceMaxWorkItemSizes      = 0x1005 // CL_DEVICE_MAX_WORK_ITEM_SIZES
	clDeviceMaxMemAllocSize       = 0x1010 // CL_DEVICE_MAX_MEM_ALLOC_SIZE
	clDeviceSingleFPConfig        = 0x101B // CL_DEVICE_SINGLE_FP_CONFIG
	clDeviceGlobalMemSize         = 0x101F // CL_DEVICE_GLOBAL_MEM_SIZE
	clDeviceLocalMemSize          = 0x1023 // CL_DEVICE_LOCAL_MEM_SIZE
	clDeviceAvailable             = 0x1027 // CL_DEVICE_AVAILABLE
	clDeviceCompilerAvailable     = 0x1028 // CL_DEVICE_COMPILER_AVAILABLE
	clDeviceName                  = 0x102B // CL_DEVICE_NAME
	clDeviceVendor                = 0x102C // CL_DEVICE_VENDOR
	clDriverVersion               = 0x102D // CL_DRIVER_VERSION
	clDeviceMaxConstantBufferSize = 0x1020 // CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE
	clDeviceExtensions            = 0x1030 // CL_DEVICE_EXTENSIONS
	clDeviceVersion               = 0x102F // CL_DEVICE_VERSION
	clDeviceDoubleFPConfig        = 0x1032 // CL_DEVICE_DOUBLE_FP_CONFIG
	clDeviceHostUnifiedMemory     = 0x1035 // CL_DEVICE_HOST_UNIFIED_MEMORY
	clDeviceUUIDKHR               = 0x106A // CL_DEVICE_UUID_KHR
	clDevicePCIBusInfoKHR         = 0x410F // CL_DEVICE_PCI_BUS_INFO_KHR

	clFPDenorm                     = 1 << 0 // CL_FP_DENORM
	clFPCorrectlyRoundedDivideSqrt = 1 << 7 // CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT

	clDevicePartitionByCounts        = 0x1087 // CL_DEVICE_PARTITION_BY_COUNTS
	clDevicePartitionByCountsListEnd = 0x0    // CL_DEVICE_PARTITION_BY_COUNTS_LIST_END
	clContextPlatform                = 0x1084 // CL_CONTEXT_PLATFORM
	clQueueProfilingEnable           = 1 << 1 // CL_QUEUE_PROFILING_ENABLE

	clMemReadWrite                     = 1 << 0 // CL_MEM_READ_WRITE
	clMemUseHostPtr                    = 1 << 3 // CL_MEM_USE_HOST_PTR
	clMemAllocHostPtr                  = 1 << 4 // CL_MEM_ALLOC_HOST_PTR
	clMapRead                          = 1 << 0 // CL_MAP_READ
	clMapWrite                         = 1 << 1 // CL_MAP_WRITE
	clMigrateMemObjectContentUndefined = 1 << 1 // CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED

	clProgramBinarySizes  = 0x1165 // CL_PROGRAM_BINARY_SIZES
	clProgramBinaries     = 0x1166 // CL_PROGRAM_BINARIES
	clProgramBuildLog     = 0x1183 // CL_PROGRAM_BUILD_LOG
	clKernelNumArgs       = 0x1191 // CL_KERNEL_NUM_ARGS
	clKernelWorkGroupSize = 0x11B0 // CL_KERNEL_WORK_GROUP_SIZE
	clKernelLocalMemSize  = 0x11B2 // CL_KERNEL_LOCAL_MEM_SIZE

	clEventCommandExecutionStatus = 0x11D3 // CL_EVENT_COMMAND_EXECUTION_STATUS
	clProfilingCommandStart       = 0x1282 // CL_PROFILING_COMMAND_START
	clProfilingCommandEnd         = 0x1283 // CL_PROFILING_COMMAND_END

	clDeviceNotFound             status = -1    // CL_DEVICE_NOT_FOUND
	clMemObjectAllocationFailure status = -4    // CL_MEM_OBJECT_ALLOCATION_FAILURE
	clOutOfResources             status = -5    // CL_OUT_OF_RESOURCES
	clOutOfHostMemory            status = -6    // CL_OUT_OF_HOST_MEMORY
	clInvalidBufferSize          status = -61   // CL_INVALID_BUFFER_SIZE
	clPlatformNotFoundKHR        status = -1001 // CL_PLATFORM_NOT_FOUND_KHR
)

var statusNames = map[status]string{
	-1:    "CL_DEVICE_NOT_FOUND",
	-2:    "CL_DEVICE_NOT_AVAILABLE",
	-3:    "CL_COMPILER_NOT_AVAILABLE",
	-4:    "CL_MEM_OBJECT_ALLOCATION_FAILURE",
	-5:    "CL_OUT_OF_RESOURCES",
	-6:    "CL_OUT_OF_HOST_MEMORY",
	-7:    "CL_PROFILING_INFO_NOT_AVAILABLE",
	-8:    "CL_MEM_COPY_OVERLAP",
	-11:   "CL_BUILD_PROGRAM_FAILURE",
	-12:   "CL_MAP_FAILURE",
	-14:   "CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST",
	-18:   "CL_DEVICE_PARTITION_FAILED",
	-30:   "CL_INVALID_VALUE",
	-31:   "CL_INVALID_DEVICE_TYPE",
	-32:   "CL_INVALID_PLATFORM",
	-33:   "CL_INVALID_DEVICE",
	-34:   "CL_INVALID_CONTEXT",
	-35:   "CL_INVALID_QUEUE_PROPERTIES",
	-36:   "CL_INVALID_COMMAND_QUEUE",
	-37:   "CL_INVALID_HOST_PTR",
	-38:   "CL_INVALID_MEM_OBJECT",
	-42:   "CL_INVALID_BINARY",
	-43:   "CL_INVALID_BUILD_OPTIONS",
	-44:   "CL_INVALID_PROGRAM",
	-45:   "CL_INVALID_PROGRAM_EXECUTABLE",
	-46:   "CL_INVALID_KERNEL_NAME",
	-47:   "CL_INVALID_KERNEL_DEFINITION",
	-48:   "CL_INVALID_KERNEL",
	-49:   "CL_INVALID_ARG_INDEX",
	-50:   "CL_INVALID_ARG_VALUE",
	-51:   "CL_INVALID_ARG_SIZE",
	-52:   "CL_INVALID_KERNEL_ARGS",
	-53:   "CL_INVALID_WORK_DIMENSION",
	-54:   "CL_INVALID_WORK_GROUP_SIZE",
	-55:   "CL_INVALID_WORK_ITEM_SIZE",
	-56:   "CL_INVALID_GLOBAL_OFFSET",
	-57:   "CL_INVALID_EVENT_WAIT_LIST",
	-58:   "CL_INVALID_EVENT",
	-59:   "CL_INVALID_OPERATION",
	-61:   "CL_INVALID_BUFFER_SIZE",
	-63:   "CL_INVALID_GLOBAL_WORK_SIZE",
	-64:   "CL_INVALID_PROPERTY",
	-68:   "CL_INVALID_DEVICE_PARTITION_COUNT",
	-1001: "CL_PLATFORM_NOT_FOUND_KHR",
}
