#include "frontend/macros.h"

#include "frontend/library/library_types.h"

#include <clang/Basic/CharInfo.h>
#include <clang/Lex/Preprocessor.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Regex.h>

namespace gpuc::frontend {
namespace {

using namespace clang;

/// Clang refuses these for a GPU, even in host code. What stands in for them is an error only if a
/// kernel reaches it. <cpuid.h> defines a function that the host's target has built in.
constexpr const char *gpuMacros = R"(#define __GPUC_DEVICE__ 1
#define __builtin_cpu_init() ((void)__builtin_ia32_rdtsc())
#define __builtin_cpu_is(name) (__builtin_ia32_rdtsc() != 0)
#define __builtin_cpu_supports(name) (__builtin_ia32_rdtsc() != 0)
#define __cpuidex __gpuc_cpuidex
#define target_clones(...) noinline
#define __target_clones__(...) noinline
)";

bool startsWithVectorMacro(llvm::StringRef text) {
  static const llvm::Regex macro(
      "^__(MMX|S?SSE[0-9A_]*|SSE2?_MATH|AVX[0-9A-Z_]*|FMA4?|F16C|XOP|BMI2?|"
      "LZCNT|POPCNT|AES|VAES|PCLMUL|GFNI|SHA|CRC32|AMX_[A-Z0-9]*)__$");
  return macro.match(text.take_while([](char c) { return isAsciiIdentifierContinue(c); }));
}

std::string withoutVectorMacros(llvm::StringRef predefines) {
  std::string kept;
  for (const llvm::StringRef line : llvm::split(predefines, '\n')) {
    llvm::StringRef name = line;
    kept +=
        name.consume_front("#define ") && startsWithVectorMacro(name) ? "\n" : line.str() + "\n";
  }
  return kept;
}

/// The number that a macro stands for, through any others; empty if it is none.
std::string numberOf(const Preprocessor &preprocessor, llvm::StringRef name) {
  const IdentifierInfo *identifier = preprocessor.getIdentifierInfo(name);
  llvm::SmallPtrSet<const IdentifierInfo *, 4> seen;
  while (identifier && seen.insert(identifier).second) {
    const MacroInfo *macro = preprocessor.getMacroInfo(identifier);
    if (!macro || macro->getNumTokens() != 1)
      break;
    const Token &token = macro->getReplacementToken(0);
    if (token.is(tok::numeric_constant))
      return preprocessor.getSpelling(token);
    identifier = token.getIdentifierInfo();
  }
  return "";
}

} // namespace

std::string libraryMacrosOf(const Preprocessor &host) {
  std::string macros;
  for (const std::string name : {"EIGEN_MAX_ALIGN_BYTES", "EIGEN_MAX_STATIC_ALIGN_BYTES"})
    if (const std::string value = numberOf(host, name); !value.empty())
      macros.append("#define ").append(name).append(" ").append(value).append("\n");
  return macros.empty() ? macros : macros + "#define EIGEN_DONT_VECTORIZE\n";
}

std::string predefinesFor(const Source &source, ParseKind kind, bool hidesVectorMacros) {
  return (kind == ParseKind::Gpu ? gpuMacros : "") + source.libraryMacros +
         (hidesVectorMacros ? withoutVectorMacros(source.predefines) : source.predefines);
}

bool ownCodeNamesVectorMacro(const SourceManager &sources) {
  for (unsigned k = 0; k < sources.local_sloc_entry_size(); ++k) {
    const SrcMgr::SLocEntry &entry = sources.getLocalSLocEntry(k);
    if (!entry.isFile() || SrcMgr::isSystem(entry.getFile().getFileCharacteristic()) ||
        isLibraryFile(entry.getFile().getName()))
      continue;
    const llvm::StringRef text =
        entry.getFile().getContentCache().getBufferDataIfLoaded().value_or("");
    for (std::size_t at = text.find("__"); at != text.npos; at = text.find("__", at + 2))
      if (startsWithVectorMacro(text.substr(at)))
        return true;
  }
  return false;
}

} // namespace gpuc::frontend
