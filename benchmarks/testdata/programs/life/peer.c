#include "../peer.h"

static inline uint8_t rule(const uint8_t *a, const uint8_t *b, const uint8_t *c, int l, int j, int r) {
	int neighbours = a[l] + a[j] + a[r] + b[l] + b[r] + c[l] + c[j] + c[r];
	return (neighbours == 3) | ((neighbours == 2) & (b[j] == 1));
}

// The two columns that wrap are done apart, so that the rest vectorises.
void evolve(int n, uint8_t next[restrict n][n], uint8_t board[restrict n][n]) {
#pragma omp parallel for
	for (int i = 0; i < n; i++) {
		const uint8_t *a = board[(i + n - 1) % n], *b = board[i], *c = board[(i + 1) % n];
		uint8_t *out = next[i];
		int last = n - 1;
		out[0] = rule(a, b, c, last, 0, 1);
#pragma omp simd
		for (int j = 1; j < last; j++) out[j] = rule(a, b, c, j - 1, j, j + 1);
		out[last] = rule(a, b, c, last - 1, last, 0);
	}
}

int main(int argc, char **argv) {
	int n = 2000, steps = 100;
	size_t bytes = sizeof(uint8_t[n][n]);
	uint8_t (*board)[n] = zeros(bytes), (*next)[n] = zeros(bytes);
	for (int i = 0; i < n; i++)
		for (int j = 0; j < n; j++) board[i][j] = scramble(i * n + j) % 3 == 0;
	double start = now();
	for (int s = 0; s < steps; s++) {
		evolve(n, next, board);
		SWAP(board, next);
	}
	return finish(start, argc, argv, board, bytes);
}
