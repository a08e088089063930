#include <weft/graph/elements.h>
#include <weft/graph/format.h>
#include <weft/inspect/compare.h>

#include <cmath>

namespace weft {

using namespace detail;

namespace {

constexpr size_t kMostListed = 5;

struct Difference {
  int64_t position;
  double distance;
  double allowed;
};

template <class T>
double distance_between(T a, T b) {
  if constexpr (std::integral<T>) {
    // Exact, where doubles would not tell large neighbours apart.
    return static_cast<double>(static_cast<uint64_t>(std::max(a, b)) -
                               static_cast<uint64_t>(std::min(a, b)));
  } else {
    const auto x = convert<double>(a);
    const auto y = convert<double>(b);
    if (x == y || (std::isnan(x) && std::isnan(y))) return 0;
    return std::isfinite(x) && std::isfinite(y) ? std::abs(x - y) : INFINITY;
  }
}

}  // namespace

std::optional<std::string> describe_difference(const Tensor& actual, const Tensor& expected,
                                               double tolerance, double relative_tolerance) {
  for (const double bound : {tolerance, relative_tolerance}) {
    if (!(bound >= 0 && std::isfinite(bound))) fail("a tolerance cannot be {}", bound);
  }
  if (actual.dtype() != expected.dtype() || actual.shape() != expected.shape()) {
    return fmt::format("it is {} {}, not {} {}", actual.dtype(), actual.shape(), expected.dtype(),
                       expected.shape());
  }
  std::vector<Difference> differences;
  visit_dtype(actual.dtype(), [&]<class T>(T) {
    const std::span<const T> got = actual.data<T>();
    const std::span<const T> wanted = expected.data<T>();
    for (int64_t i = 0; i < std::ssize(got); ++i) {
      const double size = std::abs(convert<double>(wanted[i]));
      const double allowed = tolerance + (std::isfinite(size) ? relative_tolerance * size : 0);
      const double distance = distance_between(got[i], wanted[i]);
      if (distance > allowed) differences.push_back({i, distance, allowed});
    }
  });
  if (differences.empty()) return std::nullopt;

  std::string text = fmt::format("{} of {} elements differ{}:", differences.size(), actual.size(),
                                 differences.size() > kMostListed ? ", and the worst are" : "");
  std::ranges::stable_sort(differences, std::greater<>(),
                           [](const Difference& x) { return x.distance - x.allowed; });
  differences.resize(std::min(differences.size(), kMostListed));
  for (const auto& [position, distance, allowed] : differences) {
    text += fmt::format("\n  {} is {}, not {}: off by {:.3g}, where {:.3g} is allowed",
                        index_text(unravel(position, actual.shape().extents())),
                        element_text(actual, position), element_text(expected, position), distance,
                        allowed);
  }
  return text;
}

}  // namespace weft
