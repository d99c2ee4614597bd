#include "runtime/profile/page.h"

#include "runtime/profile/summary.h"
#include "runtime/support/ranks.h"

#include <cerrno>
#include <cmath>
#include <span>

namespace gpuc::runtime {
namespace {

/// The policy is a second line of defence behind `Html`, since names come from source files.
constexpr const char *opening = R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width">
<style>
:root { color-scheme: light dark; --kernel: #2b7bd6; --in: #dd8a1a; --out: #c2478f; --scope: #3d9c74;
  --rest: #8883 }
body { font: 14px/1.4 system-ui, sans-serif; max-width: 72em; margin: 1.5em auto; padding: 0 1em }
h1 { font-size: 1.5em; margin: 0 } h2 { font-size: 1.1em; margin: 1.5em 0 .4em }
p { margin: .4em 0 } .note, th { color: #888 }
table { border-collapse: collapse; width: 100% }
th, td { padding: .2em .6em; text-align: left; border-bottom: 1px solid var(--rest) }
th { font-weight: normal } td { overflow-wrap: anywhere }
.number { text-align: right; white-space: nowrap; font-variant-numeric: tabular-nums }
.bar { display: flex; min-width: 7em; height: .9em; background: var(--rest) }
.key { display: inline-block; width: .8em; height: .8em; margin: 0 .3em 0 1em }
.key:first-child { margin-left: 0 }
.kernel { background: var(--kernel); fill: var(--kernel) } .in { background: var(--in); fill: var(--in) }
.out { background: var(--out); fill: var(--out) } .scope { fill: var(--scope) }
.rest { background: var(--rest) }
.lane { width: 78% } svg { display: block; width: 100%; height: 1.1em }
.axis { display: flex; justify-content: space-between }
</style>
)";

/// Markup that is known to be safe. Any other string becomes one only as text.
class Html {
public:
  Html() = default;
  // NOLINTNEXTLINE(google-explicit-constructor): to escape is what must happen by default.
  Html(const std::string &text) {
    for (const char character : printable(text)) {
      if (std::string_view("&<>\"'").find(character) != std::string_view::npos)
        markup += "&#" + std::to_string(int{character}) + ";";
      else
        markup += character;
    }
  }
  Html(const char *text) : Html(std::string(text)) {} // NOLINT(google-explicit-constructor)

  /// The tag and the attributes are this file's own words and numbers.
  Html(const char *tag, const std::string &attributes, const Html &content)
      : markup("<" + (tag + attributes) + ">" + content.markup + "</" + tag + ">") {}

  Html &operator+=(const Html &more) {
    markup += more.markup;
    return *this;
  }
  friend Html operator+(Html first, const Html &second) { return first += second; }

  std::string markup;
};

Html element(const char *tag, const Html &content) { return {tag, "", content}; }
Html styled(const char *tag, const char *style, const Html &content) {
  return {tag, " class=\"" + std::string(style) + "\"", content};
}

/// Writes three or four digits of the value, in the largest of the units that leaves it at least 1.
std::string inUnits(double value, std::initializer_list<const char *> units) {
  const char *const *unit = units.begin();
  for (; value >= 1000 && unit + 1 != units.end(); ++unit)
    value /= 1000;
  return decimal(value, value == std::floor(value) || value >= 100 ? 0
                        : value >= 10                              ? 1
                                                                   : 2) +
         " " + *unit;
}

std::string duration(double seconds) { return inUnits(1e6 * seconds, {"\u00b5s", "ms", "s"}); }
std::string amount(std::uint64_t bytes) {
  return inUnits(static_cast<double>(bytes), {"B", "kB", "MB", "GB", "TB"});
}
double shareOf(double part, double whole) { return whole > 0 ? part / whole : 0; }

Html fill(const char *colour, double share) {
  return {"div",
          " class=\"" + std::string(colour) +
              "\" style=\"width:" + decimal(100 * std::min(share, 1.0), 2) + "%\"",
          {}};
}

Html bar(const char *colour, double share) { return styled("div", "bar", fill(colour, share)); }

class Table {
public:
  /// A heading that starts with '#' is that of numbers.
  Table(std::initializer_list<std::string_view> names) : headings(names) {}

  void add(std::initializer_list<Html> cells) {
    Html row;
    for (const Html &cell : cells)
      row += cellAt(&cell - cells.begin(), "td", cell);
    rows += element("tr", row);
  }

  /// A table without rows has no section.
  [[nodiscard]] Html section(const char *title, const std::string &note = "") const {
    if (rows.markup.empty())
      return {};
    Html head;
    for (std::size_t k = 0; k < headings.size(); ++k)
      head += cellAt(k, "th", std::string(headings[k].substr(isNumber(k) ? 1 : 0)));
    return element("h2", title) + element("table", element("tr", head) + rows) +
           (note.empty() ? Html() : styled("p", "note", note));
  }

private:
  [[nodiscard]] bool isNumber(std::size_t column) const {
    return headings[column].starts_with('#');
  }
  [[nodiscard]] Html cellAt(std::size_t column, const char *tag, const Html &content) const {
    return isNumber(column) ? styled(tag, "number", content) : element(tag, content);
  }

  std::vector<std::string_view> headings;
  Html rows;
};

Html overview(const Report &report) {
  const Times times = timesOf(report);
  const double busy = times.kernels + times.in + times.out;
  const double whole = std::max(report.seconds, busy);
  const std::array<std::tuple<const char *, const char *, double>, 4> parts{
      {{"kernel", "kernels", times.kernels},
       {"in", "copies to the device", times.in},
       {"out", "copies from it", times.out},
       {"rest", "the host alone, with the driver's start", whole - busy}}};
  Html fills;
  Html legend;
  for (const auto &[colour, name, seconds] : parts) {
    fills += fill(colour, shareOf(seconds, whole));
    legend += styled("span", (std::string("key ") + colour).c_str(), {}) + name + ": " +
              duration(seconds);
  }
  Html advice;
  for (const std::string &hint : hints(report))
    advice += element("p", element("b", "Hint: ") + hint);
  return element("h2", "Where the time went") + styled("div", "bar", fills) + element("p", legend) +
         advice;
}

Html kernels(const Report &report) {
  const std::vector<const KernelProfile *> all = byCost(report);
  double fastest = 0;
  for (const KernelProfile *kernel : all)
    fastest = std::max(fastest, gigabytesPerSecond(kernel->runs));
  const bool isKnown = report.bytesPerSecond > 0;
  const double limit = isKnown ? 1e-9 * report.bytesPerSecond : fastest;
  const double seconds = timesOf(report).kernels;
  Table table{"Kernel",
              "#Launches",
              "#Time",
              "Of all kernels' time",
              "#Bytes",
              "#GB/s",
              isKnown ? "Of the card's bandwidth" : "Of the fastest kernel's rate",
              "#"};
  for (const KernelProfile *kernel : all) {
    const Traffic &runs = kernel->runs;
    const double rate = gigabytesPerSecond(runs);
    table.add({kernel->location, std::to_string(runs.count), duration(runs.seconds),
               bar("kernel", shareOf(runs.seconds, seconds)), amount(runs.bytes), decimal(rate, 1),
               bar("kernel", shareOf(rate, limit)), decimal(100 * shareOf(rate, limit), 0) + "%"});
  }
  return table.section("Kernels",
                       isKnown ? "The card's memory can move " + decimal(limit, 0) +
                                     " GB/s. A kernel exceeds that if its data is in the cache, or "
                                     "if it uses less than its footprint."
                               : "This device does not tell its memory's bandwidth.");
}

Html scopes(const Report &report) {
  Table table{"Scope",          "#Count",  "#On the host", "#Launches",
              "#Kernels' time", "#Copied", "#Copies' time"};
  for (const ScopeProfile *scope : scopesInOrder(report))
    table.add({scope->path, std::to_string(scope->visits.count), duration(scope->visits.seconds),
               std::to_string(scope->kernels.count), duration(scope->kernels.seconds),
               amount(scope->copies.bytes), duration(scope->copies.seconds)});
  return table.section("Scopes");
}

Html transfers(const Report &report) {
  const Times times = timesOf(report);
  Table table{"Data",   "Kernel", "Direction", "#Copies",
              "#Bytes", "#GB/s",  "#Time",     "Of all copies' time"};
  const auto add = [&](const CaptureProfile &capture) {
    for (const bool isIn : {true, false})
      if (const Traffic &traffic = isIn ? capture.in : capture.out; traffic.count != 0)
        table.add({capture.name, capture.kernel ? capture.kernel->location : "",
                   isIn ? "to the device" : "from the device", std::to_string(traffic.count),
                   amount(traffic.bytes), decimal(gigabytesPerSecond(traffic), 1),
                   duration(traffic.seconds),
                   bar(isIn ? "in" : "out", shareOf(traffic.seconds, times.in + times.out))});
  };
  for (const KernelProfile *kernel : byCost(report))
    for (const auto &[name, capture] : kernel->captures)
      add(capture);
  add(report.native);

  Table causes{"Cause", "Place", "#Count", "#Bytes"};
  for (const auto &[cause, location, traffic] : fetches(report))
    causes.add({cause, location, std::to_string(traffic.count), amount(traffic.bytes)});
  return table.section("Transfers") + causes.section("What has brought data back");
}

Html outcomes(const Report &report) {
  Table onHost{"Place", "Reason", "#Calls"};
  for (const auto &[location, reason, count] : hostCalls(report))
    onHost.add({location, reason, std::to_string(count)});
  Table fusion{"Kernel", "Outcome", "#Launches"};
  for (const auto &[key, count] : report.fusions)
    fusion.add({key.first, key.second, std::to_string(count)});
  return onHost.section("Calls that have run on the host") + fusion.section("Fusion");
}

/// A column's height says how much of its time is busy. Neighbours of one height are one box.
Html picture(const Timeline &timeline, const Timeline::Lane &lane, const char *colour) {
  constexpr int full = 10, least = 2;
  const auto heightOf = [&](double busy) {
    return std::clamp(static_cast<int>(std::lround(full * busy / timeline.width())), least, full);
  };
  std::string path;
  for (auto first = lane.begin(), end = first; first != lane.end(); first = end) {
    const int height = heightOf(first->second);
    std::int64_t length = 0;
    for (; end != lane.end() && end->first == first->first + length &&
           heightOf(end->second) == height;
         ++end)
      ++length;
    path += "M" + std::to_string(first->first - timeline.firstColumn()) + " " +
            std::to_string(full) + "v-" + std::to_string(height) + "h" + std::to_string(length) +
            "v" + std::to_string(height) + "z";
  }
  return {"svg",
          " preserveAspectRatio=\"none\" viewBox=\"0 0 " + std::to_string(timeline.columnCount()) +
              " " + std::to_string(full) + "\"",
          {"path", " class=\"" + std::string(colour) + "\" d=\"" + path + "\"", {}}};
}

Html timelineOf(const Report &report) {
  const Timeline &timeline = report.timeline;
  if (timeline.isEmpty())
    return {};
  Html rows;
  const auto add = [&](const std::string &name, const void *key, const char *colour) {
    if (const Timeline::Lane *lane = timeline.find(key))
      rows += element("tr",
                      element("td", name) + styled("td", "lane", picture(timeline, *lane, colour)));
  };
  for (const ScopeProfile *scope : scopesInOrder(report))
    add(scope->path, scope, "scope");
  add("copies to the device", &report.bytesToDevice, "in");
  add("copies from the device", &report.bytesFromDevice, "out");
  for (const KernelProfile *kernel : byCost(report))
    add(kernel->location, kernel, "kernel");

  constexpr int intervals = 4;
  const double span = timeline.width() * static_cast<double>(timeline.columnCount());
  Html axis;
  for (int k = 0; k <= intervals; ++k)
    axis += element("span", duration(span * k / intervals));
  rows += element("tr", element("th", {}) + element("th", styled("div", "axis", axis)));
  return element("h2", "Timeline") + element("table", rows) +
         styled("p", "note",
                "It starts " +
                    duration(timeline.width() * static_cast<double>(timeline.firstColumn())) +
                    " into the run. A bar's height is the busy share of " +
                    duration(timeline.width()) +
                    ". Scopes show the host's time, and the others the device's.");
}

} // namespace

std::string pageOf(const Report &report) {
  std::string title = "gpuc report: " + std::string(program_invocation_short_name);
  if (const std::optional<Rank> rank = findRank())
    title += ", rank " + std::to_string(rank->world);
  const std::string summary =
      report.device + " (" + (report.model.empty() ? "nothing was launched" : report.model) +
      "): " + std::to_string(totals(report).front().value) + " launches in " +
      duration(report.seconds) + ", with " + amount(report.bytesToDevice) + " to the device and " +
      amount(report.bytesFromDevice) + " from it.";
  const Html body = element("h1", title) + element("p", summary) + overview(report) +
                    timelineOf(report) + kernels(report) + scopes(report) + transfers(report) +
                    outcomes(report);
  return opening + element("title", title).markup + "</head>\n" + element("body", body).markup +
         "</html>\n";
}

} // namespace gpuc::runtime
