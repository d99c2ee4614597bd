# The kernel of the passes' tests: the function `item`, whose closure is
# struct { std::span<int> x, y; int k; }, with x at byte 0, y at byte 16 and k at byte 32.
types:
  - kind: record
    bytes: 40
    alignment: 8
    isLambda: true
    fields:
      - {name: x, type: 1, offset: 0, bytes: 16}
      - {name: y, type: 1, offset: 16, bytes: 16}
      - {name: k, type: 4, offset: 32, bytes: 4}
  - kind: record
    name: std::span<int>
    bytes: 16
    alignment: 8
    isContainer: true
    fields:
      - {type: 2, offset: 0, bytes: 8}
      - {type: 3, offset: 8, bytes: 8}
  - {kind: begin, bytes: 8, alignment: 8, element: 4, extent: {kind: count, unit: 4, offset: 8}}
  - {kind: scalar, name: long, bytes: 8, alignment: 8, isFlat: true}
  - {kind: scalar, name: int, bytes: 4, alignment: 4, isFlat: true}
kernels:
  - {location: {file: kernel.cpp, line: 1}, closure: 0, rank: 1, item: item}
