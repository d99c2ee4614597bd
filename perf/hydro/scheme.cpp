#include "perf/hydro/scheme.h"

namespace hydro {
namespace {

class MusclHancock final : public Scheme {
public:
  explicit MusclHancock(const Mesh &cells) : mesh(cells) {}

  double prepare(const Field &conserved, Field &primitive) override {
    findPrimitives(mesh, conserved, primitive);
    return longestStep(mesh, primitive);
  }

  void advance(double dt, Field &conserved, Field &primitive, Scratch &scratch) override {
    auto &[slopeX, slopeY, fluxX, fluxY] = scratch;
    reflectAtWalls(mesh, primitive);
    findSlopes(mesh, primitive, slopeX, slopeY);
    takeHalfStep(mesh, dt, slopeX, slopeY, primitive);
    findFluxesX(mesh, primitive, slopeX, fluxX);
    findFluxesY(mesh, primitive, slopeY, fluxY);
    applyFluxes(mesh, dt, fluxX, fluxY, conserved);
  }

private:
  Mesh mesh;
};

} // namespace

std::unique_ptr<Scheme> makeMusclHancock(const Mesh &mesh) {
  return std::make_unique<MusclHancock>(mesh);
}

} // namespace hydro
