# White balance and gamma correction of RGB bytes, through a literal table.
params: {h: 2000, w: 3000, frames: 6}
arrays:
  src: {type: uint8, shape: [h, w, 3], init: "(i*i/64+j*j/32+i*j/128+k*85)%256"}
  dst: {type: uint8, shape: [h, w, 3], init: 0}
  gain: {type: int32, shape: [3], init: "300-40*i"}
kernels:
  correct: {go: kernels.go}
run:
  - repeat: frames
    do:
      - correct(dst, src, gain)
outputs: [dst]
