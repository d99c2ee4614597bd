#include "frontend/preprocessing.h"

#include "frontend/macros.h"

#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendAction.h>
#include <clang/Frontend/Utils.h>
#include <clang/Lex/Pragma.h>
#include <clang/Lex/Preprocessor.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Base64.h>
#include <llvm/Support/Compression.h>

namespace gpuc::frontend {
namespace {

using namespace clang;

/// Clang would warn of an unknown pragma, and drop it from the output of a second `-E`.
struct CarriedTextPragma : EmptyPragmaHandler {
  CarriedTextPragma() : EmptyPragmaHandler("gpuc") {}
};
// NOLINTNEXTLINE(bugprone-throwing-static-initialization): it only joins a list of Clang's.
const PragmaHandlerRegistry::Add<CarriedTextPragma> pragma("gpuc", "the text of another parse");

std::string openingOf(ParseKind kind) {
  return std::string("\n#pragma gpuc text ") + (kind == ParseKind::Cpu ? "cpu" : "gpu") + " \"";
}

std::string carry(llvm::StringRef text, ParseKind kind) {
  llvm::SmallVector<std::uint8_t, 0> packed;
  llvm::compression::zlib::compress(llvm::arrayRefFromStringRef(text), packed,
                                    llvm::compression::zlib::BestSpeedCompression);
  return openingOf(kind) + std::to_string(text.size()) + ":" + llvm::encodeBase64(packed) + "\"\n";
}

bool prints(const CompilerInstance &compiler) {
  return compiler.getFrontendOpts().ProgramAction == clang::frontend::PrintPreprocessedInput;
}

/// Reads the file to its end. The text is empty unless the action is to print it, as `-E` does and
/// `-M` does not.
std::string print(CompilerInstance &compiler, const PreprocessorOutputOptions &options) {
  Preprocessor &preprocessor = compiler.getPreprocessor();
  std::string text;
  llvm::raw_string_ostream out(text);
  if (prints(compiler)) {
    DoPrintPreprocessedInput(preprocessor, &out, options);
  } else {
    preprocessor.IgnorePragmas();
    preprocessor.EnterMainSourceFile();
    preprocessor.LexTokensUntilEOF();
  }
  return text;
}

/// The lines that hold code. Each parse has its own number of predefined macros.
std::string withoutPreamble(llvm::StringRef text) {
  std::string kept;
  for (const llvm::StringRef line : llvm::split(text, '\n'))
    if (!line.starts_with("# ") || !line.contains(" \"<"))
      kept.append(line).push_back('\n');
  return kept;
}

class FurtherText : public PreprocessorFrontendAction {
public:
  std::string text;
  bool namesVectorMacro = false;

private:
  void ExecuteAction() override {
    CompilerInstance &compiler = getCompilerInstance();
    PreprocessorOutputOptions options = compiler.getPreprocessorOutputOpts();
    options.ShowCPP = true;
    text = print(compiler, options);
    namesVectorMacro = ownCodeNamesVectorMacro(compiler.getSourceManager());
  }
};

struct ParseText {
  std::string text;
  std::vector<Header> headers;
};

ParseText preprocess(const Source &source, ParseKind kind) {
  return readWithMacros(
      source, kind, [&](const std::string &predefines, bool isLast) -> std::optional<ParseText> {
        FurtherText action;
        ReadingResult result = read(source, {"", predefines, {}}, action);
        if (!isLast && (action.namesVectorMacro || !result.errors.empty()))
          return std::nullopt;
        // They count only if the file has kernels, which the compile of this text finds out.
        for (const abi::Diagnostic &error : result.errors)
          action.text += "\n#error " + error.location.fileAndLine() + ": " + error.message + "\n";
        return ParseText{std::move(action.text), std::move(result.headers)};
      });
}

class PreprocessingAction : public PreprocessorFrontendAction {
public:
  explicit PreprocessingAction(InvocationMaker maker) : forDevices(std::move(maker)) {}

private:
  [[nodiscard]] bool hasPCHSupport() const override { return true; }

  void ExecuteAction() override {
    CompilerInstance &compiler = getCompilerInstance();
    const PreprocessorOutputOptions &options = compiler.getPreprocessorOutputOpts();
    const std::string text = print(compiler, options);
    const std::string further =
        readFurther(text, prints(compiler) && options.ShowCPP && !options.DirectivesOnly);
    if (!prints(compiler))
      return;
    if (auto out = compiler.createDefaultOutputFile(true, getCurrentFileOrBufferName()))
      *out << text << further;
  }

  /// Notes the other parses' headers, and returns what follows the host's text, if that is wanted.
  std::string readFurther(llvm::StringRef hostText, bool isWanted) {
    CompilerInstance &compiler = getCompilerInstance();
    const Preprocessor &host = compiler.getPreprocessor();
    const SourceManager &sources = compiler.getSourceManager();
    const IdentifierTable &names = host.getIdentifierTable();
    if (names.find("gpuc") == names.end() || compiler.getDiagnostics().hasErrorOccurred())
      return "";
    const Source source{forDevices(), host.getPredefines(), libraryMacrosOf(host),
                        sources.getBufferOrFake(sources.getMainFileID())};
    std::string further;
    for (const ParseKind kind : {ParseKind::Cpu, ParseKind::Gpu}) {
      if (carriesText(source.text.getBuffer(), kind)) {
        further += isWanted ? carry(carriedText(source.text.getBuffer(), kind), kind) : "";
        continue;
      }
      if (kind == ParseKind::Cpu && source.libraryMacros.empty())
        continue;
      const ParseText parse = preprocess(source, kind);
      addDependencies(compiler, parse.headers);
      if (isWanted && withoutPreamble(parse.text) != withoutPreamble(hostText))
        further += markersFor(parse.headers) + carry(parse.text, kind);
    }
    return further;
  }

  /// For those that the host has not read.
  std::string markersFor(llvm::ArrayRef<Header> headers) {
    CompilerInstance &compiler = getCompilerInstance();
    std::string markers;
    llvm::raw_string_ostream out(markers);
    for (const Header &header : headers) {
      const OptionalFileEntryRef file = compiler.getFileManager().getOptionalFileRef(header.path);
      if (file && compiler.getPreprocessorOutputOpts().ShowLineMarkers &&
          compiler.getSourceManager().translateFile(*file).isInvalid())
        (out << "\n# 1 \"").write_escaped(header.path) << (header.isSystem ? "\" 3" : "\"");
    }
    return markers;
  }

  InvocationMaker forDevices;
};

} // namespace

std::unique_ptr<FrontendAction> makePreprocessingAction(InvocationMaker forDevices) {
  return std::make_unique<PreprocessingAction>(std::move(forDevices));
}

bool carriesText(llvm::StringRef preprocessed, ParseKind kind) {
  return preprocessed.contains(openingOf(kind));
}

std::string carriedText(llvm::StringRef preprocessed, ParseKind kind) {
  constexpr std::size_t mostCompression = 1032;
  const auto [size, encoded] =
      preprocessed.split(openingOf(kind)).second.split('"').first.split(':');
  std::size_t bytes = 0;
  std::vector<char> packed;
  llvm::SmallVector<std::uint8_t, 0> text;
  if (size.getAsInteger(10, bytes) || bytes > mostCompression * encoded.size() ||
      errorToBool(llvm::decodeBase64(encoded, packed)) ||
      errorToBool(llvm::compression::zlib::decompress(
          llvm::arrayRefFromStringRef({packed.data(), packed.size()}), text, bytes)))
    return "#error the line '#pragma gpuc text' is damaged; preprocess the file again\n";
  return llvm::toStringRef(text).str();
}

void addDependencies(CompilerInstance &compiler, llvm::ArrayRef<Header> headers) {
  for (const std::shared_ptr<DependencyCollector> &collector : compiler.getDependencyCollectors())
    for (const Header &header : headers)
      collector->maybeAddDependency(header.path, false, header.isSystem, false, false);
}

} // namespace gpuc::frontend
