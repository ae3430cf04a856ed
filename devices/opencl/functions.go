package opencl

// function is one of the OpenCL 1.2 calls that the driver makes.
type function int

const (
	clGetPlatformInfo function = iota
	clGetDeviceIDs
	clGetDeviceInfo
	clCreateSubDevices
	clCreateContext
	clReleaseContext
	clCreateCommandQueue
	clReleaseCommandQueue
	clFlush
	clFinish
	clCreateBuffer
	clReleaseMemObject
	clCreateProgramWithSource
	clCreateProgramWithBinary
	clBuildProgram
	clGetProgramInfo
	clGetProgramBuildInfo
	clReleaseProgram
	clCreateKernel
	clGetKernelInfo
	clGetKernelWorkGroupInfo
	clSetKernelArg
	clReleaseKernel
	clWaitForEvents
	clGetEventInfo
	clGetEventProfilingInfo
	clReleaseEvent
	clEnqueueReadBuffer
	clEnqueueWriteBuffer
	clEnqueueCopyBuffer
	clEnqueueReadBufferRect
	clEnqueueWriteBufferRect
	clEnqueueCopyBufferRect
	clEnqueueMapBuffer
	clEnqueueUnmapMemObject
	clEnqueueMigrateMemObjects
	clEnqueueNDRangeKernel
	functionCount
)

// functions holds each call's name, its place in the dispatch table of cl_icd.h,
// and how many parameters it has. All are integers or pointers.
var functions = [functionCount]struct {
	name         string
	slot, params int
}{
	clGetPlatformInfo:          {"clGetPlatformInfo", 1, 5},
	clGetDeviceIDs:             {"clGetDeviceIDs", 2, 5},
	clGetDeviceInfo:            {"clGetDeviceInfo", 3, 5},
	clCreateSubDevices:         {"clCreateSubDevices", 93, 5},
	clCreateContext:            {"clCreateContext", 4, 6},
	clReleaseContext:           {"clReleaseContext", 7, 1},
	clCreateCommandQueue:       {"clCreateCommandQueue", 9, 4},
	clReleaseCommandQueue:      {"clReleaseCommandQueue", 11, 1},
	clFlush:                    {"clFlush", 46, 1},
	clFinish:                   {"clFinish", 47, 1},
	clCreateBuffer:             {"clCreateBuffer", 14, 5},
	clReleaseMemObject:         {"clReleaseMemObject", 18, 1},
	clCreateProgramWithSource:  {"clCreateProgramWithSource", 26, 5},
	clCreateProgramWithBinary:  {"clCreateProgramWithBinary", 27, 7},
	clBuildProgram:             {"clBuildProgram", 30, 6},
	clGetProgramInfo:           {"clGetProgramInfo", 32, 5},
	clGetProgramBuildInfo:      {"clGetProgramBuildInfo", 33, 6},
	clReleaseProgram:           {"clReleaseProgram", 29, 1},
	clCreateKernel:             {"clCreateKernel", 34, 3},
	clGetKernelInfo:            {"clGetKernelInfo", 39, 5},
	clGetKernelWorkGroupInfo:   {"clGetKernelWorkGroupInfo", 40, 6},
	clSetKernelArg:             {"clSetKernelArg", 38, 4},
	clReleaseKernel:            {"clReleaseKernel", 37, 1},
	clWaitForEvents:            {"clWaitForEvents", 41, 2},
	clGetEventInfo:             {"clGetEventInfo", 42, 5},
	clGetEventProfilingInfo:    {"clGetEventProfilingInfo", 45, 5},
	clReleaseEvent:             {"clReleaseEvent", 44, 1},
	clEnqueueReadBuffer:        {"clEnqueueReadBuffer", 48, 9},
	clEnqueueWriteBuffer:       {"clEnqueueWriteBuffer", 49, 9},
	clEnqueueCopyBuffer:        {"clEnqueueCopyBuffer", 50, 9},
	clEnqueueReadBufferRect:    {"clEnqueueReadBufferRect", 86, 14},
	clEnqueueWriteBufferRect:   {"clEnqueueWriteBufferRect", 87, 14},
	clEnqueueCopyBufferRect:    {"clEnqueueCopyBufferRect", 88, 13},
	clEnqueueMapBuffer:         {"clEnqueueMapBuffer", 56, 10},
	clEnqueueUnmapMemObject:    {"clEnqueueUnmapMemObject", 58, 6},
	clEnqueueMigrateMemObjects: {"clEnqueueMigrateMemObjects", 104, 7},
	clEnqueueNDRangeKernel:     {"clEnqueueNDRangeKernel", 59, 9},
}
