// The instruments that come with Weft. Threads and contexts can share each of them.
#pragma once

#include <iosfwd>
#include <memory>
#include <string>
#include <vector>

#include <weft/pass/instrument.hpp>

namespace weft {

struct PassTime {
  std::string name;
  int depth = 0;  ///< How many timed passes are around it
  double own_seconds = 0;
  double total_seconds = 0;  ///< With the passes inside it
  bool is_finished = false;  ///< If not, it is running or has thrown, and has no times.
};

/// Times each pass. It forgets them when it leaves its last context, so ask it before that. Copies
/// share their times.
class PassTimer : public PassInstrument {
 public:
  PassTimer();

  /// In the order in which they began, thread by thread.
  std::vector<PassTime> times() const;

  /// The same as a table; empty if there are none.
  std::string render() const;

  void enter_pass_ctx() override;
  void exit_pass_ctx() override;
  void run_before_pass(const AnyModule& module, const PassInfo& info) override;
  void run_after_pass(const AnyModule& module, const PassInfo& info) override;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

// Each prints for the passes that are named, or for all. The stream must outlive the instrument.
AnyInstrument print_before(std::ostream& stream, std::vector<std::string> passes = {});
AnyInstrument print_after(std::ostream& stream, std::vector<std::string> passes = {});

/// Only the lines that a pass removes and adds.
AnyInstrument print_changes(std::ostream& stream, std::vector<std::string> passes = {});

/// Throws, naming the pass, if one leaves IR that is not valid.
AnyInstrument verify_each_pass();

}  // namespace weft
