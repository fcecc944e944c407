// What is asked of a temporary either owns its result, or does not compile.
#include <array>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include <Eigen/Core>

#include <weft/dlpack.hpp>
#include <weft/jit.hpp>

#include "harness/catch.hpp"
#include "vector_add_plan.hpp"

using namespace weft;

namespace {

// Each takes a type as a forwarding reference would deduce it: `T&`, or `T` for a temporary.
template <class T>
concept HasView = requires { view(std::declval<T>()); } || requires { view(std::declval<T>(), 1); };
template <class T>
concept HasWorkspace = requires { workspace(std::declval<T>()); };
template <class T>
concept HasIterators =
    requires { std::declval<T>().begin(); } || requires { std::declval<T>().end(); };
template <class T>
concept HasElements =
    requires { std::declval<T>().data(); } || requires { std::declval<T>().view(); };
template <class T, class Text>
concept HasText = requires { std::declval<T>().template as<Text>(); } ||
                  requires { std::declval<T>().template try_as<Text>(); };
template <class T>
concept HasPointer = requires { std::declval<T>().template get_if<Module>(); };

template <class T>
concept IsKept = requires { view(std::declval<T>()).owner; };

template <class... Owners>
constexpr bool are_kept = ((!IsKept<Owners&> && IsKept<Owners> && IsKept<const Owners>) && ...);
template <class... Lenders>
constexpr bool are_borrowed = ((HasView<Lenders> && !IsKept<Lenders>) && ...);

using Matrix = NdArray<float, 2>;

static_assert(
    are_kept<std::vector<float>, std::array<float, 3>, std::array<const float, 3>,
             std::vector<std::array<float, 3>>, Eigen::MatrixXf, Eigen::Matrix3f, Eigen::ArrayXf>);
static_assert(are_borrowed<float*, std::span<float>, std::span<const float, 3>, View<float, 2>,
                           Eigen::Map<const Eigen::MatrixXf>, Eigen::Block<Eigen::MatrixXf>,
                           Eigen::Transpose<Eigen::MatrixXf>>);
static_assert(HasView<Matrix&> && !HasView<Matrix> && !HasView<const Matrix> && !HasView<float[3]>);
static_assert(HasWorkspace<std::vector<std::byte>&> && HasWorkspace<std::span<std::byte>> &&
              !HasWorkspace<std::vector<std::byte>> && !HasWorkspace<std::array<std::byte, 8>>);
static_assert(HasElements<Matrix&> && !HasElements<Matrix> && !HasElements<const Matrix>);
static_assert(HasIterators<Matrix&> && !HasIterators<Matrix>);
static_assert(HasIterators<List<int>&> && !HasIterators<List<int>>);
static_assert(HasIterators<Module&> && !HasIterators<Module>);
static_assert(HasText<PackedValue&, std::string_view> && HasText<PackedValue, std::string> &&
              !HasText<PackedValue, std::string_view> && !HasText<PackedValue, const char*>);
static_assert(HasPointer<AnyModule&> && !HasPointer<AnyModule>);

template <class... Results>
constexpr bool are_values = (!std::is_reference_v<Results> && ...);

static_assert(
    are_values<decltype(Matrix().extents()), decltype(Matrix()(0, 0)), decltype(List<int>()[0]),
               decltype(List<int>().back()), decltype(Module().add(Module())),
               decltype(Module().only().name()), decltype(Module()["f"].target()),
               decltype(Schedule(cpu::generic()).target()), decltype(get_pass("").info()),
               decltype(AnyModule(Module()).get<Module>()), decltype(PassContext().settings()),
               decltype(std::declval<Group>().compute_root())>);
static_assert((Name("a") + "b").view() == "ab");

}  // namespace

TEST_CASE("what a temporary gives outlives it") {
  const auto text = (Name("left") + "right").view();
  CHECK(std::string(text) == "leftright");

  std::vector<std::string> seen;
  const auto add = [] { return lower(vector_add::plan, "add", cpu::generic()); };
  for (const ir::Function& function : add().add(add().only().with_name("copy"))) {
    seen.push_back(function.name());
  }
  for (const auto& [key, value] : add().only().with_attribute("key", true).attributes()) {
    seen.push_back(key);
  }
  for (const std::string& name : Sequential({"outer", 0, {"needed"}}, {}).info().required) {
    seen.push_back(name);
  }
  for (const std::int64_t extent : Matrix(2, 3).extents()) {
    seen.push_back(std::to_string(extent));
  }
  CHECK(seen == std::vector<std::string>{"add", "copy", "key", "needed", "2", "3"});
}

TEST_CASE("a view keeps a temporary container alive, and so does whatever is made of that view") {
  const auto numbers = [] { return std::vector<float>{1, 2, 3, 4}; };
  const auto row = view(numbers(), 2, 2).slice(0, 1, 2);
  const auto reshaped = view(view(numbers()), shape(4, 1));
  const auto evaluated = view((Eigen::Vector2f(1, 2) * 2).eval());
  const PackedValue packed = view(numbers());
  const DlpackPointer<> lent = to_dlpack(view(numbers()));
  CHECK(to_string(row) == "[[3, 4]]");
  CHECK(reshaped(3, 0) == 4);
  CHECK(to_string(evaluated) == "[2, 4]");
  CHECK(to_string(packed.as<View<float, 1>>()) == "[1, 2, 3, 4]");
  CHECK(to_string(from_dlpack<float, 1>(*lent)) == "[1, 2, 3, 4]");

  std::vector<float> sums(4);
  const std::vector<AnyArgument> arguments{view(numbers()), 2.0F, view(numbers()), view(sums)};
  interpret(vector_add::plan).call(arguments);
  CHECK(sums == std::vector<float>{3, 6, 9, 12});
}

TEST_CASE("a module with a name keeps alive what its functions refer to") {
  const Module module = lower(vector_add::plan, "add").only().with_attribute("key", true);
  const ir::Attribute& attribute = module["add"].attributes().at("key");
  CHECK(&attribute == &module.only().attributes().begin()->second);
}
