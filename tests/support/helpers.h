#pragma once

#include <weft/testing.h>
#include <weft/weft.h>

#include <gmock/gmock.h>

#include <filesystem>
#include <limits>

#include "support/reference.h"

namespace weft {

constexpr double kInf = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

using Nodes = std::vector<Node>;
using Tensors = std::vector<Tensor>;
using Values = std::vector<double>;

Tensor tensor(const Shape& shape, const Values& values, DType dtype = DType::f32);
Tensor vector_of(const Values& values, DType dtype = DType::f32);
/// 0, 1, 2, ...
Tensor counting(const Shape& shape, DType dtype = DType::f32);
Tensor random_tensor(const Shape& shape, uint64_t seed, DType dtype = DType::f32, double low = -1,
                     double high = 1);
reference::Array to_array(const Tensor& value);

/// A variable with a name of its own, because one that is a constant may be folded away.
Node given(const Tensor& value);
Node given(const Values& values, DType dtype = DType::f32);
/// Small ones, whose products and sums are exact in every float type's accumulator.
Node whole_numbers(const Shape& shape, uint64_t seed, DType dtype);

/// Each element within `tolerance * (1 + |expected|)`. NaN matches NaN.
testing::AssertionResult is_near(const Tensor& actual, const reference::Array& expected,
                                 double tolerance = 0);
testing::AssertionResult is_near(const Tensor& actual, const Tensor& expected,
                                 double tolerance = 0);
testing::AssertionResult has_same_bits(const Tensor& actual, const Tensor& expected);

/// Every combination of lazy_reshape, reuse_buffers and fuse, starting with the default.
std::vector<ExecutorOptions> all_options();
std::string describe(const ExecutorOptions& options);

/// Whether `node` has these elements under every combination of options.
testing::AssertionResult gives(const Node& node, const Values& expected, double tolerance = 0,
                               const Feeds& feeds = {});

/// The gradient at `x` of the sum of `y`, taken `order` times.
Node derivative(const Node& y, const Node& x, int order = 1);

/// A fresh folder that goes away with this object.
class TemporaryFolder {
 public:
  TemporaryFolder();
  ~TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  std::filesystem::path operator/(const std::string& name) const { return path_ / name; }
  std::filesystem::path write(const std::string& name, const std::string& contents) const;

 private:
  std::filesystem::path path_;
};

/// Sets an environment variable for as long as it lives.
class EnvironmentSetting {
 public:
  EnvironmentSetting(const char* name, const char* value);
  ~EnvironmentSetting();
  EnvironmentSetting(const EnvironmentSetting&) = delete;
  EnvironmentSetting& operator=(const EnvironmentSetting&) = delete;

 private:
  const char* name_;
  std::optional<std::string> before_;
};

/// What each kernel of a function's plan does, as its profile says.
std::vector<std::string> kernels_of(const Function& function, const Tensors& feeds = {});

std::string read_file(const std::filesystem::path& path);

/// The message of the Error that `action` throws, or else a note that it did not.
std::string error_of(const std::function<void()>& action);

}  // namespace weft

#define EXPECT_ERROR(statement, text) \
  EXPECT_THAT(::weft::error_of([&] { statement; }), ::testing::HasSubstr(text))
