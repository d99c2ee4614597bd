// The stiffness of an elliptic shaft under torsion, by finite elements on a mesh of triangles. It
// is written as old codes are, with new[], tables of rows and global variables; only its loops have
// become launches. gpuc finds the extent of each pointer, and verifies each scatter.
//
//     gpuc -O2 torsion.cpp -o torsion && ./torsion [RINGS]

#include "support/command_line.hpp"

#include <gpuc/gpuc.hpp>

#include <cmath>
#include <cstdio>

namespace {

const double pi = 3.14159265358979323846;
const int mostColours = 32;

/// The half axes of the shaft's section.
double halfWidth = 2, halfHeight = 1;

int nodeCount, triangleCount, rimCount, colourCount;
double **position;  // [axis][node]
int **corner;       // [triangle][3]
double **stiffness; // [triangle][3 * 3]
double *area;       // [triangle]
int *rim;           // The nodes on the shaft's surface.

/// The triangles of colour `c` are `byColour[colourStart[c]]` and on. No two of them share a node.
int *byColour, colourStart[mostColours + 1];

/// The step lengths of the current iteration.
double alpha, beta;

/// The rows lie one after the other in a single block.
template <class T> T **newTable(int rows, int columns) {
  T **table = new T *[rows];
  table[0] = new T[rows * columns];
  for (int row = 1; row < rows; ++row)
    table[row] = table[row - 1] + columns;
  return table;
}

template <class T> void deleteTable(T **table) {
  delete[] table[0];
  delete[] table;
}

/// Ring `r` has `6 r` nodes, and ring 0 is the centre.
int nodeOf(int ring, int k) { return ring == 0 ? 0 : 1 + 3 * ring * (ring - 1) + k % (6 * ring); }

void addTriangle(int a, int b, int c) {
  int *nodes = corner[triangleCount++];
  nodes[0] = a;
  nodes[1] = b;
  nodes[2] = c;
}

void makeMesh(int rings) {
  nodeCount = nodeOf(rings + 1, 0);
  position = newTable<double>(2, nodeCount);
  corner = newTable<int>(6 * rings * rings, 3);
  position[0][0] = position[1][0] = 0;
  for (int ring = 1; ring <= rings; ++ring) {
    for (int k = 0; k < 6 * ring; ++k) {
      const int node = nodeOf(ring, k), inner = k - k / ring;
      position[0][node] = halfWidth * ring / rings * std::cos(pi * k / (3 * ring));
      position[1][node] = halfHeight * ring / rings * std::sin(pi * k / (3 * ring));
      addTriangle(node, nodeOf(ring, k + 1), nodeOf(ring - 1, inner));
      if (k % ring != 0)
        addTriangle(node, nodeOf(ring - 1, inner), nodeOf(ring - 1, inner - 1));
    }
  }
  rimCount = 6 * rings;
  rim = new int[rimCount];
  for (int k = 0; k < rimCount; ++k)
    rim[k] = nodeOf(rings, k);
}

/// Each colour in turn takes every triangle that touches none that it has.
void colourTriangles() {
  int *lastColour = new int[nodeCount]();
  bool *isTaken = new bool[triangleCount]();
  byColour = new int[triangleCount];
  for (int taken = 0; taken < triangleCount; colourStart[colourCount] = taken) {
    const int colour = ++colourCount;
    for (int t = 0; t < triangleCount; ++t) {
      int &a = lastColour[corner[t][0]], &b = lastColour[corner[t][1]];
      int &c = lastColour[corner[t][2]];
      if (!isTaken[t] && a != colour && b != colour && c != colour) {
        a = b = c = colour;
        isTaken[t] = true;
        byColour[taken++] = t;
      }
    }
  }
  delete[] isTaken;
  delete[] lastColour;
}

void integrateTriangles() {
  stiffness = newTable<double>(triangleCount, 9);
  area = new double[triangleCount];
  gpuc::parallel_for(triangleCount, [](int t) {
    // The edge that faces each corner.
    double dx[3], dy[3];
    for (int k = 0; k < 3; ++k) {
      const int from = corner[t][(k + 1) % 3], to = corner[t][(k + 2) % 3];
      dx[k] = position[0][to] - position[0][from];
      dy[k] = position[1][to] - position[1][from];
    }
    area[t] = std::fabs(dx[0] * dy[1] - dx[1] * dy[0]) / 2;
    for (int j = 0; j < 3; ++j)
      for (int k = 0; k < 3; ++k)
        stiffness[t][3 * j + k] = (dx[j] * dx[k] + dy[j] * dy[k]) / (4 * area[t]);
  });
}

/// Sets `out` to the stiffness matrix times `in`, plus the nodes' shares of a uniform source. The
/// rim is held at zero.
void apply(const double *in, double source, double *out) {
  gpuc::parallel_for(nodeCount, [=](int node) { out[node] = 0; });
  for (int colour = 0; colour < colourCount; ++colour) {
    const int *list = byColour + colourStart[colour];
    gpuc::parallel_for(colourStart[colour + 1] - colourStart[colour], [=](int i) {
      const int t = list[i];
      const int *nodes = corner[t];
      for (int j = 0; j < 3; ++j) {
        double sum = source * area[t] / 3;
        for (int k = 0; k < 3; ++k)
          sum += stiffness[t][3 * j + k] * in[nodes[k]];
        out[nodes[j]] += sum;
      }
    });
  }
  gpuc::parallel_for(rimCount, [=](int k) { out[rim[k]] = 0; });
}

double dot(const double *a, const double *b) {
  return gpuc::reduce(nodeCount, 0.0, std::plus<>{}, [=](int node) { return a[node] * b[node]; });
}

/// Finds Prandtl's stress function, whose Laplacian is -2, by conjugate gradients. The torsion
/// constant is twice its integral.
double solve(int *iterations) {
  // One block of work space holds all five vectors.
  double *work = new double[5 * nodeCount]();
  double *stress = work, *load = stress + nodeCount, *residual = load + nodeCount;
  double *direction = residual + nodeCount, *product = direction + nodeCount;

  apply(stress, 2, load);
  gpuc::parallel_for(nodeCount, [=](int node) { direction[node] = residual[node] = load[node]; });
  double square = dot(residual, residual);
  const double enough = 1e-16 * square;
  for (*iterations = 0; square > enough && *iterations < nodeCount; ++*iterations) {
    apply(direction, 0, product);
    alpha = square / dot(direction, product);
    gpuc::parallel_for(nodeCount, [=](int node) {
      stress[node] += alpha * direction[node];
      residual[node] -= alpha * product[node];
    });
    const double before = square;
    square = dot(residual, residual);
    beta = square / before;
    gpuc::parallel_for(
        nodeCount, [=](int node) { direction[node] = residual[node] + beta * direction[node]; });
  }
  const double constant = dot(load, stress);
  delete[] work;
  return constant;
}

void simulate(const CommandLine &arguments) {
  const int rings = arguments.count(0, 48, 4000);
  makeMesh(rings);
  colourTriangles();
  integrateTriangles();
  int iterations = 0;
  const double constant = solve(&iterations);
  deleteTable(position);
  deleteTable(corner);
  deleteTable(stiffness);
  delete[] area;
  delete[] rim;
  delete[] byColour;

  const double exact =
      pi * std::pow(halfWidth * halfHeight, 3) / (halfWidth * halfWidth + halfHeight * halfHeight);
  const double error = (exact - constant) / exact;
  std::printf("device: %s\n", gpuc::device_name().c_str());
  std::printf("mesh: %d nodes, %d triangles, %d colours\n", nodeCount, triangleCount, colourCount);
  std::printf("iterations: %d\n", iterations);
  std::printf("torsion constant: %.9e\n", constant);
  std::printf("relative error: %.2e\n", error);
  // Linear elements approach the constant from below, and are of second order.
  if (!(error > 0 && error * rings * rings < 1))
    throw std::runtime_error("the torsion constant is too far from Saint-Venant's exact one");
}

} // namespace

int main(int argc, char **argv) {
  return CommandLine::run(argc, argv, {"torsion [RINGS]", 0, 1}, simulate);
}
