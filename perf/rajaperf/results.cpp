#include "perf/rajaperf/results.h"

#include "perf/json.h"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <map>

namespace perf::raja {

void printRow(const Result &result) {
  const Figures &own = result.figures.front();
  std::printf("%-24s %-7s %9.1f us %5.0f GB/s", result.name.c_str(), result.size.c_str(),
              own.kernels.seconds * 1e6, result.bytes / own.kernels.seconds / 1e9);
  double spread = 0;
  for (const Figures &figures : result.figures)
    spread = std::max(spread, figures.kernels.spread);
  std::printf(" +-%2.0f%%", spread * 100);
  if (result.megahertz != 0)
    std::printf(" %4d MHz", result.megahertz);
  for (const Figures &other : result.figures) {
    if (&other == &own)
      continue;
    std::printf("  %s %.3f", other.contender.c_str(), other.kernels.seconds / own.kernels.seconds);
    if (other.endToEnd)
      std::printf(" (with copies %.2f)", other.endToEnd->seconds / own.endToEnd->seconds);
    if (!other.choices.empty())
      std::printf(" [%s]", other.choices.c_str());
  }
  std::printf("\n");
}

void printMeans(const std::vector<Result> &results, const Target *target) {
  std::map<std::string, std::vector<std::pair<double, std::string>>> groups;
  for (const Result &result : results)
    for (std::size_t k = 1; k < result.figures.size(); ++k)
      groups[result.size + " size, over " + result.figures[k].contender].emplace_back(
          result.figures[k].kernels.seconds / result.figures[0].kernels.seconds, result.name);
  for (const auto &[title, ratios] : groups) {
    double logs = 0;
    for (const auto &ratio : ratios)
      logs += std::log(ratio.first);
    const auto &[least, name] = *std::min_element(ratios.begin(), ratios.end());
    const double mean = std::exp(logs / static_cast<double>(ratios.size()));
    std::printf("%s: geometric mean of %zu is %.3f; least %.3f, %s\n", title.c_str(), ratios.size(),
                mean, least, name.c_str());
    if (target)
      std::printf("  targets: mean >= %.2f %s; least >= %.2f %s\n", target->mean,
                  mean >= target->mean ? "met" : "MISSED", target->least,
                  least >= target->least ? "met" : "MISSED");
  }
}

void writeJson(const std::string &path, const std::string &device, const std::string &model,
               const std::vector<Result> &results) {
  std::vector<Record> rows;
  for (const Result &result : results) {
    Record row{{"name", result.name}, {"size", result.size}, {"bytes", result.bytes}};
    if (result.megahertz != 0)
      row.emplace_back("megahertz", result.megahertz);
    for (const Figures &figures : result.figures) {
      const auto add = [&](const char *name, const auto &value) {
        row.emplace_back(figures.contender + "_" + name, value);
      };
      add("seconds", figures.kernels.seconds);
      add("spread", figures.kernels.spread);
      if (figures.endToEnd) {
        add("end_to_end_seconds", figures.endToEnd->seconds);
        add("end_to_end_spread", figures.endToEnd->spread);
      }
      if (figures.registers != 0)
        add("registers", figures.registers);
      if (!figures.choices.empty())
        add("choices", figures.choices);
    }
    rows.push_back(std::move(row));
  }
  perf::writeJson(path, {{"device", device}, {"model", model}}, "kernels", rows);
}

} // namespace perf::raja
