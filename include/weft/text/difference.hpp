// A line diff of two texts, by their longest common subsequence. `print_changes` shows it for each
// pass.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace weft::detail {

using TextLines = std::span<const std::string_view>;

inline std::vector<std::string_view> split_lines(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    lines.push_back(text.substr(0, text.find('\n')));
    text.remove_prefix(std::min(text.size(), lines.back().size() + 1));
  }
  return lines;
}

/// The length of the longest common subsequence of each pair of suffixes of `a` and `b`. If the
/// table would be too large, all are taken as 0, which gives a longer diff that is still correct.
class CommonLines {
 public:
  CommonLines(TextLines a, TextLines b) : width_(b.size() + 1) {
    if (constexpr std::size_t most_cells = 1U << 24U; (a.size() + 1) * width_ > most_cells) {
      return;
    }
    counts_.resize((a.size() + 1) * width_);
    for (std::size_t i = a.size(); i-- > 0;) {
      for (std::size_t j = b.size(); j-- > 0;) {
        counts_[(i * width_) + j] =
            a[i] == b[j] ? from(i + 1, j + 1) + 1 : std::max(from(i + 1, j), from(i, j + 1));
      }
    }
  }

  std::uint32_t from(std::size_t i, std::size_t j) const {
    return counts_.empty() ? 0 : counts_[(i * width_) + j];
  }

 private:
  std::size_t width_;
  std::vector<std::uint32_t> counts_;
};

/// Each hunk starts with `@@ line N`, a line number in `before`. Removed lines start with `-`, and
/// added ones with `+`.
inline std::string difference(std::string_view before, std::string_view after) {
  const std::vector<std::string_view> old_lines = split_lines(before);
  const std::vector<std::string_view> new_lines = split_lines(after);
  const auto [old_start, new_start] = std::ranges::mismatch(old_lines, new_lines);
  TextLines a(old_start, old_lines.end());
  TextLines b(new_start, new_lines.end());
  const std::size_t skipped = old_lines.size() - a.size();
  while (!a.empty() && !b.empty() && a.back() == b.back()) {
    a = a.first(a.size() - 1);
    b = b.first(b.size() - 1);
  }
  const CommonLines common(a, b);
  std::string text;
  bool is_in_hunk = false;
  for (std::size_t i = 0, j = 0; i < a.size() || j < b.size();) {
    if (i < a.size() && j < b.size() && a[i] == b[j]) {
      is_in_hunk = false;
      ++i;
      ++j;
      continue;
    }
    if (!is_in_hunk) {
      text += "@@ line " + std::to_string(skipped + i + 1) + '\n';
    }
    is_in_hunk = true;
    const bool is_removed =
        j == b.size() || (i < a.size() && common.from(i + 1, j) >= common.from(i, j + 1));
    if (is_removed) {
      text.append("-").append(a[i++]).append("\n");
    } else {
      text.append("+").append(b[j++]).append("\n");
    }
  }
  return text;
}

}  // namespace weft::detail
