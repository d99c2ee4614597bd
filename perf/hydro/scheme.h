// The solver as its shared library offers it to an application: behind virtual calls.
#pragma once

#include "perf/hydro/fields.h"

#include <memory>

namespace hydro {

struct Scratch {
  Field slopeX, slopeY, fluxX, fluxY;
};

class Scheme {
public:
  virtual ~Scheme() = default;

  /// Finds the primitive values, and returns the longest step that they allow.
  virtual double prepare(const Field &conserved, Field &primitive) = 0;
  virtual void advance(double dt, Field &conserved, Field &primitive, Scratch &scratch) = 0;
};

std::unique_ptr<Scheme> makeMusclHancock(const Mesh &mesh);

} // namespace hydro
