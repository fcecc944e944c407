// The quick test of a call accepts the usual arguments, and none that the exact checks refuse.
#include <array>
#include <cstdint>
#include <vector>

#include <weft/abi/check_arguments.hpp>
#include <weft/abi/plain_arguments.hpp>

#include "harness/catch.hpp"
#include "harness/random.hpp"

using namespace weft;
using namespace weft::detail;

namespace {

/// A dense view, and the parameter that it suits. No test reads its elements.
struct Described {
  Described(harness::Random& random, ParameterKind kind, const char* data) {
    parameter = {"x", kind, random.pick({Type::uint8, Type::float64}), random.between(0, 4)};
    std::int64_t count = 1;
    for (int i = parameter.rank - 1; i >= 0; --i) {
      extents[i] = random.between(1, 3);
      strides[i] = count;
      count *= extents[i];
    }
    view = {.is_view = true,
            .writable = true,
            .type = parameter.type,
            .rank = parameter.rank,
            .data = data,
            .available = random.one_in(2) ? count : -1};
  }

  Argument argument() const {
    Argument whole = view;
    whole.extents = extents.data();
    whole.strides = strides.data();
    return whole;
  }

  /// Makes one change, which may or may not leave the view valid.
  void disturb(harness::Random& random) {
    const auto figure = random.pick<std::int64_t>(
        {-1, 0, 1, 2, 5, (1 << plain_bits) - 1, max_extent + 1, INT64_MAX, INT64_MIN + 1});
    std::int64_t* const figures[] = {&extents[random.below(4)], &strides[random.below(4)],
                                     &view.available};
    switch (random.below(12)) {
      case 0:
        view.data = nullptr;
        break;
      case 1:
        view.writable = false;
        break;
      case 2:
        view.type = Type::int16;
        break;
      case 3:
        view.rank = random.between(0, 4);
        break;
      case 4:
        parameter.alignment = 16;
        break;
      case 5:
        parameter.kind = ParameterKind::scalar;
        break;
      default:
        parameter.has_free_last_stride = random.one_in(2);
        *figures[random.below(3)] = figure == INT64_MAX ? figure / 8 : figure;
    }
  }

  ParameterInfo parameter{};
  Argument view;
  std::array<std::int64_t, 4> extents{};
  std::array<std::int64_t, 4> strides{};
};

struct TwoViews {
  std::array<ParameterInfo, 2> parameters;
  std::array<Argument, 2> views;
  Workspace scratch;

  bool are_plain() const {
    std::array<AddressRange, 2> ranges{};
    for (int i = 0; i < 2; ++i) {
      if (!is_taken_as_is(parameters[i], views[i]) ||
          !is_plain(parameters[i], views[i], ranges[i])) {
        return false;
      }
    }
    return are_apart(parameters.data(), ranges.data(), 2, scratch);
  }

  void check_exactly() const {
    std::array<Footprint, 2> footprints;
    check_shapes(parameters.data(), views.data(), 2);
    check_memory(parameters.data(), views.data(), footprints.data(), 2, scratch);
    check_apart(parameters.data(), views.data(), footprints.data(), 2);
  }
};

}  // namespace

TEST_CASE("dense views that follow one another in memory are plain") {
  std::vector<char> memory(2048);
  harness::Random random(0);
  for (int trial = 0; trial < 200; ++trial) {
    const Described in(random, ParameterKind::input, memory.data());
    const Described out(random, ParameterKind::output,
                        &memory[footprint_of(in.argument()).high + 1]);
    REQUIRE(
        TwoViews{{in.parameter, out.parameter}, {in.argument(), out.argument()}, {}}.are_plain());
  }
}

TEST_CASE("the exact checks accept whatever is plain") {
  std::vector<char> memory(128);
  harness::Random random(1);
  int plain = 0;
  for (int trial = 0; trial < 40'000; ++trial) {
    const auto somewhere = [&] { return &memory[random.below(128)]; };
    Described a(random, random.pick({ParameterKind::input, ParameterKind::inout}), somewhere());
    Described b(random, random.pick({ParameterKind::input, ParameterKind::output}), somewhere());
    for (int changes = random.below(4); changes > 0; --changes) {
      (random.one_in(2) ? a : b).disturb(random);
    }
    const TwoViews call{{a.parameter, b.parameter},
                        {a.argument(), b.argument()},
                        {somewhere(), random.pick<std::size_t>({0, 1, 8})}};
    if (call.are_plain()) {
      ++plain;
      REQUIRE_NOTHROW(call.check_exactly());
    }
  }
  CHECK((plain > 4000 && plain < 36'000));
}
