#include "../peer.h"

enum { BLOCK = 16 };

typedef struct {
	int32_t dy, dx;
} shift;

static inline int difference(const uint8_t *a, const uint8_t *b, int stride) {
	int sum = 0;
	for (int y = 0; y < BLOCK; y++, a += stride, b += stride)
		for (int x = 0; x < BLOCK; x++) sum += abs(a[x] - b[x]);
	return sum;
}

void match(int h, int w, shift vectors[restrict][w / BLOCK], const uint8_t *frame, const uint8_t *before, int reach) {
#pragma omp parallel for
	for (int i = 0; i < h / BLOCK; i++)
		for (int j = 0; j < w / BLOCK; j++) {
			int top = i * BLOCK, left = j * BLOCK, lowest = INT32_MAX;
			shift best = {0, 0};
			for (int y = imax(top - reach, 0); y <= imin(top + reach, h - BLOCK); y++)
				for (int x = imax(left - reach, 0); x <= imin(left + reach, w - BLOCK); x++) {
					int cost = difference(frame + top * w + left, before + y * w + x, w);
					if (cost < lowest) best = (shift){y - top, x - left}, lowest = cost;
				}
			vectors[i][j] = best;
		}
}

int main(int argc, char **argv) {
	int h = unknown(720), w = unknown(1280), reach = unknown(7), steps = 18;
	size_t bytes = sizeof(shift[h / BLOCK][w / BLOCK]);
	uint8_t *before = zeros(h * w), *frame = zeros(h * w);
	shift (*vectors)[w / BLOCK] = zeros(bytes);
	for (int i = 0; i < h; i++)
		for (int j = 0; j < w; j++) {
			before[i * w + j] = scramble(i * w + j) % 250;
			frame[i * w + j] = scramble((i + j / 200) * w + j + i / 100) % 250 + (i + j) % 5;
		}
	double start = now();
	for (int s = 0; s < steps; s++) match(h, w, vectors, frame, before, reach);
	return finish(start, argc, argv, vectors, bytes);
}
