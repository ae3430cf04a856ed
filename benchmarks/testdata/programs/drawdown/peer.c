#include <omp.h>

#include "../peer.h"

// Each thread takes a band of assets, and walks it day by day.
void max_drawdown(int days, int assets, float *restrict worst, float returns[restrict days][assets]) {
#pragma omp parallel
	{
		int thread = omp_get_thread_num(), threads = omp_get_num_threads();
		int from = assets * thread / threads, width = assets * (thread + 1) / threads - from;
		float wealth[width], peak[width], deepest[width];
		for (int j = 0; j < width; j++) wealth[j] = peak[j] = 1, deepest[j] = 0;
		for (int day = 0; day < days; day++) {
			const float *today = returns[day] + from;
#pragma omp simd
			for (int j = 0; j < width; j++) {
				float w = wealth[j] * (1 + today[j]), p = w > peak[j] ? w : peak[j], fall = 1 - w / p;
				wealth[j] = w;
				peak[j] = p;
				deepest[j] = fall > deepest[j] ? fall : deepest[j];
			}
		}
		memcpy(worst + from, deepest, sizeof deepest);
	}
}

int main(int argc, char **argv) {
	int days = unknown(2520), assets = unknown(1000), steps = 200;
	float (*returns)[assets] = zeros(sizeof(float[days][assets])), *worst = zeros(sizeof(float[assets]));
	for (int i = 0; i < days; i++)
		for (int j = 0; j < assets; j++) returns[i][j] = (scramble(i * assets + j) % 401 - 197) / 10000.0;
	double start = now();
	for (int s = 0; s < steps; s++) max_drawdown(days, assets, worst, returns);
	return finish(start, argc, argv, worst, sizeof(float[assets]));
}
