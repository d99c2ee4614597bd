#include "bundler/footprint.h"

#include <algorithm>
#include <array>
#include <cstring>

namespace gpuc::bundler {
namespace {

std::int64_t signExtend(std::uint64_t value, std::int64_t bits) {
  return static_cast<std::int64_t>(value << (64 - bits)) >> (64 - bits);
}

} // namespace

void Solver::bind(const Footprint &footprint, const std::byte *parameters,
                  std::span<const Axis> space) {
  axes = space;
  values.clear();
  const auto operand = [&](std::int64_t term) { return static_cast<std::uint64_t>(values[term]); };
  for (const Term &term : footprint.terms) {
    std::uint64_t value = 0;
    switch (term.kind) {
    case Term::Kind::Constant:
      value = term.a;
      break;
    case Term::Kind::Parameter:
      std::memcpy(&value, parameters + term.a, term.b);
      value = signExtend(value, 8 * term.b);
      break;
    case Term::Kind::Add:
      value = operand(term.a) + operand(term.b);
      break;
    case Term::Kind::Multiply:
      value = operand(term.a) * operand(term.b);
      break;
    case Term::Kind::SignExtend:
      value = signExtend(operand(term.a), term.b);
      break;
    case Term::Kind::ZeroExtend:
      value = operand(term.a) << (64 - term.b) >> (64 - term.b);
      break;
    case Term::Kind::ShiftRight:
      value = values[term.a] >> term.b;
      break;
    }
    values.push_back(static_cast<std::int64_t>(value));
  }
}

std::int64_t Solver::origin(const Affine &form) const {
  return static_cast<std::int64_t>(static_cast<std::uint64_t>(values[form.base]) + form.constant);
}

bool Solver::bounds(const Affine &form, ByteRange &inclusive) const {
  inclusive.begin = inclusive.end = origin(form);
  for (std::size_t d = 0; d < axes.size(); ++d) {
    const std::int64_t step = values[form.steps[d]];
    std::int64_t first = 0;
    std::int64_t last = 0;
    if (__builtin_mul_overflow(step, axes[d].lower, &first) ||
        __builtin_mul_overflow(step, axes[d].lower + (axes[d].count - 1), &last) ||
        __builtin_add_overflow(inclusive.begin, std::min(first, last), &inclusive.begin) ||
        __builtin_add_overflow(inclusive.end, std::max(first, last), &inclusive.end))
      return false;
  }
  return true;
}

bool Solver::holds(std::span<const Fit> fits) const {
  return std::ranges::all_of(fits, [&](const Fit &fit) {
    const std::int64_t limit = std::int64_t{1} << (fit.bits - (fit.isSigned ? 1 : 0));
    ByteRange range;
    return bounds(fit.value, range) && range.begin >= (fit.isSigned ? -limit : 0) &&
           range.end < limit;
  });
}

ByteRange Solver::filled(const Run &run) const {
  constexpr std::int64_t addressLimit = std::int64_t{1} << 60;
  ByteRange range;
  if (!holds(run.fits) || !bounds(run.offset, range) || range.begin < -addressLimit ||
      range.end > addressLimit)
    return {};

  // From the shortest step up, each must start within what the shorter ones have filled.
  std::array<std::pair<std::int64_t, std::int64_t>, 4> steps{};
  for (std::size_t d = 0; d < axes.size(); ++d)
    if (axes[d].count > 1)
      steps[d] = {std::abs(values[run.offset.steps[d]]), axes[d].count - 1};
  std::ranges::sort(steps);
  auto bytes = static_cast<std::int64_t>(run.bytes);
  for (const auto &[step, repeats] : steps) {
    if (step > bytes)
      return {};
    bytes += step * repeats;
  }
  return {range.begin, range.begin + bytes};
}

} // namespace gpuc::bundler
