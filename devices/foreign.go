package devices

// Foreign is a kernel that a user wrote in a device's own language. Index d of its range is
// get_global_id(d), or CUDA's x, y or z. Unless it is Verbatim, it has been rewritten to run
// a part of a call, and takes leading arguments that locate the part, three of each:
//
//   - in OpenCL, as ulong: the part's first item and its first group, the call's size
//     and its number of groups, and the part's size. Each __global or __constant pointer
//     follows a long: the distance in bytes from its buffer's start to element 0.
//   - in CUDA, as unsigned: the part's first block, and the call's number of blocks.
type Foreign struct {
	Dialect Dialect // OpenCL or CUDA
	PTX     bool
	Entry   string
	Options []string
	// Text returns the source; in CUDA, that for a compute capability such as 90.
	Text func(capability int) (string, error)
	// Verbatim is set if the source is as the user wrote it. It takes only its own parameters,
	// each array starts at its buffer's start, and every launch is a whole call.
	Verbatim bool
	// Group is the shape of a work-group, padded with ones. If it is zero, the driver chooses.
	// It may then round the range up, unless the kernel is Verbatim.
	Group [3]int
	// Idles is set if a launch does nothing when all its leading arguments are zero.
	Idles bool
	// OneGrid is set if the kernel would notice that a huge part is several launches.
	OneGrid bool
	// Params has one for each of Program.Params.
	Params []ForeignParam
	// Others are the same kernel in other languages. Drivers ignore them.
	Others []*Program
}

// ForeignParam adds to a Param.
type ForeignParam struct {
	// Align is what the address of an array's element 0 must be a multiple of.
	Align    int
	Constant bool // it points to __constant memory
	// ValueBytes is the size of a number, a vector or a struct.
	ValueBytes int
	// LocalBytes is set for a __local pointer, and for CUDA's dynamic shared memory.
	LocalBytes int
}

// ForeignLaunch adds to the Launch of a Foreign program, whose Range is whole groups.
type ForeignLaunch struct {
	// Whole is the shape of the call's range.
	Whole [3]int
	// Args has one for each of Launch.Args.
	Args []ForeignArg
	// As returns the launch for one of Foreign.Others.
	As func(other int) *Launch
}

// ForeignArg adds to an Arg.
type ForeignArg struct {
	Value     []byte // of a number, a vector or a struct
	ElemBytes int    // of an array
	// Regions returns the elements of an array whose old values the launch needs, and
	// those that it may write.
	Regions func() (needed, written []Box)
}
