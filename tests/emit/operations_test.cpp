// Every operation on every type, scalar and vector: built code against the interpreter.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <set>
#include <vector>

#include "emit/workbench.hpp"
#include "harness/catch.hpp"
#include "harness/lowered.hpp"

using namespace workbench;

namespace {

constexpr std::int64_t value_count = 16;
constexpr std::int64_t pair_count = value_count * value_count;
constexpr std::int64_t most_rows = 80;

/// Gives each operation on `a` and `b` a row of `results`, and stores to `kept` and `truths`.
class Table {
 public:
  /// The walker is only given machine operations that its file has instructions for.
  constexpr Table(Bench& bench, Type type, int lanes, int vector_bytes, bool is_walked = false)
      : bench_(bench),
        p_(bench.p),
        type_(type),
        lanes_(lanes),
        vector_bytes_(vector_bytes),
        is_walked_(is_walked) {}

  constexpr void build() {
    if (!is_half(type_)) {
      arithmetic();
      casts();
      masks();
      is_float(type_) ? maths() : bits();
    }
    row(bench_.as(Op::reinterpret, integer_type(size_of(type_), false), a_));
    row(bench_.op(Op::select, {truth_, a_, bench_.number(type_, 3, lanes_)}));
    accesses();
    bench_.code.body =
        p_.block({p_.loop(LoopKind::serial, i_, p_.index(pair_count / lanes_), p_.block(body_)),
                  p_.statement(StmtKind::fence, {}, {})});
  }

 private:
  constexpr bool can_run(MachineOp operation) const {
    return !is_walked_ || has_instruction(operation, lanes_, native_instruction_sets());
  }

  constexpr ExprId load(BufferId buffer, std::int64_t offset = 0) {
    return p_.load(buffer, {plus(p_, first_, offset)}, lanes_);
  }

  /// One NaN is as good as another.
  constexpr ExprId as_result(ExprId value) {
    const Type type = p_[value].type;
    if (is_float(type) && !is_half(type)) {
      value = bench_.op(Op::select,
                        {bench_.op(Op::equal, {value, value}), value, bench_.number(type, 77)});
    }
    const Type bits = is_float(type) ? integer_type(size_of(type), true) : type;
    return bench_.as(Op::cast, Type::int64, bench_.as(Op::reinterpret, bits, value));
  }

  constexpr void row(ExprId value) {
    const ExprId one =
        lanes_ == 1 ? value : p_.make(Op::lane, p_[value].type, 1, {value, p_.use(k_)});
    const ExprId offset = plus(p_, add(p_, first_, p_.use(k_)), pair_count * rows_++);
    body_.push_back(p_.loop(LoopKind::serial, k_, p_.index(lanes_),
                            p_.store(p_.load(results_, {offset}), as_result(one))));
  }

  constexpr void arithmetic() {
    for (int code = static_cast<int>(Op::add); code <= static_cast<int>(Op::not_equal); ++code) {
      const auto op = static_cast<Op>(code);
      const bool exists = is_float(type_) ? op == Op::div || !(is_division(op) || is_bitwise(op))
                                          : lanes_ == 1 || !is_division(op);
      if (exists) {
        row(bench_.op(op, {a_, b_}));
      }
    }
    row(bench_.op(Op::negate, {a_}));
  }

  constexpr void bits() {
    const ExprId highest = bench_.spread(p_.constant(type_, extreme_of(type_, true)), lanes_);
    row(bench_.op(Op::less, {a_, highest}));
    row(bench_.op(Op::shift_right, {highest, b_}));
    if (type_ == Type::int32 && can_run(MachineOp::dot_pairs)) {
      row(bench_.op(Op::dot_pairs, {a_, b_, highest}));
    }
    if (type_ == Type::int32 && can_run(MachineOp::dot_quads)) {
      row(bench_.op(Op::dot_quads, {a_, b_, a_}));
    }
    row(bench_.op(Op::shift_left, {a_, bench_.number(type_, 3, lanes_)}));
    if (lanes_ == 1) {
      row(bench_.op(Op::floor_div, {a_, bench_.number(type_, 4)}));
      row(bench_.op(Op::floor_mod, {a_, bench_.number(type_, 4)}));
    }
  }

  constexpr void maths() {
    row(bench_.op(Op::fma, {a_, b_, a_}));
    for (int code = 0; code < math_count; ++code) {
      const auto function = static_cast<Math>(code);
      if (arity_of(function) == 1 && (lanes_ == 1 || function == Math::sqrt)) {
        row(bench_.op(Op::math, {a_}, code));
      } else if (lanes_ == 1) {
        // The sum hides which zero fmin and fmax chose.
        row(bench_.op(Op::add, {bench_.op(Op::math, {a_, b_}, code), bench_.number(type_, 0)}));
      }
    }
  }

  constexpr void casts() {
    const ExprId zero = bench_.number(type_, 0, lanes_);
    const ExprId is_small =
        bench_.op(Op::logical_and, {bench_.op(Op::less, {zero, a_}),
                                    bench_.op(Op::less, {a_, bench_.number(type_, 127, lanes_)})});
    for (const Type to : c::types) {
      const bool exists =
          lanes_ == 1 || (to != Type::boolean && size_of(to) * lanes_ <= vector_bytes_);
      const bool must_fit = lanes_ > 1 && is_float(type_) && is_integer(to);
      if (exists && !is_half(to)) {
        row(bench_.as(Op::cast, to, must_fit ? bench_.op(Op::select, {is_small, a_, zero}) : a_));
      }
    }
  }

  /// A loaded mask has lanes of one byte, and a comparison's are as wide as the type.
  constexpr void masks() {
    const ExprId wide = bench_.op(Op::less, {a_, b_});
    const ExprId is_early = less(p_, p_.use(i_), p_.index(3));
    row(bench_.op(Op::logical_and, {truth_, wide}));
    row(bench_.op(Op::logical_or, {wide, bench_.op(Op::logical_not, {truth_})}));
    row(bench_.op(Op::select, {wide, truth_, bench_.op(Op::equal, {a_, b_})}));
    row(bench_.op(Op::select, {is_early, truth_, wide}, 1));
    row(bench_.op(Op::select, {wide, a_, b_}));
    row(bench_.op(Op::logical_or, {bench_.spread(is_early, lanes_), wide}));
    if (lanes_ > 1) {
      const VarId lane = bench_.counter("lane");
      row(bench_.op(Op::select,
                    {is_early, p_.per_lane(lane, lanes_, less(p_, p_.use(lane), p_.use(i_))), wide},
                    1));
    }
    body_.push_back(p_.store(load(truths_, pair_count), wide));
  }

  constexpr void accesses() {
    body_.push_back(p_.store(load(kept_), b_, StmtFlag::non_temporal));
    body_.push_back(
        p_.statement(StmtKind::prefetch, p_.load(kept_, {plus(p_, first_, -max_extent)}), {}));
    if (lanes_ > 1) {
      const ExprId count =
          plus(p_, binary(p_, Op::floor_mod, p_.use(i_), p_.index(lanes_ + 3)), -1);
      const auto masked = [&](BufferId buffer, std::int64_t offset) {
        return p_.load(buffer, {plus(p_, first_, offset), count}, lanes_);
      };
      row(masked(left_, 0));
      row(masked(truths_, 0));
      body_.push_back(p_.store(masked(kept_, pair_count), a_));
      body_.push_back(p_.store(masked(truths_, 0), bench_.op(Op::logical_not, {truth_})));
    }
  }

  Bench& bench_;
  Program& p_;
  Type type_;
  int lanes_;
  int vector_bytes_;
  bool is_walked_;
  BufferId left_ = bench_.tensor("left", type_, ParameterKind::input);
  BufferId right_ = bench_.tensor("right", type_, ParameterKind::input);
  BufferId kept_ = bench_.tensor("kept", type_, ParameterKind::inout);
  BufferId truths_ = bench_.tensor("truths", Type::boolean, ParameterKind::inout);
  BufferId results_ = bench_.tensor("results", Type::int64, ParameterKind::output);
  VarId i_ = bench_.counter("i");
  VarId k_ = bench_.counter("k");
  ExprId first_ = affine(p_, p_.use(i_), lanes_, 0);
  ExprId a_ = load(left_);
  ExprId b_ = load(right_);
  ExprId truth_ = load(truths_);
  Vector<StmtId> body_;
  std::int64_t rows_ = 0;
};

template <class T>
T awkward(std::int64_t position) {
  const double reals[] = {0,   -0.0, 1,     -1,  0.3,  2.5,   -7.5,     100,
                          256, -129, 65536, 3e9, 1e19, -1e30, HUGE_VAL, std::nan("")};
  const std::int64_t wholes[] = {0,
                                 1,
                                 -1,
                                 2,
                                 7,
                                 -7,
                                 8,
                                 15,
                                 31,
                                 32,
                                 63,
                                 64,
                                 0x1234'5678'9abc'def1,
                                 INT64_MIN >> (64 - 8 * sizeof(T)),
                                 INT64_MAX >> (64 - 8 * sizeof(T)),
                                 257};
  return AnyFloat<T>
             ? from_bits<T>(exact::convert(type_of<T>, Type::float64, to_bits(reals[position])))
             : from_bits<T>(wholes[position]);
}

/// All that `kernel` writes.
template <class T, class AnyKernel>
std::vector<std::int64_t> outcome(const AnyKernel& kernel) {
  std::vector<T> left;
  std::vector<T> right;
  alignas(64) std::array<T, 2 * pair_count> kept{};
  std::array<bool, 2 * pair_count> truths{};
  for (std::int64_t i = 0; i < pair_count; ++i) {
    left.push_back(awkward<T>(i % value_count));
    right.push_back(awkward<T>(i / value_count));
    truths.at(static_cast<std::size_t>(i)) = i % 3 == 0;
  }
  std::vector<std::int64_t> results(most_rows * pair_count);
  kernel(view(left), view(right), view(kept), view(truths), view(results));
  for (const T element : kept) {
    results.push_back(to_bits(element));
  }
  results.insert(results.end(), truths.begin(), truths.end());
  return results;
}

template <class T, class AnyKernel>
void check_against_interpreter(const ir::Function& function, const AnyKernel& kernel) {
  const std::vector<std::int64_t> expected = outcome<T>(interpret(function));
  const std::vector<std::int64_t> got = outcome<T>(kernel);
  const std::int64_t position = std::ranges::mismatch(got, expected).in1 - got.begin();
  INFO("row " << position / pair_count << ", pair " << position % pair_count);
  CHECK(position == std::ssize(got));
}

template <class T, int Lanes = cpu::native().lanes<T>()>
void check_walker() {
  constexpr int vector_bytes = cpu::native().vector_bytes;
  constexpr auto build = [](Bench& bench) {
    Table(bench, type_of<T>, vector_bytes == 0 ? 1 : Lanes, vector_bytes, true).build();
  };
  check_against_interpreter<T>(function_of(build), walked(build));
}

}  // namespace

TEMPLATE_TEST_CASE("emitted and saved code has every operation", "", std::int8_t, std::int16_t,
                   std::int32_t, std::int64_t, std::uint8_t, std::uint16_t, std::uint32_t,
                   std::uint64_t, float16, bfloat16, float, double) {
  const int bytes = std::max(32, cpu::host().vector_bytes);
  for (const int lanes :
       std::set{1, 2, cpu::avx2().lanes<TestType>(), bytes / size_of(type_of<TestType>)}) {
    const ir::Function function =
        function_of([&](Bench& bench) { Table(bench, type_of<TestType>, lanes, bytes).build(); });
    const Module loaded = module_from_json(to_json(function));
    CHECK(structural_equal(loaded.only(), function));
    check_against_interpreter<TestType>(function, jit(loaded, harness::jit_options()));
  }
}

TEST_CASE("the walker has every operation") {
  check_walker<std::uint16_t, 1>();
  check_walker<float, 1>();
  check_walker<std::int8_t, 2>();
  check_walker<float>();
  check_walker<double>();
  check_walker<std::int32_t>();
  check_walker<bfloat16>();
}

TEST_CASE("sibling statements can allocate one buffer, and bind one variable") {
  constexpr auto build = [](Bench& bench) {
    Program& p = bench.p;
    const BufferId out = bench.tensor("out", Type::int64, ParameterKind::inout);
    const BufferId scratch = p.add_buffer(
        {.name = {"scratch"}, .type = Type::int64, .storage = Storage::stack, .size = p.index(1)});
    const VarId i = bench.counter("i");
    const ExprId kept = p.load(scratch, {p.index(0)});
    const ExprId element = p.load(out, {p.use(i)});
    const StmtId doubling = p.allocate(
        {scratch},
        p.block({p.store(kept, element), p.store(element, bench.op(Op::add, {kept, kept}))}));
    const StmtId noted =
        p.statement(StmtKind::annotation, {}, p.index(0), {doubling}, p.add_label({"note"}));
    const StmtId first = p.let(i, p.index(0), noted);
    bench.code.body = p.block({first, p.loop(LoopKind::parallel, i, p.index(2), noted), first});
  };
  std::vector<std::int64_t> out{1, 1};
  walked(build)(view(out));
  interpret(function_of(build))(view(out));
  jit(function_of(build), harness::jit_options())(view(out));
  CHECK(out == std::vector<std::int64_t>{512, 8});
}
