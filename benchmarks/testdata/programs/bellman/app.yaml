# Bellman and Ford's shortest paths from one vertex of a random graph, with 1 to 19 edges into each vertex.
params: {n: 100_000, m: 10*n, steps: 45}
arrays:
  first: {type: int32, shape: [n+1], init: "min(10*i + i*i%1000003*7919%1000003%10, m)"}
  edges: {type: int32, shape: [m, 2], init: "(j==0)*((i*i%1000003*7919%1000003+i)%n) + (j==1)*(1+i*37%100)"}
  dist: {type: int32, shape: [n], init: "(i>0)*2147483647"}
  next: {type: int32, shape: [n], init: 0}
kernels:
  relax: {go: kernels.go}
run:
  - repeat: steps
    do:
      - relax(next, dist, first, edges)
      - swap: [dist, next]
outputs: [dist]
