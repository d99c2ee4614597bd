// What each cell can work out alone.
#include "perf/hydro/fields.h"

namespace hydro {

void load(const Mesh &mesh, const Gas &gas, Field &conserved) {
  gpuc::parallel_for(cellsOf(mesh), [&](int j, int i) {
    const int at = j * mesh.width + i;
    conserved.set(at, conservedOf({gas.density[at], gas.u[at], gas.v[at], gas.pressure[at]}));
  });
}

/// The ghosts get zeros, so that nothing of the old arrays is needed.
void store(const Mesh &mesh, const Field &conserved, Gas &gas) {
  gpuc::parallel_for(cellsOf(mesh, ghosts), [&](int j, int i) {
    const int at = j * mesh.width + i;
    const bool isInside =
        i >= ghosts && i < ghosts + mesh.nx && j >= ghosts && j < ghosts + mesh.ny;
    const State w = isInside ? primitiveOf(conserved[at]) : State{};
    gas.density[at] = w.density;
    gas.u[at] = w.x;
    gas.v[at] = w.y;
    gas.pressure[at] = w.heat;
  });
}

void findPrimitives(const Mesh &mesh, const Field &conserved, Field &primitive) {
  gpuc::parallel_for(cellsOf(mesh), [&](int j, int i) {
    const int at = j * mesh.width + i;
    primitive.set(at, primitiveOf(conserved[at]));
  });
}

double longestStep(const Mesh &mesh, const Field &primitive) {
  const auto larger = [](double a, double b) { return std::fmax(a, b); };
  return courantNumber / gpuc::reduce(cellsOf(mesh), 0.0, larger, [&](int j, int i) {
           return signalRate(primitive[j * mesh.width + i], mesh.nx, mesh.ny);
         });
}

Totals totalsOf(const Mesh &mesh, const Field &conserved) {
  const double area = mesh.dx * mesh.dy;
  return gpuc::reduce(cellsOf(mesh), Totals{}, std::plus<>{}, [&](int j, int i) {
    const State q = conserved[j * mesh.width + i];
    return Totals{area * q.density, area * q.heat};
  });
}

} // namespace hydro
