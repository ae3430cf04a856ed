#include "../peer.h"

void correlate(int frames, int lags, float r[restrict frames][lags], const float *sound, int size, int hop) {
#pragma omp parallel for
	for (int f = 0; f < frames; f++) {
		const float *frame = sound + f * hop;
		for (int lag = 0; lag < lags; lag++) {
			float sum = 0;
#pragma omp simd reduction(+ : sum)
			for (int t = 0; t < size - lag; t++) sum += frame[t + lag] * frame[t];
			r[f][lag] = sum / (size - lag);
		}
	}
}

int main(int argc, char **argv) {
	int frames = unknown(500), size = unknown(1200), hop = unknown(480), lags = unknown(400), steps = 6, n = frames * hop + size;
	float *sound = zeros(sizeof(float[n])), (*r)[lags] = zeros(sizeof(float[frames][lags]));
	for (int i = 0; i < n; i++) sound[i] = i % 109 / 109.0 + noise(i) - 1;
	double start = now();
	for (int s = 0; s < steps; s++) correlate(frames, lags, r, sound, size, hop);
	return finish(start, argc, argv, r, sizeof(float[frames][lags]));
}
