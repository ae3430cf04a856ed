#include "../peer.h"

void encode(int groups, int size, float *restrict scales, int8_t codes[restrict groups][size], float weights[restrict groups][size]) {
#pragma omp parallel for
	for (int g = 0; g < groups; g++) {
		const float *in = weights[g];
		int8_t *out = codes[g];
		int n = size;
		float largest = 0;
#pragma omp simd reduction(max : largest)
		for (int k = 0; k < n; k++) largest = fabsf(in[k]) > largest ? fabsf(in[k]) : largest;
		float scale = scales[g] = largest > 0 ? largest / 127 : 1;
#pragma omp simd
		for (int k = 0; k < n; k++) out[k] = (int)rintf(in[k] / scale);
	}
}

int main(int argc, char **argv) {
	int groups = unknown(60000), size = unknown(32), steps = 120;
	float (*weights)[size] = zeros(sizeof(float[groups][size])), *scales = zeros(sizeof(float[groups]));
	int8_t (*codes)[size] = zeros(groups * size);
	for (int g = 0; g < groups; g++)
		for (int k = 0; k < size; k++) weights[g][k] = (scramble(g * size + k) - 500000) * (g % 11) / 4194304.0;
	double start = now();
	for (int s = 0; s < steps; s++) encode(groups, size, scales, codes, weights);
	return finish(start, argc, argv, codes, groups * size);
}
