// A buffer of indented lines of source code, whose last lines can still be replaced or removed.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <vector>

#include <weft/support/text.hpp>
#include <weft/text/quote.hpp>

namespace weft::detail {

class Lines {
 public:
  std::size_t size() const { return lines_.size(); }

  void add(TextPieces pieces) { lines_.push_back({depth_, join(pieces)}); }

  /// Adds `head {`, and indents what follows.
  void open(TextPieces head) {
    add({Text(head), head.size() == 0 ? "{" : " {"});
    ++depth_;
  }

  void close(const char* tail = "}") {
    --depth_;
    add({tail});
  }

  void otherwise() {
    close("} else {");
    ++depth_;
  }

  void append(const Lines& inner) {
    for (const Line& line : inner.lines_) {
      lines_.push_back({depth_ + line.depth, line.text});
    }
  }

  /// Gives the line at `position` other text.
  void replace(std::size_t position, TextPieces pieces) { lines_[position].text = join(pieces); }

  /// Keeps the first `count` lines.
  void truncate(std::size_t count) { lines_.resize(count); }

  std::string text() const {
    constexpr std::size_t deepest = 40;
    std::string all;
    for (const Line& line : lines_) {
      append_wrapped(all, 2 * std::min(line.depth, deepest), line.text);
    }
    return all;
  }

 private:
  struct Line {
    std::size_t depth;
    std::string text;
  };

  /// Breaks a long line after commas, unless it holds a string.
  static void append_wrapped(std::string& all, std::size_t indent, std::string_view text) {
    constexpr std::size_t columns = 100;
    const bool can_break = text.find('"') == std::string_view::npos;
    for (std::size_t margin = indent; !text.empty(); margin = indent + 4) {
      std::size_t end = std::string_view::npos;
      if (can_break && margin + text.size() > columns) {
        end = text.rfind(", ", columns - margin - 1);
      }
      all.append(margin, ' ');
      if (end == std::string_view::npos) {
        all.append(text);
        break;
      }
      all.append(text.substr(0, end + 1)).append("\n");
      text.remove_prefix(end + 2);
    }
    all += '\n';
  }

  std::vector<Line> lines_;
  std::size_t depth_ = 0;
};

}  // namespace weft::detail
