// `-ffile-prefix-map` and its two halves, for the paths that kernels carry. They apply once nothing
// more is reported, since an error must name a file that can be opened.
#pragma once

#include "abi/signature.h"
#include "bundler/bundle.h"

#include <llvm/IR/Module.h>

namespace gpuc::driver {

struct PathMap {
  /// Old and new prefixes. The first that matches counts.
  std::vector<std::pair<std::string, std::string>> prefixes;
  /// What relative paths in line tables start from; empty without `-g`.
  std::string folder;

  void apply(std::string &path) const;
  void apply(llvm::Module &module) const;
  void apply(abi::Signatures &signatures) const;
  void apply(bundler::Manifest &manifest) const;
};

} // namespace gpuc::driver
