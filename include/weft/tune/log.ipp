// Reads, appends to and merges logs.
#pragma once

#include <algorithm>
#include <cmath>
#include <set>
#include <tuple>

#include <weft/module/fields.hpp>
#include <weft/module/saved_names.hpp>
#include <weft/text/json.hpp>
#include <weft/text/json_document.hpp>
#include <weft/text/quote.hpp>
#include <weft/tune/log.hpp>
#include <weft/tune/log_file.hpp>

namespace weft::detail::tuning {

inline constexpr Format log_format{"weft.tuning", 1};
inline constexpr auto statuses =
    saved_names<tune::Status>("valid", "build_failed", "wrong_answer", "crashed", "timed_out");

WEFT_API std::string line_of(const tune::Record& record) {
  JsonOut json{{"format", log_format.name},
               {"version", log_format.version},
               {"workload", text_to_json(record.workload)},
               {"machine", text_to_json(record.machine)},
               {"status", statuses(record.measurement.status)}};
  if (record.measurement.status == tune::Status::valid) {
    json["seconds"] = record.measurement.seconds;
  }
  if (!record.measurement.message.empty()) {
    json["message"] = text_to_json(record.measurement.message);
  }
  if (record.final_round != 0) {
    json["final_round"] = record.final_round;
  }
  Target target = record.target;
  const auto write = [&](const char* key, const auto& value, Role /*role*/) {
    json["target"][key] = value;
  };
  visit_fields(target, write);
  for (const char* key : {"knobs", "precomputed", "features"}) {
    json[key] = JsonOut::array();
  }
  for (const auto& [name, setting] : record.candidate.config) {
    json["knobs"].push_back(JsonOut::array({text_to_json(name), setting}));
  }
  for (const std::string& name : record.candidate.precomputed) {
    json["precomputed"].push_back(text_to_json(name));
  }
  for (const auto& [name, value] : record.features) {
    json["features"].push_back(JsonOut::array({text_to_json(name), value}));
  }
  json["trace"] = JsonOut::parse(to_json(record.candidate.trace));
  return json.dump();
}

inline double number_in(const Field& field) {
  if (!field.json().is_number()) {
    field.fail({"expected a number"});
  }
  return field.json().get<double>();
}

/// Each item of the list is a name and a value.
inline std::vector<std::pair<std::string, Field>> named_items(const Field& list) {
  std::vector<std::pair<std::string, Field>> items;
  for (const Field& item : list.items()) {
    const std::vector<Field> pair = item.items();
    if (pair.size() != 2) {
      item.fail({"expected a name and a value"});
    }
    items.emplace_back(pair[0].text(), pair[1]);
  }
  return items;
}

inline tune::Record record_in(const Field& json) {
  tune::Record record{json["workload"].text(),
                      {},
                      json["machine"].text(),
                      {trace_from_json(json["trace"].json().dump())},
                      {json["status"].choice(statuses)}};
  if (record.measurement.status == tune::Status::valid) {
    record.measurement.seconds = number_in(json["seconds"]);
    if (record.measurement.seconds <= 0) {
      json["seconds"].fail({"expected a time above 0"});
    }
  }
  record.measurement.message = json.has("message") ? json["message"].text() : "";
  record.final_round = json.has("final_round") ? json["final_round"].integer() : 0;
  const auto read = [&]<class T>(const char* key, T& value, Role role) {
    if (role == Role::optional && !json["target"].has(key)) {
      return;
    }
    if constexpr (std::same_as<T, bool>) {
      value = json["target"][key].boolean();
    } else {
      value = json["target"][key].integer<T>();
    }
  };
  visit_fields(record.target, read);
  for (const auto& [name, setting] : named_items(json["knobs"])) {
    tune::Setting& numbers = record.candidate.config[name];
    for (const Field& number : setting.items()) {
      numbers.push_back(number.integer());
    }
  }
  for (const Field& name : json["precomputed"].items()) {
    record.candidate.precomputed.push_back(name.text());
  }
  for (const auto& [name, value] : named_items(json["features"])) {
    record.features[name] = number_in(value);
  }
  return record;
}

[[noreturn]] inline void refuse_as_log(const std::string& where) {
  throw_error({where, " is not a tuning log in UTF-8; name another file"});
}

/// Calls `take(line, record)` for each whole record, and returns the warnings about the other
/// lines.
template <std::invocable<std::string_view, tune::Record> Take>
std::vector<std::string> for_each_record(std::string_view text, const std::string& where,
                                         const Take& take) {
  const std::string opening = join({R"({"format":")", log_format.name, "\""});
  std::vector<std::string> warnings;
  bool is_log = false;
  for (std::size_t number = 1; !text.empty(); ++number) {
    std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    line.remove_prefix(line.starts_with("\xEF\xBB\xBF") ? 3 : 0);
    line = line.substr(0, line.find_last_not_of(" \t\r") + 1);
    if (line.empty()) {
      continue;
    }
    const bool is_torn_early =
        opening.starts_with(line) && (line.size() > 1 || (number == 1 && text.empty()));
    is_log = is_log || is_torn_early || line.starts_with(opening);
    try {
      check_file_size(line.size());
      if (std::ranges::count(line, '[') + std::ranges::count(line, '{') > 100'000 ||
          !nlohmann::json::accept(line)) {
        throw_error({"it is cut short, or is not JSON"});
      }
      const nlohmann::json json = read_document(log_format, line);
      is_log = true;
      take(line, record_in(Field(json, "")));
    } catch (const Error& error) {
      // Skipping what a later release has written would lose it in a merge.
      if (std::string_view(error.what()).ends_with("load it with a newer Weft")) {
        throw_error({where, ", line ", number, ": ", error.what()});
      }
      warnings.push_back(join({where, ", line ", number, " is skipped: ", error.what()}));
    }
  }
  if (!is_log && !warnings.empty()) {
    refuse_as_log(where);
  }
  return warnings;
}

/// Looks no further than the start, so that it is quick for a file of any size.
inline void check_opens_as_log(InputFile& file, const std::string& where) {
  const std::string start = file.start(longest_preface);
  if (start.find(join({"\"", log_format.name, "\""})) != std::string::npos) {
    return;
  }
  if (start.size() == longest_preface) {
    refuse_as_log(where);
  }
  parse_log(start, where);  // It may be empty, or torn in its first line.
}

WEFT_API std::string read_log(const std::filesystem::path& path) {
  InputFile file(path);
  check_opens_as_log(file, path.string());
  constexpr std::uint64_t copies = 2;  // Its records take at least as much memory as its text.
  return std::move(file).contents(InputFile::no_limit, copies);
}

WEFT_API tune::Log parse_log(std::string_view text, const std::string& where) {
  return within_memory({"load ", where}, [&] {
    tune::Log log;
    const auto keep = [&](std::string_view /*line*/, tune::Record record) {
      log.records.push_back(std::move(record));
    };
    log.warnings = for_each_record(text, where, keep);
    return log;
  });
}

/// Passes the line of each whole record to `take`, and returns the warnings about the others.
template <std::invocable<std::string_view> Take>
std::vector<std::string> for_each_line(const fs::path& path, const Take& take) {
  return within_memory({"load ", path.string()}, [&] {
    return for_each_record(
        read_log(path), path.string(),
        [&](std::string_view line, const tune::Record& /*record*/) { take(line); });
  });
}

}  // namespace weft::detail::tuning

namespace weft::tune {

WEFT_API Log load_log(const std::filesystem::path& path) {
  return detail::tuning::parse_log(detail::tuning::read_log(path), path.string());
}

WEFT_API void append_to_log(const std::filesystem::path& path, const Record& record) {
  using namespace detail;
  const tuning::LogFile log(path);
  if (has_contents(path)) {
    InputFile file(path);
    tuning::check_opens_as_log(file, path.string());
  }
  log.append(tuning::line_of(record) + '\n');
}

WEFT_API std::vector<std::string> merge_logs(const std::vector<std::filesystem::path>& logs,
                                             const std::filesystem::path& merged) {
  using namespace detail;
  std::vector<std::string> lines;
  std::vector<std::string> warnings;
  for (const std::filesystem::path& path : logs) {
    const auto keep = [&](std::string_view line) { lines.emplace_back(line); };
    std::ranges::copy(tuning::for_each_line(path, keep), std::back_inserter(warnings));
  }
  const tuning::LogFile file(merged);
  std::set<std::string> seen;
  tuning::for_each_line(merged, [&](std::string_view line) { seen.emplace(line); });
  within_memory({"merge the logs into ", merged.string()}, [&] {
    std::string added;
    for (const std::string& line : lines) {
      added += seen.insert(line).second ? line + '\n' : "";
    }
    file.append(added);
  });
  return warnings;
}

WEFT_API Record best_record(const SearchTask& task, const Log& log) {
  const Record* best = nullptr;
  const Record* elsewhere = nullptr;
  bool has_failures = false;
  const auto merit = [](const Record& record) {
    return std::tuple(record.final_round, -record.measurement.seconds);
  };
  for (const Record& record : log.records) {
    if (record.workload != task.key()) {
      continue;
    }
    if (!weft::detail::shares_schedules(record.target, task.options().target)) {
      elsewhere = &record;
    } else if (record.measurement.status != Status::valid) {
      has_failures = true;
    } else if (best == nullptr || merit(record) > merit(*best)) {
      best = &record;
    }
  }
  if (best == nullptr && elsewhere != nullptr && !has_failures) {
    detail::throw_error({"the log has the workload ", task.key(),
                         " only for another target, from the machine ",
                         detail::string_literal(elsewhere->machine),
                         "; tune it here, or give the task that record's target"});
  }
  if (best == nullptr) {
    detail::throw_error({"the log has no ", has_failures ? "valid " : "", "record of the workload ",
                         task.key(), "; tune it, or make the task as it was made then"});
  }
  return *best;
}

}  // namespace weft::tune
