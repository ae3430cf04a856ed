# Conway's game of life on a torus, a byte for each cell.
params: {n: 2000, steps: 100}
arrays:
  board: {type: uint8, shape: [n, n], init: "(i*n+j)*(i*n+j)%1000003*7919%1000003%3==0"}
  next: {type: uint8, shape: [n, n], init: 0}
kernels:
  evolve: {go: kernels.go}
run:
  - repeat: steps
    do:
      - evolve(next, board)
      - swap: [board, next]
outputs: [board]
