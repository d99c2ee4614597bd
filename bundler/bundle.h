// The bundle: everything that one source file's kernels need at run time, in the section
// `.gpuc_bundle`.
//
// It is a `clang-offload-bundler` container:
//
//     "__CLANG_OFFLOAD_BUNDLE__", u64 entries, entries x {u64 offset, u64 size, u64 length, id}
//
// with little-endian numbers and offsets from its start. Each GPU image is an entry. The CPU's
// kernels are ordinary functions of the object file, so the host's entry holds the manifest:
//
//     "GPUC", u32 version, u64 checksum of the rest, the fields of `Manifest`
//
// Versions 2 to 8 add fields to descriptors, whose defaults mean what version 1 does. The reader
// takes every version, and the writer makes the newest.
//
// A linker concatenates the bundles of its inputs, with zeros between them.
#pragma once

#include "bundler/archive.h"
#include "bundler/manifest.h"

#include <optional>
#include <string_view>

namespace gpuc::bundler {

inline constexpr std::string_view bundleSection = ".gpuc_bundle";
inline constexpr std::string_view containerMagic = "__CLANG_OFFLOAD_BUNDLE__";
inline constexpr std::string_view manifestMagic = "GPUC";
inline constexpr std::size_t imageAlignment = 64;

std::uint64_t checksum(std::string_view bytes);

/// Reads the bundle at the start of `bytes` and drops it from them, with the padding after it. The
/// images point into `bytes`. What it returns has passed validation.h. On failure, `problem` says
/// what is wrong.
std::optional<Manifest> readBundle(std::string_view &bytes, std::string &problem);

} // namespace gpuc::bundler
