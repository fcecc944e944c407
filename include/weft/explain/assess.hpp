// Turns the counts of a census into a report: each stage's time by a roofline, and the reasons for
// lost speed.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include <weft/explain/census.hpp>
#include <weft/explain/numbers.hpp>
#include <weft/explain/report.hpp>
#include <weft/lower/vector/accesses/pattern_loads.hpp>

namespace weft::detail::explaining {

class Assessment {
 public:
  Assessment(const LoweredFunction& function, const Program& program, Stages& stages,
             IndexValues& values)
      : target_(function.target),
        program_(program),
        stages_(stages),
        values_(values),
        census_(program, target_, stages, values, function.code.body) {
    for (const Parameter& parameter : function.code.parameters) {
      footprint_ += is_tensor(parameter.kind) ? census_.bytes_of(parameter.buffer) : 0;
    }
    for (std::size_t row = 0; row < stages.rows.size(); ++row) {
      footprint_ += census_[row].scratch_bytes;
    }
  }

  void fill(KernelReport& report) {
    for (std::size_t row = 0; row < stages_.rows.size(); ++row) {
      report.stages.push_back(row_for(row));
      total_ += report.stages.back().cycles * prices::slots_in_cycle;
    }
    for (std::size_t row = 0; row < stages_.rows.size(); ++row) {
      StageReport& stage = report.stages[row];
      stage.share = total_ > 0 ? stage.cycles * prices::slots_in_cycle / total_ : 0;
      if (stages_.is_inlined(row)) {
        assess_inlined(row, report.stages);
      } else {
        find_in_arithmetic(row, stage);
        find_in_memory(row, stage);
      }
    }
    std::ranges::sort(findings_, std::greater{}, &Finding::share);
    find_serial_work(report.stages);  // Threads are the last step, however much they gain.
    report.findings = std::move(findings_);
    report.footprint_bytes = footprint_;
    report.streamed_bytes = streamed_;
    report.uses_threads = census_.uses_threads;
  }

 private:
  /// A finding is shown if it may cost this share of the time.
  static constexpr double least_share = 0.1;

  /// Waking threads takes a few microseconds, which is a twentieth of this many slots.
  static constexpr double worth_threads = 4e5;

  static constexpr const char* fix_for_lanes =
      "Vectorize an axis along which it moves by a constant of at most 16 elements, or copy it "
      "into that order with cache_read.";

  /// How much has to stay in a cache for the buffer to be found there.
  double working_set(BufferId buffer) const {
    const double own = census_.bytes_of(buffer);
    const bool is_small_scratch =
        program_[buffer].storage != Storage::argument && cost::fits(own, target_.l2_bytes);
    return is_small_scratch ? own : footprint_;
  }

  /// Neighbouring accesses find their lines in L1, so a tensor is taken to be gone through once.
  double moved_bytes(BufferId buffer, const Traffic& traffic) const {
    if (cost::fits(working_set(buffer), target_.l1_bytes)) {
      return 0;
    }
    const double whole = values_.points(program_[buffer].shape) * size_of(program_[buffer].type);
    return std::min(traffic.bytes, whole) + std::max(traffic.unused_bytes, 0.0);
  }

  double memory_time(BufferId buffer, const Traffic& traffic) const {
    return moved_bytes(buffer, traffic) * cost::slots_per_byte(target_, working_set(buffer));
  }

  Bottleneck level_of(double bytes) const {
    if (cost::fits(bytes, target_.l2_bytes)) {
      return Bottleneck::l2;
    }
    return cost::fits(bytes, target_.l3_bytes) ? Bottleneck::l3 : Bottleneck::memory;
  }

  StageReport row_for(std::size_t row) {
    const Counts& counts = census_[row];
    StageReport stage{
        .name = join({stages_[row].name}),
        .place = stages_.place(row),
        .evaluations = std::max(counts.computed / (stages_.elements(row) + 1e-9), 1.0),
        .scratch_bytes = counts.scratch_bytes,
        .operations = counts.operations};
    if (counts.stored.empty()) {
      return stage;
    }
    stage.lanes =
        std::ranges::max_element(counts.stored, {}, &std::pair<const int, double>::second)->first;
    double memory = 0;
    double largest = 0;
    for (const auto& [buffer, traffic] : counts.traffic) {
      stage.bytes += moved_bytes(buffer, traffic);
      memory += memory_time(buffer, traffic);
      largest = std::max(largest, working_set(buffer));
      streamed_ +=
          working_set(buffer) == footprint_ ? std::min(traffic.bytes, census_.bytes_of(buffer)) : 0;
    }
    const double loops = counts.loop_entries * prices::loop;
    const auto [busiest, unit] = std::max({std::pair{counts.arithmetic, Bottleneck::arithmetic},
                                           std::pair{counts.accesses, Bottleneck::accesses},
                                           std::pair{counts.latency, Bottleneck::latency}});
    stage.cycles = cost::overlapped(busiest + loops, memory) / prices::slots_in_cycle;
    stage.bottleneck = loops > busiest ? Bottleneck::loops : unit;
    if (memory > busiest + loops) {
      stage.bottleneck = level_of(largest);
    }
    return stage;
  }

  /// `lost` is in slots.
  void note(double lost, TextPieces cause, const char* fix) {
    if (total_ > 0 && lost >= least_share * total_) {
      findings_.push_back({join(cause), fix, std::min(lost / total_, 1.0)});
    }
  }

  void assess_inlined(std::size_t row, std::vector<StageReport>& stages) {
    double evaluated = 0;
    double readers_time = 0;
    for (std::size_t reader = row + 1; reader < stages.size(); ++reader) {
      if (const double count = stages_.evaluations_in(row, reader); count > 0) {
        evaluated += count * stages[reader].evaluations;
        readers_time += census_[reader].arithmetic;
      }
    }
    StageReport& stage = stages[row];
    stage.evaluations = std::max(evaluated / (stages_.elements(row) + 1e-9), 1.0);
    // On its own, it would cost a store and a load for each element.
    const double own = stages_.effort(row);
    const double kept = (own + prices::store + prices::load) / stage.evaluations;
    const double vectors = evaluated / std::max(target_.vector_bytes / 4, 1);
    note(std::min((own - kept - prices::load) * vectors, readers_time),
         {"`", stage.name, "` is inlined, and each of its elements is computed ",
          rounded(stage.evaluations), " times"},
         "Store it: use compute_at with a loop of its reader, or compute_root.");
  }

  void find_scalar_work(std::size_t row, const StageReport& stage, double time) {
    const double lost =
        target_.vector_bytes > 0 ? 0.75 * time : 0;  // Vectors have 4 lanes or more.
    const std::string read =
        stages_.vectorizes(row) ? stages_.worst_read(row, {}, max_window_stride) : "";
    if (stage.lanes == 1 && !read.empty()) {
      note(lost,
           {"the vectorized loop of `", stage.name, "` stays scalar, since `", read,
            "` would be loaded lane by lane"},
           fix_for_lanes);
    } else if (stage.lanes == 1 && stages_.vectorizes(row)) {
      note(lost,
           {"the vectorized loop of `", stage.name, "` goes one element at a time, since it is ",
            "shorter than a vector or its vectors would not pay"},
           "Vectorize a longer axis, and unroll the short ones inside it. If all of its rows are "
           "treated alike, fuse them into one loop instead.");
    } else {
      note(lost,
           {"`", stage.name, stage.lanes == 1 ? "` is" : "` is partly",
            " computed one element at a time"},
           "Vectorize a long axis along which it is stored and read contiguously, and unroll short "
           "axes inside that.");
    }
  }

  void find_in_arithmetic(std::size_t row, const StageReport& stage) {
    const Counts& counts = census_[row];
    const double time = stage.cycles * prices::slots_in_cycle;
    const double issued = counts.arithmetic + counts.accesses + 1e-9;
    const double busy = std::max(counts.arithmetic, counts.accesses);
    const std::string name = join({"`", stage.name, "`"});
    // The steps of a scan wait for one another, whatever its schedule.
    if (stages_[row].kind != OperationKind::scan) {
      find_scalar_work(row, stage, busy * counts.scalar_time / issued);
      note(counts.latency - busy, {"each term of ", name, " waits for the one before it"},
           "Give it more accumulators: unroll or vectorize another axis inside the reduction, or "
           "split the reduction with rfactor.");
    }
    // At the root, only the ends of rows are computed again, where their vectors overlap.
    note(stage.place == "root" ? 0 : time * (1 - (1 / stage.evaluations)),
         {"each element of ", name, " is computed ", rounded(stage.evaluations), " times"},
         "Compute it at an outer loop, or keep what overlaps with store_at.");
    note(
        (counts.loop_entries - 1) * prices::loop,
        {"the innermost loops of ", name, " have an average extent of ",
         rounded(counts.iterations / (counts.loop_entries + 1e-9))},
        "Unroll a short axis, fuse it with the one outside it, or move a longer one inside. If its "
        "extent is a dim, make that a constant, or give it an estimate with about().");
    for (const auto& [function, calls] : counts.library_calls) {
      note(calls * prices::library_math,
           {name, " calls the C library's ", function, " for each element"},
           "Compute in float, with the functions that docs/math.md lists as vectorized.");
    }
  }

  void find_in_memory(std::size_t row, const StageReport& stage) {
    for (const auto& [buffer, traffic] : census_[row].traffic) {
      const std::string tensor = join({program_[buffer].name});
      const bool is_own = stages_.row_of(program_, buffer) == row;
      const std::string read = is_own ? "" : stages_.worst_read(row, tensor);
      const std::string access = read.empty() ? tensor : read;
      note(traffic.single_lanes * prices::inserted_lane,
           {"in `", stage.name, "`, `", access, "` is loaded lane by lane"}, fix_for_lanes);
      note(traffic.unused_bytes * cost::slots_per_byte(target_, working_set(buffer)),
           {"in `", stage.name, "`, each access of `", access, "` takes another cache line"},
           "Reorder the loops so that its last index moves fastest, or tile them.");
      if (is_own && !cost::fits(stage.scratch_bytes, target_.l2_bytes)) {
        note(2 * memory_time(buffer, traffic),
             {"`", stage.name, "` fills ", in_bytes(stage.scratch_bytes),
              " of scratch, which leaves L2 before it is read"},
             "Compute it a strip at a time with compute_at, or inline it.");
      }
    }
  }

  void find_serial_work(const std::vector<StageReport>& stages) {
    double serial = 0;
    std::pair<double, std::string> longest;
    for (std::size_t row = 0; row < stages.size(); ++row) {
      const Counts& counts = census_[row];
      const double own = stages[row].cycles * prices::slots_in_cycle * counts.serial_time /
                         (counts.arithmetic + counts.accesses + 1e-9);
      if (stages_[row].kind != OperationKind::scan) {
        serial += own;
        longest = std::max(longest, {own, stages[row].name});
      }
    }
    if (serial > worth_threads && serial > total_ / 2) {
      note(serial / 2, {"`", longest.second, "` runs on one thread"},
           "If more cores are free, make an outer loop parallel.");
    }
  }

  const Target& target_;
  const Program& program_;
  Stages& stages_;
  IndexValues& values_;
  Census census_;
  double footprint_ = 0;
  double streamed_ = 0;
  double total_ = 0;  ///< In slots
  std::vector<Finding> findings_;
};

}  // namespace weft::detail::explaining
