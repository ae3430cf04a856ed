// Allocations and copies.
#include "card.h"

#include <cstring>

namespace {

struct Allocation {
	CUcontext context;
	std::vector<char> content;
};

// No process maps memory here, and it is far from the windows of run.cc.
const u64 first_address = 1ull << 56, gap = 1 << 20;
u64 next_address = first_address;
std::map<u64, Allocation> allocations;

u64 free_bytes() { return setting("STANDIN_MEMORY", 256 << 20) - setting("STANDIN_TAKEN", 0) - current()->used_bytes; }

// Side is one side of a copy: on the card of a context, or else on the host.
struct Side {
	CUcontext context;
	u64 address, pitch, height;

	char *row(u64 plane, u64 row, u64 bytes) const {
		u64 at = address + (plane * height + row) * pitch;
		if (context) return on_card(context, at, bytes);
		require(at && !is_on_a_card((void *)at), CUDA_ERROR_INVALID_VALUE, "a host pointer is null, or on a card");
		return (char *)at;
	}
};

// copy checks the ends at once, and again when the time comes.
void copy(Side dst, Side src, u64 width, u64 rows, u64 planes, CUstream stream) {
	for (const Side &s : {dst, src}) {
		s.row(0, 0, width), s.row(planes - 1, rows - 1, width);
		if (s.context) on_card(s.context, s.address, ((planes - 1) * s.height + rows - 1) * s.pitch + width);
	}
	const char *peers = getenv("STANDIN_PEERS");
	bool lost = dst.context && src.context && dst.context != src.context && peers && !strcmp(peers, "lossy");
	own(stream, "stream")->queue.push_back([=] {
		for (u64 p = 0; p < planes && !lost; p++)
			for (u64 r = 0; r < rows; r++) memmove(dst.row(p, r, width), src.row(p, r, width), width);
	});
}

template <class Box> void copy_box(const Box &b, CUcontext to, CUcontext from, CUstream stream) {
	require(b.WidthInBytes && b.Height && b.Depth && !b.srcLOD && !b.dstLOD, CUDA_ERROR_INVALID_VALUE, "the box is empty, or has a level of detail");
	auto side = [&](CUcontext context, CUmemorytype type, const void *host, CUdeviceptr device, u64 x, u64 y, u64 z, u64 pitch, u64 height) {
		require(type == CU_MEMORYTYPE_HOST || (type == CU_MEMORYTYPE_DEVICE && context), CUDA_ERROR_INVALID_VALUE, "the type of memory is wrong");
		require(pitch >= x + b.WidthInBytes && pitch <= setting("STANDIN_MAX_PITCH", INT32_MAX), CUDA_ERROR_INVALID_VALUE, "a pitch is wrong");
		require(height >= y + b.Height || (!height && b.Depth == 1), CUDA_ERROR_INVALID_VALUE, "a height is wrong");
		bool on_host = type == CU_MEMORYTYPE_HOST;
		if (!on_host && setting("STANDIN_WHOLE_PITCHES", 0)) try {
			on_card(context, device, b.Depth * height * pitch);
		} catch (const Failure &) {
			throw Failure{CUDA_ERROR_INVALID_VALUE, ""};
		}
		return Side{on_host ? nullptr : context, (on_host ? (u64)host : device) + (z * height + y) * pitch + x, pitch, height};
	};
	copy(side(to, b.dstMemoryType, b.dstHost, b.dstDevice, b.dstXInBytes, b.dstY, b.dstZ, b.dstPitch, b.dstHeight),
		side(from, b.srcMemoryType, b.srcHost, b.srcDevice, b.srcXInBytes, b.srcY, b.srcZ, b.srcPitch, b.srcHeight), b.WidthInBytes, b.Height, b.Depth, stream);
}

} // namespace

u64 allocate(u64 bytes) {
	require(bytes > 0, CUDA_ERROR_INVALID_VALUE, "the size is 0");
	require(bytes <= free_bytes(), CUDA_ERROR_OUT_OF_MEMORY, "");
	u64 address = next_address;
	next_address += (bytes / gap + 2) * gap;
	allocations[address] = {current(), std::vector<char>(bytes, 0x7B)};
	current()->used_bytes += bytes;
	return adopt((char *)address, "buffer"), address;
}

void release(u64 address) {
	current()->objects.erase(own((char *)address, "buffer"));
	current()->used_bytes -= allocations[address].content.size();
	allocations.erase(address);
}

char *on_card(CUcontext context, u64 address, u64 bytes, CUresult otherwise) {
	auto after = allocations.upper_bound(address);
	if (after != allocations.begin()) {
		auto &[start, a] = *--after;
		if (a.context == context && address - start < a.content.size() && bytes <= a.content.size() - (address - start)) return &a.content[address - start];
	}
	throw Failure{otherwise, "an address is not within a live allocation of the card"};
}

bool is_on_a_card(const void *pointer) { return (u64)pointer >= first_address; }

CUresult cuMemGetInfo(size_t *free, size_t *total) {
	return answer(__func__, [&] { *free = free_bytes(), *total = setting("STANDIN_MEMORY", 256 << 20); });
}

CUresult cuMemAlloc(CUdeviceptr *address, size_t bytes) {
	return answer(__func__, [&] { *address = allocate(bytes); });
}

CUresult cuMemFree(CUdeviceptr address) {
	return answer(__func__, [&] { release(address); }, true);
}

CUresult cuMemHostAlloc(void **address, size_t bytes, unsigned flags) {
	return answer(__func__, [&] {
		require(current() && flags <= 7, CUDA_ERROR_INVALID_VALUE, "there are no such flags");
		*address = adopt(memset(malloc(bytes), 0x7B, bytes), "pinned buffer");
	});
}

CUresult cuMemFreeHost(void *address) {
	return answer(__func__, [&] { current()->objects.erase(own(address, "pinned buffer")), free(address); }, true);
}

CUresult cuMemsetD8Async(CUdeviceptr address, unsigned char value, size_t bytes, CUstream stream) {
	return answer(__func__, [&] {
		on_card(current(), address, bytes);
		own(stream, "stream")->queue.push_back([=] { memset(on_card(stream->context, address, bytes), value, bytes); });
	});
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr dst, const void *src, size_t bytes, CUstream stream) {
	return answer(__func__, [&] { copy({current(), dst}, {nullptr, (u64)src}, bytes, 1, 1, stream); });
}

CUresult cuMemcpyDtoHAsync(void *dst, CUdeviceptr src, size_t bytes, CUstream stream) {
	return answer(__func__, [&] { copy({nullptr, (u64)dst}, {current(), src}, bytes, 1, 1, stream); });
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr dst, CUdeviceptr src, size_t bytes, CUstream stream) {
	return answer(__func__, [&] { copy({current(), dst}, {current(), src}, bytes, 1, 1, stream); });
}

CUresult cuMemcpyPeerAsync(CUdeviceptr dst, CUcontext to, CUdeviceptr src, CUcontext from, size_t bytes, CUstream stream) {
	return answer(__func__, [&] {
		require(to && from, CUDA_ERROR_INVALID_CONTEXT, "a context is null");
		copy({to, dst}, {from, src}, bytes, 1, 1, stream);
	});
}

CUresult cuMemcpy3DAsync(const CUDA_MEMCPY3D *box, CUstream stream) {
	return answer(__func__, [&] {
		require(!box->reserved0 && !box->reserved1, CUDA_ERROR_INVALID_VALUE, "a reserved field is set");
		copy_box(*box, current(), current(), stream);
	});
}

CUresult cuMemcpy3DPeerAsync(const CUDA_MEMCPY3D_PEER *box, CUstream stream) {
	return answer(__func__, [&] { copy_box(*box, box->dstContext, box->srcContext, stream); });
}
