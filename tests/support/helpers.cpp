#include "support/helpers.h"

#include <fmt/format.h>

#include <atomic>
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <numeric>

namespace weft {
namespace {

// Every plan of every test is then checked between its passes.
[[maybe_unused]] const int kVerifiesPlans = setenv("WEFT_VERIFY_PLANS", "1", 1);

}  // namespace

using testing::AssertionFailure;
using testing::AssertionResult;
using testing::AssertionSuccess;

Tensor tensor(const Shape& shape, const Values& values, DType dtype) {
  return Tensor::of(shape, values).astype(dtype);
}

Tensor vector_of(const Values& values, DType dtype) {
  return tensor({values.size()}, values, dtype);
}

Tensor counting(const Shape& shape, DType dtype) {
  Values values(shape.element_count().value());
  std::iota(values.begin(), values.end(), 0);
  return tensor(shape, values, dtype);
}

Tensor random_tensor(const Shape& shape, uint64_t seed, DType dtype, double low, double high) {
  Tensor values = init::uniform(low, high)(shape, DType::f64, seed);
  if (!is_float(dtype)) {
    for (double& value : values.data<double>()) value = std::floor(value);
  }
  return values.astype(dtype);
}

reference::Array to_array(const Tensor& value) {
  return {value.shape().extents(), value.to_vector<double>()};
}

Node given(const Tensor& value) {
  static std::atomic<int> count = 0;
  return variable(fmt::format("given{}", count++), value);
}

Node whole_numbers(const Shape& shape, uint64_t seed, DType dtype) {
  return given(random_tensor(shape, seed, DType::i64, -3, 4).astype(dtype));
}

Node given(const Values& values, DType dtype) { return given(vector_of(values, dtype)); }

AssertionResult is_near(const Tensor& actual, const reference::Array& expected, double tolerance) {
  if (actual.shape() != Shape(expected.dims)) {
    return AssertionFailure() << "the shape is " << actual.shape() << ", not "
                              << Shape(expected.dims);
  }
  const Values values = actual.to_vector<double>();
  for (size_t index = 0; index < values.size(); ++index) {
    const double got = values[index];
    const double wanted = expected.values.at(index);
    if (got == wanted || (std::isnan(got) && std::isnan(wanted))) continue;
    if (std::isfinite(wanted) && std::abs(got - wanted) <= tolerance * (1 + std::abs(wanted)))
      continue;
    return AssertionFailure() << fmt::format("element {} is {}, not {}", index, got, wanted);
  }
  return AssertionSuccess();
}

AssertionResult is_near(const Tensor& actual, const Tensor& expected, double tolerance) {
  if (actual.dtype() != expected.dtype()) {
    return AssertionFailure() << "the dtype is " << actual.dtype() << ", not " << expected.dtype();
  }
  return is_near(actual, to_array(expected), tolerance);
}

AssertionResult has_same_bits(const Tensor& actual, const Tensor& expected) {
  if (AssertionResult near = is_near(actual, expected); !near) return near;
  if (std::ranges::equal(actual.bytes(), expected.bytes())) return AssertionSuccess();
  return AssertionFailure() << "the values are equal, but their bits are not";
}

std::vector<ExecutorOptions> all_options() {
  std::vector<ExecutorOptions> all(8);
  for (unsigned off = 0; off < all.size(); ++off) {
    all[off] = {
        .lazy_reshape = (off & 1U) == 0, .reuse_buffers = (off & 2U) == 0, .fuse = (off & 4U) == 0};
  }
  return all;
}

std::string describe(const ExecutorOptions& options) {
  return fmt::format("lazy_reshape {}, reuse_buffers {}, fuse {}", options.lazy_reshape,
                     options.reuse_buffers, options.fuse);
}

AssertionResult gives(const Node& node, const Values& expected, double tolerance,
                      const Feeds& feeds) {
  for (const ExecutorOptions& options : all_options()) {
    const Tensor actual = Executor(options).evaluate(node, feeds);
    if (actual.size() != std::ssize(expected)) {
      return AssertionFailure() << "the shape is " << actual.shape();
    }
    AssertionResult near = is_near(actual, {actual.shape().extents(), expected}, tolerance);
    if (!near) return near << " with " << describe(options);
  }
  return AssertionSuccess();
}

Node derivative(const Node& y, const Node& x, int order) {
  Node result = y;
  for (int taken = 0; taken < order; ++taken) result = gradients(reduce_sum(result), {x})[0];
  return result;
}

TemporaryFolder::TemporaryFolder() {
  std::string pattern = std::filesystem::temp_directory_path() / "weft-test-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) throw std::runtime_error("cannot make " + pattern);
  path_ = pattern;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::filesystem::path TemporaryFolder::write(const std::string& name,
                                             const std::string& contents) const {
  std::ofstream(path_ / name, std::ios::binary) << contents;
  return path_ / name;
}

EnvironmentSetting::EnvironmentSetting(const char* name, const char* value) : name_(name) {
  if (const char* const before = std::getenv(name)) before_ = before;
  setenv(name, value, 1);
}

EnvironmentSetting::~EnvironmentSetting() {
  before_ ? setenv(name_, before_->c_str(), 1) : unsetenv(name_);
}

std::vector<std::string> kernels_of(const Function& function, const Tensors& feeds) {
  std::vector<std::string> works;
  for (const KernelProfile& kernel : function.profile(feeds, 1).kernels)
    works.push_back(kernel.work);
  return works;
}

std::string read_file(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

std::string error_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "(nothing was thrown)";
}

}  // namespace weft
