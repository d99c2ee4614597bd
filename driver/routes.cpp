#include "driver/routes.h"

#include <clang/Options/Options.h>
#include <llvm/Option/ArgList.h>

namespace gpuc::driver {
namespace {

using namespace llvm;
using namespace clang::options;

struct Row {
  Route route;
  /// As users write them.
  const char *spelling;
  const char *reason;
  /// Options or groups of Clang's table, for its driver or for `-cc1`.
  std::initializer_list<ID> options;
};

constexpr Row rows[] = {
    {Route::Gpuc,
     "`--offload-arch=`, `--cuda-path=`, `--rocm-path=`, `--rocm-device-lib-path=`, `-save-temps`",
     "They are about gpuc's kernels.",
     {OPT_offload_arch_EQ, OPT_cuda_path_EQ, OPT_rocm_path_EQ, OPT_rocm_device_lib_path_EQ,
      OPT_save_temps_EQ}},
    {Route::Host,
     "`-MD` and its kin, `-H`",
     "One list has the headers of all parses.",
     {OPT_M_Group, OPT_dependency_file, OPT_dependency_dot, OPT_sys_header_deps,
      OPT_module_file_deps, OPT_module_dependency_dir, OPT_H, OPT_show_includes,
      OPT_header_include_file, OPT_header_include_format_EQ, OPT_header_include_filtering_EQ}},
    {Route::Host,
     "`-R...`, `-v`, `--serialize-diagnostics`, `-ftime-report`, `-ftime-trace`, `-save-stats`",
     "Only the host's parse prints, and it reports the errors of the others.",
     {OPT_R_Group, OPT_v, OPT_verify, OPT_verify_EQ, OPT_diagnostic_log_file,
      OPT_diagnostic_serialized_file, OPT_ftime_report, OPT_ftime_report_EQ, OPT_ftime_report_json,
      OPT_ftime_trace_EQ, OPT_print_stats, OPT_stats_file, OPT_disable_free}},
    {Route::Host,
     "`-include-pch`",
     "The other parses read the header that it was made from.",
     {OPT_include_pch}},
    {Route::Host,
     "`-fplugin=`, `-fpass-plugin=`, `-fmodule-output`",
     "They act once for each file.",
     {OPT_load, OPT_add_plugin, OPT_plugin_arg, OPT_fpass_plugin_EQ, OPT_fmodule_output_EQ}},
    {Route::Host,
     "`-fopenmp`, `-fopenmp-simd`",
     "Host code may use OpenMP beside kernels.",
     {OPT_fopenmp, OPT_fopenmp_simd}},
    {Route::Host,
     "`-fcf-protection`, `-flto`, `-fprofile-instr-...`, `-fcoverage-mapping`",
     "They change the host's machine code.",
     {OPT_fcf_protection_EQ, OPT_flto_EQ, OPT_fprofile_instrument_EQ,
      OPT_fprofile_instrument_use_EQ, OPT_fprofile_instrument_use_path_EQ, OPT_fcoverage_mapping,
      OPT_fmcdc_coverage}},
    {Route::NoKernels,
     "`-fopenmp-targets=`",
     "Keep OpenMP's offloading and gpuc's in separate files.",
     {OPT_offload_targets_EQ, OPT_fopenmp_is_target_device}},
    {Route::NoKernels,
     "`-fembed-bitcode`, `-Xclang -disable-llvm-passes`",
     "They skip the pass that embeds the kernels.",
     {OPT_disable_llvm_passes}},
    {Route::NoRuntime,
     "`-r`, `--emit-static-lib`",
     "A later link adds the runtime, and finishes the kernels that wait for it.",
     {OPT_r, OPT_emit_static_lib}},
};

const Row *rowOf(const opt::Arg &argument) {
  for (const Row &row : rows)
    if (any_of(row.options, [&](ID option) { return argument.getOption().matches(option); }))
      return &row;
  return nullptr;
}

opt::InputArgList parseForCompile(ArrayRef<const char *> arguments) {
  unsigned missingIndex = 0;
  unsigned missingCount = 0;
  return clang::getDriverOptTable().ParseArgs(arguments, missingIndex, missingCount,
                                              opt::Visibility(CC1Option));
}

} // namespace

Route routeOf(const opt::Arg &argument) {
  const Row *row = rowOf(argument);
  return row ? row->route : Route::Everywhere;
}

SmallVector<const char *> withoutHostOptions(ArrayRef<const char *> arguments) {
  // An option's values are the words up to the next option.
  std::vector<std::optional<bool>> startsKept(arguments.size());
  for (const opt::Arg *argument : parseForCompile(arguments))
    startsKept[argument->getIndex()] = routeOf(*argument) != Route::Host;
  SmallVector<const char *> kept;
  bool keeps = true;
  for (const auto &[word, starts] : zip(arguments, startsKept)) {
    keeps = starts.value_or(keeps);
    if (keeps)
      kept.push_back(word);
  }
  return kept;
}

Error refuseOptionsForKernels(ArrayRef<const char *> arguments) {
  for (const opt::Arg *argument : parseForCompile(arguments))
    if (const Row *row = rowOf(*argument); row && row->route == Route::NoKernels)
      return createStringError(Twine("a file with kernels cannot be compiled with ") +
                               row->spelling + ". " + row->reason);
  return Error::success();
}

std::string formatRoutes() {
  constexpr std::array destinations{"everywhere", "to gpuc alone", "to the host's parse",
                                    "to files without kernels", "to the link, as they are"};
  std::string text = "| Options | Go | Why |\n|---|---|---|\n";
  raw_string_ostream out(text);
  for (const Row &row : rows)
    out << "| " << row.spelling << " | " << destinations[static_cast<std::size_t>(row.route)]
        << " | " << row.reason << " |\n";
  return text;
}

} // namespace gpuc::driver
