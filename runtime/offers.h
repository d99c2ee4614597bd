// The launches within an offer (<gpuc/detail/entry_points.hpp>): where each runs, and what becomes
// of one that is refused.
#pragma once

#include "runtime/dispatch.h"

#include <gpuc/detail/entry_points.hpp>

namespace gpuc::runtime {

inline constinit thread_local detail::offer *currentOffer = nullptr;
/// If that is an OpenMP loop's, these are its `detail::openmp::term`s.
inline constinit thread_local std::optional<int> currentLoopTerms;
/// The last counted loop that has led to an offer has so many further rounds.
inline constinit thread_local std::uint64_t laterRounds = 0;

/// Declines the current offer if it asks for that, or is too short to be worth its launches.
void reviewOffer();
/// The compiler has made no kernels for the current offer's file.
void declineWithoutKernel();

/// Makes a launch of the current offer. What it throws must end the program.
void dispatchOffered(const Call &call);

/// Returns true if the current offer's launches run on the host, beside a device.
bool isOfferOnHost();

} // namespace gpuc::runtime
