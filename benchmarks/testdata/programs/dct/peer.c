#include "../peer.h"

// cosines[x][v] is the weight of sample x in frequency v, so that both passes have v in the lanes.
static float cosines[8][8];

void transform(int h, int w, float spectrum[restrict h][w], uint8_t picture[restrict h][w]) {
#pragma omp parallel for
	for (int i = 0; i < h; i += 8)
		for (int j = 0; j < w; j += 8) {
			float samples[8][8], rows[8][8];
			for (int y = 0; y < 8; y++)
#pragma omp simd
				for (int x = 0; x < 8; x++) samples[y][x] = picture[i + y][j + x] - 128;
			for (int y = 0; y < 8; y++) {
				float sum[8] = {0};
				for (int x = 0; x < 8; x++)
#pragma omp simd
					for (int v = 0; v < 8; v++) sum[v] += cosines[x][v] * samples[y][x];
				memcpy(rows[y], sum, sizeof sum);
			}
			for (int u = 0; u < 8; u++) {
				float sum[8] = {0};
				for (int y = 0; y < 8; y++)
#pragma omp simd
					for (int v = 0; v < 8; v++) sum[v] += cosines[y][u] * rows[y][v];
				memcpy(&spectrum[i + u][j], sum, sizeof sum);
			}
		}
}

int main(int argc, char **argv) {
	int h = unknown(1080), w = unknown(1920), steps = 60;
	uint8_t (*picture)[w] = zeros(h * w);
	float (*spectrum)[w] = zeros(sizeof(float[h][w]));
	for (int x = 0; x < 8; x++)
		for (int v = 0; v < 8; v++) cosines[x][v] = v ? cos((2 * x + 1) * v * M_PI / 16) / 2 : sqrt(0.125);
	for (int i = 0; i < h; i++)
		for (int j = 0; j < w; j++) picture[i][j] = scramble(i * w + j) % 256;
	double start = now();
	for (int s = 0; s < steps; s++) transform(h, w, spectrum, picture);
	return finish(start, argc, argv, spectrum, sizeof(float[h][w]));
}
