// The suite, in the order of its tables.
#pragma once

#include "perf/rajaperf/problems/grids.h"
#include "perf/rajaperf/problems/halo.h"
#include "perf/rajaperf/problems/material.h"
#include "perf/rajaperf/problems/matrices.h"
#include "perf/rajaperf/problems/meshes.h"
#include "perf/rajaperf/problems/reductions.h"
#include "perf/rajaperf/problems/streams.h"
#include "perf/rajaperf/problems/teams.h"

namespace perf::raja {

using AllProblems =
    Problems<Energy, Pressure, Fir, Ltimes, Matvec3dStencil, Vol3d, DelDotVec2d, Triad, Hydro1d,
             Eos, DiffPredict, Planckian, IfQuad, FirstMin, Reduce3Int, PiReduce, TrapInt,
             NodalAccumulation3d, HaloPacking, NestedInit, Hydro2d, Fdtd2d, Jacobi2d, Heat3d, Gemm,
             Atax, Adi, FloydWarshall, IndexList, MatMatShared, Mass3dpa>;

} // namespace perf::raja
