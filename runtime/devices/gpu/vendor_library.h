// A vendor's library, loaded at run time so that a program starts on a machine without it.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace gpuc::runtime {

/// Never unloaded: drivers keep threads and exit handlers.
class VendorLibrary {
public:
  /// Takes the first of `files` that the process has already, or else the first that loads.
  explicit VendorLibrary(const std::vector<std::string> &files);

  [[nodiscard]] bool isLoaded() const { return handle != nullptr; }
  /// The loader's complaint about a file that exists but does not load, if there is one.
  [[nodiscard]] const std::string &loadError() const { return complaint; }

  [[nodiscard]] bool has(const char *symbol) const;
  /// Throws a `gpuc::error` if the library has no such symbol.
  [[nodiscard]] void *find(const char *symbol) const;

private:
  void *handle = nullptr;
  std::string file;
  std::string complaint;
};

template <class Signature> class VendorFunction;

template <class Result, class... Parameter> class VendorFunction<Result(Parameter...)> {
public:
  VendorFunction(const VendorLibrary &library, const char *symbol)
      : symbol(symbol), address(reinterpret_cast<Result (*)(Parameter...)>(library.find(symbol))) {}

  /// For a function that older libraries lack.
  static std::optional<VendorFunction> ifPresent(const VendorLibrary &library, const char *symbol) {
    return library.has(symbol) ? std::optional(VendorFunction(library, symbol)) : std::nullopt;
  }

  Result operator()(Parameter... arguments) const { return address(arguments...); }
  [[nodiscard]] const char *name() const { return symbol; }

private:
  const char *symbol;
  Result (*address)(Parameter...);
};

} // namespace gpuc::runtime
