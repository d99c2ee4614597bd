// The names by which the compiler recognises what the public headers declare. Stored device code
// holds some of them, so a name that a release has used must stay known here.
#pragma once

#include <array>

namespace gpuc::abi::names {

inline constexpr const char *library = "gpuc";
/// The folder of the headers whose kernels are the library's own.
inline constexpr const char *algorithmsFolder = "/gpuc/algorithms";
inline constexpr const char *stdparFolder = "/gpuc/stdpar";

// The front end finds these in the AST.
inline constexpr std::array launches{"parallel_for", "reduce", "parallel_teams"};
inline constexpr std::array algorithms{"sort", "copy_if", "inclusive_scan", "exclusive_scan"};
inline constexpr std::array keptWhole{"indices", "region"};
inline constexpr const char *range = "range", *grid = "grid";
inline constexpr const char *view = "gpuc::view", *disjointView = "gpuc::disjoint_view";
inline constexpr const char *buffer = "gpuc::buffer", *bufferTraits = "gpuc::buffer_traits";
inline constexpr const char *dataField = "data_", *spanField = "span_", *sizeField = "size_";
inline constexpr const char *divisionField = "division_";
inline constexpr const char *descriptorOf = "gpuc::detail::descriptor_of";
/// This inline namespace holds the classes of which a GPU's parse reads another version.
inline constexpr const char *cpuPass = "cpu_pass";
inline constexpr const char *stdpar = "stdpar";
inline constexpr const char *standardRun = "gpuc::detail::stdpar::run", *standardStay = "stay";
inline constexpr const char *openMpDescriptorOf = "gpuc::detail::openmp::descriptor_of";
inline constexpr const char *openMpShape = "gpuc::detail::openmp::shape";
inline constexpr const char *gridItems = "gpuc::detail::grid_items";
inline constexpr const char *forEachMember = "gpuc::detail::for_each_member";
// These are the members of the closures in <gpuc/detail/closure.hpp>.
inline constexpr const char *rank = "rank", *item = "item";
inline constexpr const char *combine = "combine", *initial = "initial";

// The code generator finds these in the IR. The first three start the Itanium manglings of what is
// in `gpuc`, in `gpuc::detail`, and of the const methods in the latter.
inline constexpr const char *mangledLibrary = "_ZN4gpuc";
inline constexpr const char *mangledDetail = "_ZN4gpuc6detail";
inline constexpr const char *mangledConstDetail = "_ZNK4gpuc6detail";
inline constexpr const char *fail = "gpuc::fail", *raise = "gpuc::detail::raise";
/// These functions of <gpuc/detail/markers.hpp> are in the order of `codegen::Marker`.
inline constexpr std::array markers{
    "mark_listed", "mark_part", "mark_vouched", "trust",         "mark_overwritten", "mark_team",
    "mark_phase",  "mark_item", "mark_scratch", "mark_per_item", "mark_own"};
inline constexpr const char *markKernelOnly = "mark_kernel_only", *markVariable = "mark_variable";
inline constexpr const char *markElement = "mark_element", *markArray = "mark_array";
inline constexpr const char *isInKernel = "is_in_kernel", *reduceInKernel = "reduce_in_kernel";
inline constexpr std::array mangledStandardReductions{"_ZSt6reduceI", "_ZSt16transform_reduceI"};
inline constexpr const char *fold = "fold", *foldResult = "both";
/// The mangling of a `fold` holds one of these if its operator is the program's own in a standard
/// algorithm, or else is that algorithm's.
inline constexpr const char *mangledCombiner = "6stdpar8combiner",
                            *mangledLawful = "6stdpar6lawful";
inline constexpr const char *lanePrefix = "__gpuc_lane_";
inline constexpr const char *laneSeesFailure = "__gpuc_lane_sees_failure";
/// The runtime's entry points and the device library's functions all start like this.
inline constexpr const char *runtimePrefix = "__gpuc_";
inline constexpr const char *launch = "__gpuc_launch", *refuse = "__gpuc_refuse";
inline constexpr const char *replay = "__gpuc_replay";
inline constexpr const char *offer = "__gpuc_offer", *beginLoop = "__gpuc_begin_loop";

} // namespace gpuc::abi::names
