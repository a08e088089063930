#include "cuda/stand_in/libraries.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

namespace stand_in {

using namespace weft;
using detail::cuda::BlasMatrix;
using detail::cuda::GemmCall;

namespace {

// The bytes of a batch of matrices whose op() has this shape.
std::span<std::byte> checked_extent(const BlasMatrix& x, int64_t rows, int64_t cols,
                                    int64_t batches, DType dtype, const GuardedMemory& memory) {
  if (x.transposed) std::swap(rows, cols);
  require(x.leading >= rows, "a leading dimension is at least the rows as stored");
  require(x.batch_stride >= 0, "a batch stride is not negative");
  require(reinterpret_cast<uintptr_t>(x.data) % size_of(dtype) == 0,
          "a matrix is aligned to its type");
  const int64_t bytes =
      ((batches - 1) * x.batch_stride + (cols - 1) * x.leading + rows) * size_of(dtype);
  require(memory.holds(x.data, bytes), "a matrix lies in device memory");
  return {x.data, static_cast<size_t>(bytes)};
}

template <class T>
T& element(const BlasMatrix& x, int64_t batch, int64_t row, int64_t col) {
  if (x.transposed) std::swap(row, col);
  return reinterpret_cast<T*>(x.data)[batch * x.batch_stride + row + col * x.leading];
}

double activated(detail::cuda::Activation activation, double x) {
  using detail::cuda::Activation;
  if (activation == Activation::relu) return x < 0 ? 0 : x;
  if (activation == Activation::none) return x;
  return x / 2 * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x)));
}

template <class T, class Result>
void typed_gemm(const GemmCall& call) {
  for (int64_t batch = 0; batch < call.batches; ++batch) {
    for (int64_t col = 0; col < call.n; ++col) {
      for (int64_t row = 0; row < call.m; ++row) {
        auto& result = element<Result>(call.c, batch, row, col);
        double total = call.adds ? static_cast<double>(result) : 0;
        if (call.has_bias) total += reinterpret_cast<const Result*>(call.bias)[row];
        for (int64_t k = 0; k < call.k; ++k) {
          total += static_cast<double>(element<T>(call.a, batch, row, k)) *
                   element<T>(call.b, batch, k, col);
        }
        result = static_cast<Result>(activated(call.activation, total));
      }
    }
  }
}

template <class Half>
void gemm_of_halves(const GemmCall& call) {
  is_half(call.result_dtype) ? typed_gemm<Half, Half>(call) : typed_gemm<Half, float>(call);
}

template <class T, class Running>
void typed_running_sums(const std::byte* in, int64_t lines, int64_t length, std::byte* out) {
  Running total = 0;
  for (int64_t at = 0; at < lines * length; ++at) {
    total = (at % length == 0 ? 0 : total) + reinterpret_cast<const T*>(in)[at];
    reinterpret_cast<T*>(out)[at] = static_cast<T>(total);
  }
}

template <class T>
void typed_sum(const std::byte* in, int64_t count, std::byte* out) {
  const auto* first = reinterpret_cast<const T*>(in);
  *reinterpret_cast<T*>(out) = static_cast<T>(std::accumulate(first, first + count, 0.0));
}

}  // namespace

void require(bool holds, const char* rule) {
  if (!holds) throw std::logic_error(std::string("a rule of CUDA was broken: ") + rule);
}

bool are_apart(std::span<std::byte> a, std::span<std::byte> b) {
  return a.data() + a.size() <= b.data() || b.data() + b.size() <= a.data();
}

void check_gemm(const GemmCall& call, const GuardedMemory& memory) {
  const auto& [dtype, m, n, k, batches, a, b, c, adds, workspace, result_dtype, has_bias, bias,
               activation] = call;
  require(result_dtype == arithmetic_dtype(dtype) || result_dtype == dtype,
          "C has the type of the operands, or of their sums");
  require(!adds || (!is_half(result_dtype) && !call.has_epilogue()),
          "a partial sum is left as it is");
  require(!has_bias || memory.holds(bias, m * size_of(result_dtype)),
          "a bias lies in device memory");
  for (const std::byte* start : std::array<const std::byte*, 4>{a.data, b.data, c.data, bias}) {
    require(!call.has_epilogue() || reinterpret_cast<uintptr_t>(start) % 16 == 0,
            "the addresses are aligned as cuBLASLt was told");
  }
  require(is_float(dtype), "cuBLAS multiplies floats");
  require(std::min({m, n, k, batches}) > 0, "a product is not empty");
  require(!c.transposed, "C is not transposed");
  require(batches == 1 || c.batch_stride >= (n - 1) * c.leading + m,
          "the matrices of C do not overlap");
  require(reinterpret_cast<uintptr_t>(workspace.data()) % 256 == 0,
          "the workspace is aligned to 256 bytes");
  require(memory.holds(workspace.data(), std::ssize(workspace)),
          "the workspace lies in device memory");
  const std::span result = checked_extent(c, m, n, batches, result_dtype, memory);
  for (const std::span operand : {checked_extent(a, m, k, batches, dtype, memory),
                                  checked_extent(b, k, n, batches, dtype, memory)}) {
    require(are_apart(operand, result) && are_apart(operand, workspace),
            "operands are not written");
  }
  require(are_apart(result, workspace), "C is not in the workspace");
}

void gemm(const GemmCall& call) {
  switch (call.dtype) {
    case DType::f16: return gemm_of_halves<Float16>(call);
    case DType::bf16: return gemm_of_halves<BFloat16>(call);
    case DType::f32: return typed_gemm<float, float>(call);
    default: return typed_gemm<double, double>(call);
  }
}

void sum(DType dtype, const std::byte* in, int64_t count, std::byte* out) {
  require(dtype == DType::f32 || dtype == DType::f64, "the sum is built for f32 and f64");
  (dtype == DType::f32 ? typed_sum<float> : typed_sum<double>)(in, count, out);
}

void sort(const detail::cuda::SortCall& call) {
  const auto* keys = reinterpret_cast<const uint64_t*>(call.keys);
  std::vector<int64_t> order(call.count);
  std::iota(order.begin(), order.end(), 0);
  // A radix sort sees only the bits that it is told of.
  std::ranges::stable_sort(order, {}, [&](int64_t at) { return keys[at] << (64 - call.key_bits); });
  for (int64_t at = 0; at < call.count; ++at) {
    reinterpret_cast<uint64_t*>(call.sorted_keys)[at] = keys[order[at]];
    reinterpret_cast<uint64_t*>(call.sorted_values)[at] =
        reinterpret_cast<const uint64_t*>(call.values)[order[at]];
  }
}

void running_sums(DType dtype, const std::byte* in, int64_t lines, int64_t length, std::byte* out) {
  const auto typed = dtype == DType::f32   ? typed_running_sums<float, double>
                     : dtype == DType::f64 ? typed_running_sums<double, double>
                                           : typed_running_sums<uint64_t, uint64_t>;
  typed(in, lines, length, out);
}

}  // namespace stand_in
