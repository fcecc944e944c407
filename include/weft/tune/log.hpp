// Tuning logs: one record for each measured candidate, saved as JSON Lines. docs/formats.md has the
// format.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include <weft/tune/model/cost_model.hpp>
#include <weft/tune/task.hpp>

namespace weft::tune {

enum class Status : std::uint8_t { valid, build_failed, wrong_answer, crashed, timed_out };

struct Measurement {
  Status status = Status::valid;
  double seconds = 0;  ///< If it is valid
  std::string message{};

  friend bool operator==(const Measurement&, const Measurement&) = default;
};

struct Record {
  std::string workload;  ///< The task's key
  Target target;
  std::string machine;  ///< The name of the processor that it ran on
  Candidate candidate;
  Measurement measurement;
  Features features{};

  /// 0 for a trial. The finalists of one search share the time, in microseconds from 1970, at which
  /// they were measured again.
  std::int64_t final_round = 0;

  friend bool operator==(const Record&, const Record&) = default;
};

struct Log {
  std::vector<Record> records;
  std::vector<std::string> warnings{};  ///< One for each line that is skipped
};

/// Throws `Error` if the file is no log, or has a record of a later version.
Log load_log(const std::filesystem::path& path);

/// Makes the file if it is missing. Whatever happens to the process, it harms no earlier record.
/// Throws `Error` if the file is no log, or is read-only.
void append_to_log(const std::filesystem::path& path, const Record& record);

/// Adds to `merged` each record of `logs` that it lacks. Returns the warnings.
std::vector<std::string> merge_logs(const std::vector<std::filesystem::path>& logs,
                                    const std::filesystem::path& merged);

/// For the task's workload and target: the winner of the latest final round, or with none, the
/// fastest trial. Throws `Error`, with the reason, if there is no valid record.
Record best_record(const SearchTask& task, const Log& log);

}  // namespace weft::tune

namespace weft::detail::tuning {

/// With no line end.
std::string line_of(const tune::Record& record);

/// The text of a log. A file of another kind, or one that memory cannot hold, is refused unread.
std::string read_log(const std::filesystem::path& path);

/// `where` begins each warning and error.
tune::Log parse_log(std::string_view text, const std::string& where);

}  // namespace weft::detail::tuning
