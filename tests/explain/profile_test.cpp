// `profile` and the page. No test here depends on how long anything takes.
#include <chrono>
#include <cstddef>
#include <string>
#include <vector>

#include <weft/explain.hpp>

#include "harness/catch.hpp"
#include "harness/lowered.hpp"

using namespace weft;

namespace {

constexpr auto n = dim("n");
constexpr auto x = placeholder<float>("x", n);

ProfileOptions quickly() {
  return {.jit = harness::jit_options(), .duration = std::chrono::milliseconds(5)};
}

}  // namespace

TEST_CASE("profile leaves its arguments as one call does") {
  const auto more = compute("more", shape(n), [](auto i) { return x(i) + 1; });
  const auto plan = [&](Schedule& s) { s.args(inout(x, more)); };
  std::vector<float> values(5000, 2);
  const KernelReport report = profile(plan, {view(values)}, quickly());
  CHECK(values == std::vector<float>(5000, 3));
  CHECK(report.dims == DimValues{{"n", 5000}});
  const Measurement measured = report.measured.value_or(Measurement{});
  CHECK(measured.gflops * measured.seconds == Approx(5000e-9));
  CHECK(measured.peak_gflops > 0);
  CHECK(measured.peak_gigabytes_per_second > 0);
  CHECK_THAT(to_string(report), says("measured") && says("GB/s"));

  std::vector<double> wrong(5);
  CHECK_THROWS_WITH(profile(plan, {view(wrong)}, quickly()), says("double"));
}

TEST_CASE("names stay text in the table and in the page") {
  const auto odd = compute("</pre><script>\x1b[2J", shape(n), [](auto i) { return x(i) * 2; });
  const KernelReport report = explain([&](Schedule& s) { s.args(x, odd); });
  CHECK_THAT(to_string(report), !says("\x1b"));
  CHECK_THAT(to_html(report, harness::jit_options()),
             !says("<script>") && says("&#60;script&#62;") && says("<svg") && says("Assembly"));
}

TEST_CASE("a page replaces only a page of Weft's") {
  const detail::TemporaryDirectory directory(detail::system_temporary_directory());
  const auto path = directory.path() / "report.html";
  const KernelReport report = explain(
      [](Schedule& s) { s.args(x, compute("twice", shape(n), [](auto i) { return x(i) * 2; })); });
  write_html(report, path, harness::jit_options());
  write_html(report, path, harness::jit_options());
  CHECK_THAT(detail::read_file(path), says("twice"));
  detail::write_file(path, "<p>mine</p>");
  CHECK_THROWS_WITH(write_html(report, path), says("which Weft did not write"));
  CHECK(detail::read_file(path) == "<p>mine</p>");
}
