// What every peer.c shares. A peer prints its milliseconds, and writes its output to argv[1] if there is one.
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

// Seconds. PEER_CLOCK=cpu counts the process's CPU time, for one core of a busy machine.
static inline double now(void) {
	const char *clock = getenv("PEER_CLOCK");
	struct timespec t;
	clock_gettime(clock && !strcmp(clock, "cpu") ? CLOCK_PROCESS_CPUTIME_ID : CLOCK_MONOTONIC, &t);
	return t.tv_sec + 1e-9 * t.tv_nsec;
}

// The same inputs as the app files' init expressions.
static inline long scramble(long e) { return e * e % 1000003 * 7919 % 1000003; }
static inline double noise(long e) { return scramble(e) / 1000003.0; }

// Zeros whose pages are already mapped, so that no page fault is timed.
static inline void *zeros(size_t bytes) {
	void *p = aligned_alloc(64, (bytes + 63) / 64 * 64);
	if (!p) abort();
	explicit_bzero(p, bytes);
	return p;
}

// A size that a real program would read from its input, and that the compiler must not fold.
static inline int unknown(int size) {
	volatile int hidden = size;
	return hidden;
}

static inline int imin(int a, int b) { return a < b ? a : b; }
static inline int imax(int a, int b) { return a > b ? a : b; }

#define SWAP(a, b) do { __typeof__(a) kept = a; a = b; b = kept; } while (0)

static inline int finish(double start, int argc, char **argv, const void *out, size_t bytes) {
	printf("%.3f\n", (now() - start) * 1e3);
	if (argc < 2) return 0;
	FILE *f = fopen(argv[1], "wb");
	return !f || fwrite(out, 1, bytes, f) != bytes || fclose(f);
}
