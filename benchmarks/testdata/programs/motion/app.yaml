# Motion estimation: for each 16 x 16 block of a frame, the shift with the smallest sum of absolute differences.
params: {h: 720, w: 1280, reach: 7, steps: 18}
arrays:
  before: {type: uint8, shape: [h, w], init: "(i*w+j)*(i*w+j)%1000003*7919%1000003%250"}
  frame: {type: uint8, shape: [h, w], init: "((i+j/200)*w+j+i/100)*((i+j/200)*w+j+i/100)%1000003*7919%1000003%250 + (i+j)%5"}
  vectors: {type: int32, shape: [h/16, w/16, 2], init: 0}
kernels:
  match: {go: kernels.go}
run:
  - repeat: steps
    do:
      - call: match(vectors, frame, before, reach)
        over: [h/16, w/16]
outputs: [vectors]
