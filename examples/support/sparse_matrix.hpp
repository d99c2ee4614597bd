// A symmetric matrix with a positive diagonal, in compressed rows.
#pragma once

#include "matrix_market.hpp"

#include <numeric>

struct SparseMatrix {
  std::string path; // Kernels never touch it, so it may be of any type.
  int rows = 0;
  bool fromPattern = false;
  std::vector<std::size_t> rowStart;
  std::vector<int> column;
  std::vector<double> value, diagonal;

  /// Reads a Matrix Market file, and refuses what is plainly not symmetric positive definite.
  explicit SparseMatrix(std::string file) : path(std::move(file)) {
    matrix_market::Matrix matrix = matrix_market::read(path);
    rows = matrix.rows;
    fromPattern = matrix.pattern;
    if (rows != matrix.columns)
      refuse("is not square: it is " + std::to_string(rows) + " x " +
             std::to_string(matrix.columns));
    checkSymmetry(matrix.entries);
    if (fromPattern)
      makeLaplacian(matrix.entries);
    takeDiagonal(matrix.entries);

    rowStart.resize(rows + 1);
    for (const Entry &entry : matrix.entries) {
      ++rowStart[entry.row + 1];
      column.push_back(entry.column);
      value.push_back(entry.value);
    }
    std::partial_sum(rowStart.begin(), rowStart.end(), rowStart.begin());
  }

  [[noreturn]] void refuse(const std::string &flaw, long line = 0) const {
    throw std::runtime_error(path + (line > 0 ? ":" + std::to_string(line) : "") + ": the matrix " +
                             flaw + "; cg needs a symmetric positive definite one");
  }

private:
  using Entry = matrix_market::Entry;

  /// The entry at a position, or a zero on no line.
  static Entry find(const std::vector<Entry> &entries, int row, int column) {
    const Entry zero{row, column, 0, 0};
    const auto [found, end] =
        std::equal_range(entries.begin(), entries.end(), zero, matrix_market::byPosition);
    return found == end ? zero : *found;
  }

  /// Assembly leaves rounding errors that are small beside the diagonal, and those may pass.
  void checkSymmetry(const std::vector<Entry> &entries) const {
    const auto scale = [&](int i) { return std::sqrt(std::abs(find(entries, i, i).value)); };
    for (const Entry &entry : entries) {
      const Entry image = find(entries, entry.column, entry.row);
      const double gap = std::abs(entry.value - image.value);
      if (gap > 0 && gap > 1e-10 * scale(entry.row) * scale(entry.column))
        refuse("is not symmetric: entries " + positionOf(entry) + " and " + positionOf(image) +
                   " differ",
               entry.line);
    }
  }

  /// A matrix of ones is positive definite only if it is diagonal, so a pattern is taken as a
  /// graph: -1 for each edge, and one more than the number of edges on the diagonal.
  void makeLaplacian(std::vector<Entry> &entries) const {
    std::vector<Entry> laplacian(rows);
    for (int i = 0; i < rows; ++i)
      laplacian[i] = {i, i, 1, 0};
    for (const Entry &entry : entries) {
      if (entry.row != entry.column) {
        laplacian[entry.row].value += 1;
        laplacian.push_back({entry.row, entry.column, -1, entry.line});
      }
    }
    std::sort(laplacian.begin(), laplacian.end(), matrix_market::byPosition);
    entries = std::move(laplacian);
  }

  void takeDiagonal(const std::vector<Entry> &entries) {
    for (int i = 0; i < rows; ++i) {
      const Entry entry = find(entries, i, i);
      if (entry.value <= 0)
        refuse("is not positive definite: diagonal entry " + positionOf(entry) + " is " +
                   (entry.value < 0 ? "negative" : "zero"),
               entry.line);
      diagonal.push_back(entry.value);
    }
  }
};
