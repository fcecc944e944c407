// Writes a report as text.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <ostream>
#include <string>
#include <vector>

#include <weft/explain/numbers.hpp>
#include <weft/explain/report.hpp>
#include <weft/text/quote.hpp>

namespace weft {
namespace detail::explaining {

using Row = std::array<std::string, 9>;

/// The columns that hold words, which line up on the left.
inline bool holds_words(std::size_t column) { return column < 2 || column == 7; }

/// A control character in a name could move a terminal's cursor, or start another row.
inline std::string printable(const std::string& text) {
  const bool is_plain =
      std::ranges::none_of(text, [](unsigned char c) { return c < ' ' || c == 0x7f; });
  return is_plain ? text : string_literal(text);
}

/// The heading first.
inline std::vector<Row> rows_of(const KernelReport& report) {
  constexpr std::array bottlenecks{"-",  "arithmetic", "loads and stores", "latency", "loops", "L2",
                                   "L3", "memory"};
  std::vector<Row> rows{{"stage", "computed", "lanes", "times", "scratch", "operations", "bytes",
                         "bound by", report.measured ? "measured" : "estimated"}};
  for (const StageReport& stage : report.stages) {
    const bool has_loops = stage.lanes > 0;
    rows.push_back({printable(stage.name), printable(stage.place),
                    has_loops ? std::to_string(stage.lanes) : "-", rounded(stage.evaluations),
                    stage.scratch_bytes > 0 ? in_bytes(stage.scratch_bytes) : "-",
                    has_loops ? in_count(stage.operations) : "-",
                    has_loops ? in_bytes(stage.bytes) : "-",
                    bottlenecks[static_cast<std::size_t>(stage.bottleneck)],
                    has_loops || stage.share > 0 ? in_percent(stage.share) : "-"});
  }
  return rows;
}

/// A sentence for the extents, and others for the totals.
inline std::vector<std::string> summary_of(const KernelReport& report) {
  std::vector<std::string> dims;
  for (const auto& [name, value] : report.dims) {
    dims.push_back(join({word_or_quoted(name), " = ", value}));
  }
  std::vector<std::string> lines{
      join({dims.empty() ? "A call" : "With " + comma_separated(dims) + ", a call", " touches ",
            in_bytes(report.footprint_bytes), " and is estimated at ", in_count(report.cycles()),
            " cycles on one core."})};
  if (report.measured) {
    const Measurement& measured = *report.measured;
    const auto beside = [](double value, double peak, const char* unit) {
      return join({rounded(value), unit, ", which is ", in_percent(value / peak),
                   " of this machine's ", rounded(peak)});
    };
    lines.push_back(join({"It took ", in_seconds(measured.seconds), " on ", measured.threads,
                          measured.threads == 1 ? " thread." : " threads."}));
    lines.push_back("Arithmetic: " + beside(measured.gflops, measured.peak_gflops, " GFLOP/s") +
                    '.');
    lines.push_back(
        "Traffic: " +
        beside(measured.gigabytes_per_second, measured.peak_gigabytes_per_second, " GB/s") +
        " over that much memory.");
  }
  return lines;
}

inline std::string sentence_of(const Finding& finding) {
  std::string cause = printable(finding.cause);
  if (is_letter(cause[0])) {
    cause[0] = static_cast<char>(cause[0] - 'a' + 'A');
  }
  return join({cause, " (up to ", in_percent(finding.share), " of the time)."});
}

inline constexpr const char* nothing_found = "No cause of lost speed was found.";

}  // namespace detail::explaining

inline std::string to_string(const KernelReport& report) {
  using namespace detail::explaining;
  const std::vector<Row> rows = rows_of(report);
  std::array<std::size_t, std::tuple_size_v<Row>> widths{};
  for (const Row& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      widths[i] = std::max(widths[i], row[i].size());
    }
  }
  std::string text;
  for (const Row& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - row[i].size(), ' ');
      text += holds_words(i) ? row[i] + padding : padding + row[i];
      text += i + 1 < row.size() ? "  " : "\n";
    }
  }
  text += '\n';
  for (const std::string& line : summary_of(report)) {
    text += line + '\n';
  }
  text += report.findings.empty() ? detail::join({"\n", nothing_found, "\n"}) : "\n";
  for (const Finding& finding : report.findings) {
    text += detail::join({"- ", sentence_of(finding), "\n  ", finding.fix, "\n"});
  }
  return text;
}

inline std::ostream& operator<<(std::ostream& stream, const KernelReport& report) {
  return stream << to_string(report);
}

}  // namespace weft
