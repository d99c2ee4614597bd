#include "codegen/targets/nvptx/ptx_repairs.h"

#include "codegen/targets/nvptx/cycles.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FormatVariadic.h>
#include <llvm/Support/Regex.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;

/// LLVM stores the low bits of a register by naming the whole register. If a floating-point
/// instruction has written that, ptxas 13 stores its *value* converted to an integer. An explicit
/// `cvt` takes the bits, and costs nothing.
std::string spellOutTruncations(StringRef ptx) {
  const Regex store("^[[:space:]]*(@!?%p[0-9]+ "
                    "+)?st[^[:space:]]*\\.[bus](8|16|32)[[:space:]]+\\[[^]]*\\], (.*)$");
  const Regex name("%r[ds]?[0-9]+");
  std::string repaired;
  raw_string_ostream out(repaired);
  for (const StringRef line : split(ptx, '\n')) {
    SmallVector<StringRef, 4> parts;
    if (!line.contains("st.") || !store.match(line, &parts)) {
      out << line << "\n";
      continue;
    }
    std::string conversions;
    std::string values;
    StringRef rest = parts[3];
    for (SmallVector<StringRef, 1> found; name.match(rest, &found);) {
      const StringRef wide = found[0];
      const StringRef width = wide.starts_with("%rd")   ? "64"
                              : wide.starts_with("%rs") ? "16"
                                                        : "32";
      const std::string low = width == parts[2] ? wide.str() : "%low" + std::to_string(rest.size());
      // No register is narrower than 16 bits.
      if (width == "16" && parts[2] == "8")
        conversions += formatv(" .reg .b16 {0}; and.b16 {0}, {1}, 255;", low, wide);
      else if (width != parts[2])
        conversions += formatv(" .reg .b{0} {1}; cvt.u{0}.u{2} {1}, {3};",
                               parts[2] == "32" ? 32 : 16, low, width, wide);
      values += rest.take_front(wide.begin() - rest.begin()).str() + low;
      rest = rest.drop_front(wide.end() - rest.begin());
    }
    if (conversions.empty())
      out << line << "\n";
    else
      out << "\t{" << conversions << "\n"
          << line.drop_back(parts[3].size()) << values << rest << "\n\t}\n";
  }
  return repaired;
}

/// Returns whether a register's name stands in `text` just once.
bool isNamedOnce(StringRef text, StringRef name) {
  unsigned count = 0;
  for (std::size_t at = text.find(name); at != StringRef::npos; at = text.find(name, at + 1))
    count += !isDigit(text[at + name.size()]);
  return count == 1;
}

/// In a function with a barrier for memory, as every one that can fail has, ptxas makes a thread
/// wait for the old value of each update. This tells it where none is wanted.
std::string dropOldValues(StringRef ptx) {
  const Regex update("^[[:space:]]*atom([.]global[.](add|min|max|and|or|xor)[.][a-z0-9]+)"
                     "[[:space:]]+(%[a-z]+[0-9]+),(.*)$");
  // A piece has a whole kernel. If it has other functions too, fewer names stand in it once.
  constexpr StringLiteral end = ".entry ";
  std::string repaired;
  while (!ptx.empty()) {
    const StringRef function = ptx.take_front(ptx.split(end).first.size() + end.size());
    ptx = ptx.drop_front(function.size());
    // A fence of the program's own may acquire what an update has read.
    if (!function.contains("membar") || !function.contains("atom.") ||
        function.contains("fence.")) {
      repaired += function;
      continue;
    }
    ListSeparator separator("\n");
    for (const StringRef line : split(function, '\n')) {
      repaired += StringRef(separator);
      SmallVector<StringRef, 5> parts;
      if (line.contains("atom.") && update.match(line, &parts) && isNamedOnce(function, parts[3]))
        repaired += ("\tred" + parts[1] + parts[4]).str();
      else
        repaired += line;
    }
  }
  return repaired;
}

} // namespace

std::string repairPtx(StringRef ptx) {
  return dropOldValues(spellOutTruncations(closeCycles(ptx)));
}

} // namespace gpuc::codegen
