// This empty file hides that of a glibc older than 2.31. Under -ffast-math, that one gives the math
// functions other symbols, such as `__exp_finite`, by which no device knows them.
