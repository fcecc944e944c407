// Places in the text of a module, and errors that show them.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <weft/graph/support.hpp>

namespace weft::graph {
namespace detail {

class Source {
 public:
  Source(std::string name, std::string_view text) : name(std::move(name)), text(text) {
    for (std::size_t i = 0; i < text.size(); ++i) {
      if (text[i] == '\n' || (text[i] == '\r' && text.substr(i, 2) != "\r\n")) {
        line_starts_.push_back(i + 1);
      }
    }
  }

  std::string name;
  std::string text;

  /// Counted from 1.
  std::size_t line_of(std::size_t offset) const {
    return static_cast<std::size_t>(std::ranges::upper_bound(line_starts_, offset) -
                                    line_starts_.begin());
  }
  std::string_view line_before(std::size_t offset) const {
    const std::size_t start = line_starts_[line_of(offset) - 1];
    return std::string_view(text).substr(start, offset - start);
  }

 private:
  std::vector<std::size_t> line_starts_{0};
};

inline bool begins_character(char byte) {
  return (static_cast<unsigned char>(byte) & 0xc0U) != 0x80U;
}

}  // namespace detail

/// Where a node was written. It is empty for one that was built in C++.
class Span {
 public:
  Span() = default;
  /// For the parser.
  Span(std::shared_ptr<const detail::Source> source, std::size_t offset)
      : source_(std::move(source)), offset_(offset) {}

  bool empty() const { return !source_; }
  std::string source_name() const { return empty() ? "" : source_->name; }

  // Both count from 1, and are 0 if it is empty. A column is a character, and so is a tab.
  int line() const { return empty() ? 0 : static_cast<int>(source_->line_of(offset_)); }
  int column() const {
    if (empty()) {
      return 0;
    }
    const std::string_view before = source_->line_before(offset_);
    return 1 + static_cast<int>(std::ranges::count_if(before, detail::begins_character));
  }

  /// `message` after the place, and then the line with a caret under it.
  std::string show(const std::string& message) const {
    if (empty()) {
      return message;
    }
    constexpr std::size_t context = 80;
    std::string_view before = source_->line_before(offset_);
    before.remove_prefix(before.size() - std::min(before.size(), context));
    std::string_view after = std::string_view(source_->text).substr(offset_, context);
    after = after.substr(0, after.find_first_of("\r\n"));
    std::string shown = std::string(before) + std::string(after);
    std::ranges::replace_if(shown, [](char c) { return c >= 0 && c < ' '; }, ' ');
    const auto indent = std::ranges::count_if(before, detail::begins_character);
    return detail::join({source_->name, ":", line(), ":", column(), ": ", message, "\n", shown,
                         "\n", std::string(static_cast<std::size_t>(indent), ' '), "^"});
  }

 private:
  std::shared_ptr<const detail::Source> source_;
  std::size_t offset_ = 0;
};

/// A mistake in a graph. `what()` shows the place, if the span has one.
class SourceError : public Error {
 public:
  SourceError(const Span& span, const std::string& message)
      : Error(span.show(message)), span_(span), message_(message) {}

  const Span& span() const& { return span_; }
  /// Without the place.
  const std::string& message() const& { return message_; }

  // A temporary gives copies, since a reference would outlive it.
  Span span() const&& { return span(); }
  std::string message() const&& { return message(); }

 private:
  Span span_;
  std::string message_;
};

namespace detail {

[[noreturn, gnu::cold, gnu::noinline]] inline void fail_at(const Span& span, TextPieces message) {
  throw SourceError(span, join(message));
}

/// Returns `action()`. An error that has no source location is rethrown with `span`.
template <std::invocable Action>
auto at_place(const Span& span, const Action& action) {
  try {
    return action();
  } catch (const SourceError& error) {
    if (!error.span().empty()) {
      throw;
    }
    fail_at(span, {error.what()});
  } catch (const Error& error) {
    fail_at(span, {error.what()});
  }
}

}  // namespace detail
}  // namespace weft::graph
