// Logs: resuming, damage, other machines and versions.
#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include "harness/catch.hpp"
#include "harness/files.hpp"
#include "tune/tasks.hpp"

using namespace weft;
using namespace tune_tasks;

namespace {

struct Logged : Workshop {
  tune::SearchTask task{doubling, {.target = cpu::avx2(), .threads = 1, .schedule = six_ways}};

  tune::SearchResult search(int trials) {
    tune::SearchOptions options = pretending(trials);
    options.log = log;
    options.finalists = 1;
    return tune::search(task, options);
  }

  void replace_all(const std::string& from, const std::string& to) const {
    std::string text = detail::read_file(log);
    for (std::size_t at = text.find(from); at != std::string::npos;
         at = text.find(from, at + to.size())) {
      text.replace(at, from.size(), to);
    }
    detail::write_file(log, text);
  }
};

}  // namespace

TEST_CASE("a search goes on from its log") {
  Logged logged;
  const tune::SearchResult first = logged.search(3);
  const tune::SearchResult second = logged.search(6);
  CHECK(std::vector(second.trials.begin(), second.trials.begin() + 3) == first.trials);
  CHECK(second.trials.size() == 6);
  CHECK(are_distinct(candidates_of(second)));
  CHECK_THAT(logged.said.str(), says("Resuming after 3 trials"));
  CHECK(tune::best_record(logged.task, tune::load_log(logged.log)).candidate == second.best);
}

TEST_CASE("a record keeps any text") {
  const Workshop workshop;
  const std::string odd("a\n\"\xff\0b", 6);
  const tune::Record record{odd,
                            gpu::cuda(90),
                            odd,
                            {trace_of(doubling), {odd}, {{odd, {-1, 2}}}},
                            {tune::Status::timed_out, 0, odd},
                            {{odd, 0.25}},
                            7};
  tune::append_to_log(workshop.log, record);
  CHECK(tune::load_log(workshop.log).records == std::vector{record});
}

TEST_CASE("a line that is torn anywhere harms no other") {
  Logged logged;
  logged.search(2);
  const std::string text = detail::read_file(logged.log);
  const std::vector<tune::Record> records = tune::load_log(logged.log).records;
  const std::size_t last = text.rfind('\n', text.size() - 2) + 1;
  for (std::size_t size = last + 1; size + 1 < text.size(); size += 97) {
    detail::write_file(logged.log, text.substr(0, size));
    tune::append_to_log(logged.log, records.back());
    const tune::Log log = tune::load_log(logged.log);
    REQUIRE(log.records == records);
    REQUIRE(log.warnings.size() == 1);
  }
  detail::write_file(logged.log, text.substr(0, 5));
  CHECK(logged.search(2).trials.size() == 2);
  CHECK_THAT(logged.said.str(), says("line 1 is skipped: it is cut short"));
}

TEST_CASE("line ends, a byte-order mark and blank lines change nothing") {
  Logged logged;
  logged.search(3);
  const std::vector<tune::Record> records = tune::load_log(logged.log).records;
  logged.replace_all("\n", "\r\n \r\n\n");
  detail::write_file(logged.log, "\xEF\xBB\xBF" + detail::read_file(logged.log));
  CHECK(tune::load_log(logged.log).records == records);
  CHECK(tune::load_log(logged.log).warnings.empty());
}

TEST_CASE("a newer log, or another kind of file, is refused and left alone") {
  Logged logged;
  logged.search(2);
  logged.replace_all(R"("weft.tuning","version":1)", R"("weft.tuning","version":2)");
  const std::string newer = detail::read_file(logged.log);
  CHECK_THROWS_WITH(logged.search(4),
                    says("line 1: it is version 2 of weft.tuning") && says("newer Weft"));
  CHECK_THROWS_WITH(tune::merge_logs({}, logged.log), says("newer Weft"));
  CHECK(detail::read_file(logged.log) == newer);

  for (const std::string other : {"notes on weft.tuning\n", "{\n  \"key\": 1\n}\n"}) {
    detail::write_file(logged.log, other);
    CHECK_THROWS_WITH(logged.search(4), says("is not a tuning log"));
    CHECK_THROWS_WITH(tune::merge_logs({}, logged.log), says("is not a tuning log"));
    CHECK_THROWS_WITH(tune::append_to_log(logged.log, {}), says("is not a tuning log"));
    CHECK(detail::read_file(logged.log) == other);
  }
  logged.log = logged.directory.path() / "missing" / "log";
  CHECK_THROWS_WITH(logged.search(4), says("cannot write"));
}

TEST_CASE("a read-only log is read, and never added to") {
  Logged logged;
  logged.search(2);
  harness::make_read_only(logged.log);
  const std::string before = detail::read_file(logged.log);
  CHECK_THROWS_WITH(logged.search(4), says("it is read-only"));
  CHECK_THROWS_WITH(tune::append_to_log(logged.log, tune::load_log(logged.log).records.at(0)),
                    says("it is read-only"));
  CHECK_THROWS_WITH(tune::merge_logs({}, logged.log), says("it is read-only"));
  CHECK(detail::read_file(logged.log) == before);
}

TEST_CASE("a huge file is refused unread, whether or not it is a log") {
  Logged logged;
  logged.search(1);
  const harness::Folder folder;
  for (const auto& [start, cause] :
       {std::pair<std::string, std::string>{detail::read_file(logged.log), "too large for memory"},
        {"a,b\n1,2\n", "is not a tuning log"}}) {
    logged.log = folder.add_huge("huge", start);
    CHECK_THROWS_WITH(tune::load_log(logged.log), says(cause));
    CHECK_THROWS_WITH(tune::merge_logs({logged.log}, folder / "merged"), says(cause));
    CHECK_THROWS_WITH(logged.search(2), says(cause));
  }
  CHECK_FALSE(std::filesystem::exists(folder / "merged"));
  CHECK_THROWS_WITH(tune::load_log("/dev/zero"), says("is not a tuning log"));
  CHECK_THROWS_WITH(tune::freeze(logged.task, logged.task.automatic(), {}, logged.log),
                    says("is not a header that it wrote"));
}

TEST_CASE("a search goes on from a log of version 1") {
  Logged logged;
  std::filesystem::copy_file(WEFT_TEST_DIR "/tune/version1/doubling.jsonl", logged.log);
  const tune::Log log = tune::load_log(logged.log);
  REQUIRE((log.records.size() == 4 && log.warnings.empty()));
  CHECK(tune::best_record(logged.task, log).final_round > 0);
  const std::vector<tune::Record> trials = logged.search(3).trials;
  REQUIRE(trials.size() == 3);
  CHECK((trials[0] == log.records[0] && trials[1] == log.records[1]));
}

TEST_CASE("trials from another machine are named, and made again") {
  Logged logged;
  logged.search(3);
  logged.replace_all(R"("machine":"runner")", R"("machine":"abacus")");
  CHECK(logged.search(2).trials.size() == 2);
  CHECK_THAT(logged.said.str(),
             says("3 trials of this workload from another machine or target, \"abacus\""));

  const tune::Log log = tune::load_log(logged.log);
  CHECK_THROWS_WITH(
      tune::best_record(tune::SearchTask(doubling, {.target = cpu::neon(), .threads = 1}), log),
      says("only for another target"));
  CHECK_THROWS_WITH(tune::best_record(tune::SearchTask(product), log),
                    says("no record of the workload"));
}

TEST_CASE("a log with typical caches serves the same processor with its real caches and features") {
  Logged logged;
  const tune::SearchResult first = logged.search(3);
  tune::TaskOptions options = logged.task.options();
  options.target = detail::with_caches(cpu::avx_vnni(), {48 << 10, 1280 << 10, 30 << 20});
  logged.task = tune::SearchTask(doubling, options);
  CHECK_NOTHROW(tune::best_record(logged.task, tune::load_log(logged.log)));
  CHECK(logged.search(3).trials == first.trials);
  CHECK_THAT(logged.said.str(), says("Resuming after 3 trials"));
}

TEST_CASE("a log of version 1 still opens") {
  const tune::SearchTask task(product, {.target = cpu::avx2(),
                                        .threads = 1,
                                        .constants = {"B"},
                                        .layout_rewriting = tune::LayoutRewriting::beforehand});
  const tune::Log log = tune::load_log(WEFT_TEST_DIR "/tune/version1/product.jsonl");
  CHECK(log.warnings.empty());
  const tune::Candidate best = tune::best_record(task, log).candidate;
  CHECK(best.precomputed == std::vector<std::string>{"B.cache"});
  const std::vector<float> ones(960, 1);
  std::vector<float> result(960);
  interpret(task.plan(best), cpu::avx2())(view(ones, 24, 20), view(ones, 5, 20, 8),
                                          view(result, 24, 40));
  CHECK(result == std::vector<float>(960, 20));
}
