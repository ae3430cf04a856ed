# The density of smoothed particles, from a cell list. The particles are sorted by cell, 1 to 15 in each.
params: {s: 24, cells: s*s*s, n: 8*cells, steps: 2}
arrays:
  density: {type: float32, shape: [n], init: 0}
  first: {type: int32, shape: [cells+1], init: "min(8*i + i*i%1009%8, n)"}
  pos:
    type: float32
    shape: [n, 3]
    init: "(i/8 - (i%8 < i/8*(i/8)%1009%8)) / ((j==0) + (j==1)*s + (j==2)*s*s) % s + (3*i+j)*(3*i+j)%1000003*7919%1000003%1024/1024.0"
kernels:
  smooth: {go: kernels.go}
run:
  - repeat: steps
    do:
      - smooth(density, pos, first, s)
outputs: [density]
