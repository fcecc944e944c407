// The communication between the ranks of a distributed search, which is all by `all_gather`. A rank
// that fails reports that in its next gather, so that the others throw instead of waiting for it.
#pragma once

#include <string>
#include <vector>

#include <weft/support/error.hpp>
#include <weft/tune/search.hpp>

namespace weft::detail::tuning {

class Communicator {
 public:
  explicit Communicator(const tune::Team& team) : team_(team) {}

  /// Gathers each rank's text. Throws if a rank has failed.
  std::vector<std::string> gather(const std::string& own) {
    if (team_.size == 1) {
      return {own};
    }
    std::vector<std::string> texts = team_.all_gather('=' + own);
    for (std::size_t rank = 0; rank < texts.size(); ++rank) {
      is_over_ = !texts[rank].starts_with('=');
      texts[rank].erase(0, 1);
      if (is_over_) {
        throw_error({"rank ", rank, " has failed: ", texts[rank]});
      }
    }
    return texts;
  }

  void report_failure(const std::string& cause) const {
    if (team_.size > 1 && !is_over_) {
      team_.all_gather('!' + cause);
    }
  }

 private:
  const tune::Team& team_;
  bool is_over_ = false;
};

}  // namespace weft::detail::tuning
