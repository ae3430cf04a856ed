#include "../peer.h"

typedef struct { float x, y, z; } vec3;

void smooth(int n, float *restrict density, const vec3 *pos, const int32_t *first, int side) {
#pragma omp parallel for
	for (int i = 0; i < n; i++) {
		vec3 p = pos[i];
		int cx = p.x, cy = p.y, cz = p.z;
		float sum = 0;
		for (int z = imax(cz - 1, 0); z <= imin(cz + 1, side - 1); z++)
			for (int y = imax(cy - 1, 0); y <= imin(cy + 1, side - 1); y++)
				for (int x = imax(cx - 1, 0); x <= imin(cx + 1, side - 1); x++) {
					int cell = (z * side + y) * side + x;
					for (int j = first[cell]; j < first[cell + 1]; j++) {
						float dx = p.x - pos[j].x, dy = p.y - pos[j].y, dz = p.z - pos[j].z, r2 = dx * dx + dy * dy + dz * dz;
						if (r2 < 1) sum += (1 - r2) * (1 - r2) * (1 - r2);
					}
				}
		density[i] = (float)(315 / (64 * M_PI)) * sum;
	}
}

int main(int argc, char **argv) {
	int s = 24, cells = s * s * s, n = 8 * cells, steps = 2;
	float *density = zeros(sizeof(float[n]));
	int32_t *first = zeros(sizeof(int32_t[cells + 1]));
	vec3 *pos = zeros(sizeof(vec3[n]));
	for (int c = 0; c <= cells; c++) first[c] = imin(8 * c + c * c % 1009 % 8, n);
	for (int c = 0; c < cells; c++)
		for (int i = first[c]; i < first[c + 1]; i++)
			pos[i] = (vec3){c % s + scramble(3 * i) % 1024 / 1024.0, c / s % s + scramble(3 * i + 1) % 1024 / 1024.0, c / s / s + scramble(3 * i + 2) % 1024 / 1024.0};
	double start = now();
	for (int t = 0; t < steps; t++) smooth(n, density, pos, first, s);
	return finish(start, argc, argv, density, sizeof(float[n]));
}
