# The closure is struct { int **rows; Options *options; }, where Options is struct { int width; }.
types:
  - kind: record
    bytes: 16
    alignment: 8
    isLambda: true
    fields:
      - {name: rows, type: 1, offset: 0, bytes: 8}
      - {name: options, type: 4, offset: 8, bytes: 8}
  - {kind: begin, bytes: 8, alignment: 8, element: 2, extent: {kind: allocation, unit: 8}}
  - {kind: begin, bytes: 8, alignment: 8, element: 3, extent: {kind: allocation, unit: 4}}
  - {kind: scalar, name: int, bytes: 4, alignment: 4, isFlat: true}
  - {kind: reference, bytes: 8, alignment: 8, element: 5, extent: {kind: pointee, unit: 4}}
  - {kind: record, bytes: 4, alignment: 4, isFlat: true, fields: [{name: width, type: 3, offset: 0, bytes: 4}]}
kernels:
  - {location: {file: kernel.cpp, line: 1}, closure: 0, rank: 1, item: item}
