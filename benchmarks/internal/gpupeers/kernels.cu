// The apps' kernels as a CUDA programmer would first write them: a thread for each
// element, 32-bit indices, and the compiler's default of fused multiply-adds.

#define KERNEL extern "C" __global__ void

constexpr int BLOCK = 256; // threads, as in driver.go

__device__ int column() { return blockIdx.x * blockDim.x + threadIdx.x; }
__device__ int row() { return blockIdx.y * blockDim.y + threadIdx.y; }

KERNEL stream_copy(float *c, const float *a, int n) {
	if (int i = column(); i < n) c[i] = a[i];
}

KERNEL stream_scale(float *b, const float *c, float scalar, int n) {
	if (int i = column(); i < n) b[i] = scalar * c[i];
}

KERNEL stream_add(float *c, const float *a, const float *b, int n) {
	if (int i = column(); i < n) c[i] = a[i] + b[i];
}

KERNEL stream_triad(float *a, const float *b, const float *c, float scalar, int n) {
	if (int i = column(); i < n) a[i] = b[i] + scalar * c[i];
}

KERNEL heat(float *dst, const float *src, int n) {
	int i = row(), j = column(), at = i * n + j;
	if (i > 0 && j > 0 && i < n - 1 && j < n - 1) dst[at] = 0.25f * (src[at - n] + src[at + n] + src[at - 1] + src[at + 1]);
}

__device__ float normal_cdf(float x) {
	float t = 1 / (1 + 0.2316419f * fabsf(x));
	float series = t * (0.319381530f + t * (-0.356563782f + t * (1.781477937f + t * (-1.821255978f + t * 1.330274429f))));
	float tail = 0.3989422804f * expf(-0.5f * x * x) * series;
	return x > 0 ? 1 - tail : tail;
}

KERNEL price(float *call, float *put, const float *spot, const float *strike, const float *years, float rate, float volatility, int n) {
	int i = column();
	if (i >= n) return;
	float s = spot[i], k = strike[i], t = years[i], spread = volatility * sqrtf(t);
	float d1 = (logf(s / k) + (rate + 0.5f * volatility * volatility) * t) / spread;
	float n1 = normal_cdf(d1), n2 = normal_cdf(d1 - spread), discounted = k * expf(-rate * t);
	call[i] = s * n1 - discounted * n2;
	put[i] = discounted * (1 - n2) - s * (1 - n1);
}

// A block takes the other bodies through shared memory, a tile at a time.
KERNEL advance(float *next_x, float *next_y, float *next_z, float *vx, float *vy, float *vz,
	const float *x, const float *y, const float *z, const float *mass, float dt, float softening, int n) {
	__shared__ float4 tile[BLOCK];
	int i = column(), own = min(i, n - 1);
	float xi = x[own], yi = y[own], zi = z[own], ax = 0, ay = 0, az = 0;
	for (int first = 0; first < n; first += BLOCK) {
		if (int j = first + threadIdx.x; j < n) tile[threadIdx.x] = make_float4(x[j], y[j], z[j], mass[j]);
		__syncthreads();
		for (int j = 0, count = min(BLOCK, n - first); j < count; j++) {
			float4 body = tile[j];
			float dx = body.x - xi, dy = body.y - yi, dz = body.z - zi;
			float inverse = rsqrtf(dx * dx + dy * dy + dz * dz + softening * softening);
			float pull = body.w * inverse * inverse * inverse;
			ax += pull * dx, ay += pull * dy, az += pull * dz;
		}
		__syncthreads();
	}
	if (i >= n) return;
	vx[i] += dt * ax, vy[i] += dt * ay, vz[i] += dt * az;
	next_x[i] = xi + dt * vx[i], next_y[i] = yi + dt * vy[i], next_z[i] = zi + dt * vz[i];
}

// All threads of a block call this. It costs the block one atomic addition.
__device__ void add_to(double *sum, double term) {
	__shared__ double of_warps[BLOCK / 32];
	int thread = threadIdx.y * blockDim.x + threadIdx.x;
	for (int distance = 16; distance > 0; distance /= 2) term += __shfl_down_sync(0xffffffff, term, distance);
	if (thread % 32 == 0) of_warps[thread / 32] = term;
	__syncthreads();
	if (thread != 0) return;
	for (int warp = 1; warp < BLOCK / 32; warp++) term += of_warps[warp];
	atomicAdd(sum, term);
}

KERNEL cg_start(double *x, double *r, double *p, const double *b, double *rr, int cells) {
	double value = 0;
	if (int i = column(); i < cells) x[i] = 0, r[i] = p[i] = value = b[i];
	add_to(rr, value * value);
}

KERNEL cg_apply(double *q, const double *p, double *pq, double shift, int n) {
	int i = row(), j = column(), at = i * n + j;
	double term = 0;
	if (i < n && j < n) {
		double v = (4 + shift) * p[at];
		if (i > 0) v -= p[at - n];
		if (i < n - 1) v -= p[at + n];
		if (j > 0) v -= p[at - 1];
		if (j < n - 1) v -= p[at + 1];
		q[at] = v, term = p[at] * v;
	}
	add_to(pq, term);
}

KERNEL cg_descend(double *x, double *r, const double *p, const double *q, double *next_rr, const double *rr, const double *pq, int cells) {
	double alpha = *rr / *pq, residual = 0;
	if (int i = column(); i < cells) x[i] += alpha * p[i], r[i] = residual = r[i] - alpha * q[i];
	add_to(next_rr, residual * residual);
}

KERNEL cg_turn(double *p, const double *r, const double *next_rr, const double *rr, int cells) {
	if (int i = column(); i < cells) p[i] = r[i] + *next_rr / *rr * p[i];
}

KERNEL nothing() {}
