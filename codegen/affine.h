// Expresses integers and addresses of a kernel's item as affine forms in its indices.
//
// ScalarEvolution sees `a[j * nx + i]` as affine only for signed indices, and not under `-fwrapv`.
// This walker takes all arithmetic modulo its width, where it is exact, and records a condition
// wherever a value is widened.
#pragma once

#include "codegen/slots.h"

namespace gpuc::codegen {

class AffineWalker {
public:
  struct Form {
    bundler::Affine value;
    std::set<bundler::Fit> fits;
  };
  /// An address within the buffer or object whose own address is in `cell`.
  struct Address {
    std::uint32_t cell = 0;
    Form offset;
  };

  AffineWalker(const KernelIr &analysed, const Slots &parameters);

  std::optional<Address> address(const llvm::Value *pointer);

  [[nodiscard]] std::optional<std::int64_t> constantOf(std::uint32_t term) const;

  /// A `Parameter` holds the number of a cell here, and not a position. Term 0 is zero.
  std::vector<bundler::Term> terms;

private:
  std::optional<Form> integer(const llvm::Value *value);
  std::optional<Form> derive(const llvm::Instruction &instruction);
  std::optional<Form> distance(const llvm::Instruction &subtraction);
  std::uint32_t term(bundler::Term::Kind kind, std::int64_t a, std::int64_t b = 0);
  std::uint32_t whole(const Form &invariant);
  [[nodiscard]] Form invariant(std::uint32_t base, std::int64_t constant = 0) const;
  Form sum(Form a, const Form &b);
  std::optional<Form> product(Form a, Form b);
  Form widened(Form narrow, unsigned bits, bool isSigned);

  const KernelIr &kernel;
  const Slots &slots;
  std::map<bundler::Term, std::uint32_t> numbers;
  llvm::DenseMap<const llvm::Value *, std::optional<Form>> known;
  unsigned depth = 0;
};

} // namespace gpuc::codegen
