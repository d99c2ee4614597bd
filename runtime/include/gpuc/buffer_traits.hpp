#pragma once

namespace gpuc {

/// Lets kernels use the pointer members of a type of yours. Give the specialisation one static
/// function per pointer, named like the member, that returns how many elements it points to:
///
///     struct field { double *cells; int nx, ny; };
///     template <> struct gpuc::buffer_traits<field> {
///       static std::size_t cells(const field &f) { return f.nx * f.ny; }
///     };
template <class T> struct buffer_traits {};

} // namespace gpuc
