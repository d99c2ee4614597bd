// Reads a real matrix from a Matrix Market file.
#pragma once

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <charconv>
#include <climits>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace matrix_market {

/// `row` and `column` count from 0. `line` is where the file gives the entry.
struct Entry {
  int row, column;
  double value;
  long line;
};

inline bool byPosition(const Entry &a, const Entry &b) {
  return std::pair(a.row, a.column) < std::pair(b.row, b.column);
}

inline std::string positionOf(const Entry &entry) {
  return "(" + std::to_string(entry.row + 1) + ", " + std::to_string(entry.column + 1) + ")";
}

struct Matrix {
  int rows = 0, columns = 0;
  bool pattern = false;       // The file has positions only, and every value is 1.
  std::vector<Entry> entries; // Of both triangles, sorted by position, one for each.
};

/// Splits a file into lines of words, and words into numbers.
class Scanner {
public:
  explicit Scanner(std::string file) : path(std::move(file)) {
    std::ifstream in(path, std::ios::binary);
    char block[1 << 16];
    while (in.read(block, sizeof block).gcount() > 0)
      text.append(block, in.gcount());
    if (!in.eof())
      throw std::runtime_error("cannot read " + path + ": " + std::strerror(errno));
    if (startsWith("\x1f\x8b"))
      fail(1, "the file is compressed; unpack it with gunzip, or a .tar.gz with 'tar xf'");
    if (startsWith("\xff\xfe") || startsWith("\xfe\xff"))
      fail(1, "the file is in UTF-16; save it as UTF-8");
    if (startsWith("\xef\xbb\xbf"))
      at = 3;
    // Text that was copied from a web page has no-break spaces.
    for (std::size_t k = 0; (k = text.find("\xc2\xa0", k)) != std::string::npos;)
      text.replace(k, 2, "  ");
  }

  /// The words of the next line that has any, in lower case, or none at the end of the file.
  std::vector<std::string> nextLine(bool dropComments = true) {
    std::vector<std::string> words;
    while (words.empty() && at < text.size()) {
      ++linesRead;
      bool inWord = false, inComment = false;
      for (; at < text.size() && text[at] != '\n' && text[at] != '\r'; ++at) {
        const unsigned char c = text[at];
        inComment = inComment || (dropComments && c == '%');
        const bool continues = std::exchange(inWord, !inComment && !std::isspace(c));
        if (inWord && !continues)
          words.emplace_back();
        if (inWord)
          words.back() += std::isprint(c) ? char(std::tolower(c)) : '?';
      }
      at += startsWith("\r\n") ? 2 : 1;
    }
    return words;
  }

  [[nodiscard]] long wholeNumber(const std::string &word, const char *what, long least,
                                 long most) const {
    const char *end = word.data() + word.size();
    long value = 0;
    const auto [stop, error] = std::from_chars(word.data() + (word[0] == '+'), end, value);
    if (error != std::errc() || stop != end || value < least || value > most)
      fail(std::string(what) + " is " + quoted(word) + "; write a whole number from " +
           std::to_string(least) + " to " + std::to_string(most));
    return value;
  }

  [[nodiscard]] double realNumber(const std::string &word) const {
    std::string number = word;
    std::replace(number.begin(), number.end(), 'd', 'e');
    // Fortran drops the letter from an exponent of three digits, as in 0.1-100.
    const std::size_t sign = number.find_last_of("+-");
    if (sign != std::string::npos && sign + 4 == number.size() && number.find('.') < sign &&
        number[sign - 1] != 'e')
      number.insert(sign, "e");
    char *stop = nullptr;
    const double value = std::strtod(number.c_str(), &stop);
    if (*stop != '\0' || !std::isfinite(value) || number.find('x') != std::string::npos)
      fail("the value is " + quoted(word) + "; write a finite number such as -1.5 or 2e-3");
    return value;
  }

  [[nodiscard]] long line() const { return std::max(linesRead, 1L); }

  [[noreturn]] void fail(long where, const std::string &message) const {
    throw std::runtime_error(path + ":" + std::to_string(where) + ": " + message);
  }
  [[noreturn]] void fail(const std::string &message) const { fail(line(), message); }

  static std::string quoted(const std::string &word) {
    return "'" + word.substr(0, 72) + (word.size() > 72 ? "...'" : "'");
  }

private:
  bool startsWith(const char *bytes) const {
    return text.compare(at, std::strlen(bytes), bytes) == 0;
  }

  std::string path, text;
  std::size_t at = 0;
  long linesRead = 0;
};

class Reader {
public:
  explicit Reader(const std::string &path) : in(path) {}

  Matrix read() && {
    readBanner();
    readSize();
    readEntries();
    if (mirror != 0)
      addOtherTriangle();
    sumDuplicates();
    return std::move(matrix);
  }

private:
  [[noreturn]] void unexpected(const std::vector<std::string> &words,
                               const std::string &wanted) const {
    std::string found;
    for (const std::string &word : words)
      found += (found.empty() ? "" : " ") + word;
    in.fail("expected " + wanted + ", but found " +
            (found.empty() ? "the end of the file" : Scanner::quoted(found)));
  }

  void readBanner() {
    const auto words = in.nextLine(/*dropComments=*/false);
    if (words.size() != 5 || (words[0] != "%%matrixmarket" && words[0] != "%matrixmarket"))
      unexpected(words, "a first line such as '%%MatrixMarket matrix coordinate real general'");
    const std::string &format = words[2], &field = words[3], &symmetry = words[4];
    const auto expect = [&](bool known, const std::string &word, const char *choices) {
      if (!known)
        in.fail("cannot read " + Scanner::quoted(word) + " files; expected " + choices);
    };
    dense = format == "array";
    integer = field == "integer";
    matrix.pattern = field == "pattern";
    if (symmetry == "symmetric" || symmetry == "hermitian")
      mirror = 1;
    else if (symmetry == "skew-symmetric")
      mirror = -1;
    expect(words[1] == "matrix", words[1], "matrix");
    expect(dense || format == "coordinate", format, "coordinate or array");
    expect(integer || matrix.pattern || field == "real" || field == "double", field,
           "real, integer or pattern");
    expect(mirror != 0 || symmetry == "general", symmetry, "general, symmetric or skew-symmetric");
    if (matrix.pattern && (dense || mirror < 0))
      in.fail("a pattern has no values; it must be coordinate, and general or symmetric");
  }

  void readSize() {
    const auto words = in.nextLine();
    if (words.size() != (dense ? 2 : 3))
      unexpected(words,
                 dense ? "the size, as 'ROWS COLUMNS'" : "the size, as 'ROWS COLUMNS ENTRIES'");
    const long rows = in.wholeNumber(words[0], "the number of rows", 1, INT_MAX - 1);
    const long columns = in.wholeNumber(words[1], "the number of columns", 1, INT_MAX - 1);
    if (mirror != 0 && rows != columns)
      in.fail("a matrix with a symmetry must be square; correct the size, or declare it general");
    matrix.rows = rows;
    matrix.columns = columns;
    if (dense)
      promised = mirror == 0 ? rows * columns : rows * (rows + mirror) / 2;
    else
      promised = in.wholeNumber(words[2], "the number of entries", 0, LONG_MAX);
  }

  void readEntries() {
    const std::string promise =
        "line " + std::to_string(in.line()) + " calls for " + std::to_string(promised);
    const std::string form = dense ? "VALUE" : matrix.pattern ? "ROW COLUMN" : "ROW COLUMN VALUE";
    const std::size_t wordCount = 1 + std::count(form.begin(), form.end(), ' ');
    // An array goes down each column in turn; with a symmetry, only through the lower triangle.
    const auto firstRow = [&](int column) { return mirror == 0 ? 0 : column + (mirror < 0); };
    int row = firstRow(0), column = 0;
    for (long count = 0; count < promised; ++count) {
      const auto words = in.nextLine();
      if (words.empty())
        in.fail("the file ends after " + std::to_string(count) + " entries, but " + promise +
                "; fetch the file again, or correct that line");
      if (words.size() != wordCount)
        unexpected(words, "'" + form + "'");
      if (!dense) {
        row = in.wholeNumber(words[0], "the row", 1, matrix.rows) - 1;
        column = in.wholeNumber(words[1], "the column", 1, matrix.columns) - 1;
      }
      add(row, column, matrix.pattern ? 1 : in.realNumber(words.back()));
      if (dense && ++row == matrix.rows)
        row = firstRow(++column);
    }
    if (!in.nextLine().empty())
      in.fail("one entry too many: " + promise + "; remove the rest, or correct that line");
  }

  void add(int row, int column, double value) {
    if (integer && value != std::trunc(value))
      in.fail("the value is not an integer; declare the matrix real on the first line");
    if (mirror < 0 && row == column && value != 0)
      in.fail("a skew-symmetric matrix has a zero diagonal; declare this one general");
    if (value != 0)
      matrix.entries.push_back({row, column, value, in.line()});
  }

  /// A file may store either entry of a pair. If it stores both, adding them and taking one are
  /// equally likely to be meant, and give different matrices.
  void addOtherTriangle() {
    std::vector<Entry> &entries = matrix.entries;
    std::sort(entries.begin(), entries.end(), byPosition);
    const std::size_t stored = entries.size();
    for (std::size_t k = 0; k < stored; ++k) {
      const Entry entry = entries[k];
      const Entry image{entry.column, entry.row, mirror * entry.value, entry.line};
      if (entry.row == entry.column)
        continue;
      const auto [twin, end] =
          std::equal_range(entries.begin(), entries.begin() + stored, image, byPosition);
      if (twin != end && !matrix.pattern)
        in.fail(std::max(entry.line, twin->line),
                "both " + positionOf(entry) + " and " + positionOf(image) +
                    " are stored; keep one triangle, or declare the matrix general");
      entries.push_back(image);
    }
  }

  void sumDuplicates() {
    std::vector<Entry> &entries = matrix.entries;
    std::sort(entries.begin(), entries.end(), byPosition);
    std::size_t kept = 0;
    for (const Entry &entry : entries) {
      if (kept == 0 || byPosition(entries[kept - 1], entry))
        entries[kept++] = entry;
      else if (!matrix.pattern)
        entries[kept - 1].value += entry.value;
    }
    entries.resize(kept);
  }

  Scanner in;
  Matrix matrix;
  bool dense = false, integer = false;
  int mirror = 0; // Entry (j, i) is this times entry (i, j); 0 if the file stores both.
  long promised = 0;
};

/// Throws `std::runtime_error`, with the line and the fix, if the file is malformed.
inline Matrix read(const std::string &path) { return Reader(path).read(); }

} // namespace matrix_market
