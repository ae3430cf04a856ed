# PageRank on a random graph whose incoming links, 1 to 31 for a page, are in compressed rows.
params: {n: 200_000, links: 16*n, steps: 20}
arrays:
  first: {type: int32, shape: [n+1], init: "min(16*i + i*i%1000003*7919%1000003%16, links)"}
  source: {type: int32, shape: [links], init: "(i*i%1000003*7919%1000003+i)%n"}
  degree: {type: int32, shape: [n], init: 0}
  rank: {type: float32, shape: [n], init: 1.0/n}
  share: {type: float32, shape: [n], init: 0}
kernels:
  countLinks: {go: kernels.go}
  divide: {go: kernels.go}
  gather: {go: kernels.go}
run:
  - countLinks(source, degree)
  - repeat: steps
    do:
      - divide(share, rank, degree)
      - gather(rank, share, first, source, 0.85)
outputs: [rank]
