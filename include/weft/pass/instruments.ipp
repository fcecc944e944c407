// The instruments that look at the IR: those that print it, and the one that verifies it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <ostream>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include <weft/pass/instruments.hpp>
#include <weft/support/compiler.hpp>
#include <weft/text/difference.hpp>
#include <weft/text/quote.hpp>

namespace weft::detail {

class PassPrinter : public PassInstrument {
 public:
  enum class Shown : std::uint8_t { before, after, changes };

  PassPrinter(Shown shown, std::ostream& stream, std::vector<std::string> passes)
      : shown_(shown), stream_(stream), passes_(std::move(passes)) {}

  void run_before_pass(const AnyModule& module, const PassInfo& info) override {
    if (shown_ == Shown::after || !is_chosen(info)) {
      return;
    }
    const std::scoped_lock lock(mutex_);
    if (shown_ == Shown::before) {
      write("before ", info, to_string(module));
    } else {
      earlier_[here()] = to_string(module);
    }
  }

  void run_after_pass(const AnyModule& module, const PassInfo& info) override {
    if (shown_ == Shown::before || !is_chosen(info)) {
      return;
    }
    const std::scoped_lock lock(mutex_);
    if (shown_ == Shown::after) {
      write("after ", info, to_string(module));
      return;
    }
    const std::string changes = difference(earlier_[here()], to_string(module));
    earlier_.erase(here());
    write(changes.empty() ? "unchanged by " : "changed by ", info, changes);
  }

 private:
  /// Identifies a running pass, by its thread and its depth of nesting.
  using Run = std::pair<std::thread::id, int>;

  static Run here() { return {std::this_thread::get_id(), pass_depth}; }

  bool is_chosen(const PassInfo& info) const {
    return passes_.empty() || std::ranges::find(passes_, info.name) != passes_.end();
  }

  /// It is flushed, since the next pass may be the one that crashes.
  void write(const char* when, const PassInfo& info, const std::string& text) {
    stream_ << "// " << when << word_or_quoted(info.name) << '\n' << text;
    stream_ << (text.empty() || text.ends_with('\n') ? "" : "\n") << std::flush;
  }

  Shown shown_;
  std::ostream& stream_;
  std::vector<std::string> passes_;
  std::mutex mutex_;
  std::map<Run, std::string> earlier_;
};

class PassVerifier : public PassInstrument {
 public:
  void run_before_pass(const AnyModule& module, const PassInfo& info) override {
    verify_or_blame(module, {"the IR was broken before the pass ", info.name});
  }

  void run_after_pass(const AnyModule& module, const PassInfo& info) override {
    verify_or_blame(module, {"the pass ", info.name, " broke the IR"});
  }
};

}  // namespace weft::detail

namespace weft {

WEFT_API AnyInstrument print_before(std::ostream& stream, std::vector<std::string> passes) {
  using detail::PassPrinter;
  return std::make_shared<PassPrinter>(PassPrinter::Shown::before, stream, std::move(passes));
}

WEFT_API AnyInstrument print_after(std::ostream& stream, std::vector<std::string> passes) {
  using detail::PassPrinter;
  return std::make_shared<PassPrinter>(PassPrinter::Shown::after, stream, std::move(passes));
}

WEFT_API AnyInstrument print_changes(std::ostream& stream, std::vector<std::string> passes) {
  using detail::PassPrinter;
  return std::make_shared<PassPrinter>(PassPrinter::Shown::changes, stream, std::move(passes));
}

WEFT_API AnyInstrument verify_each_pass() { return std::make_shared<detail::PassVerifier>(); }

}  // namespace weft
