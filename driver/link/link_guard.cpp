// The whole of libgpuc_link.a, which only gpuc's own links are given. See `codegen::linkGuard`.
extern "C" [[gnu::weak, gnu::visibility("hidden")]] void
__gpuc_kernels_call_other_files_so_link_with_gpuc_or_see_gpuc_link_kernels() {}
