#include <weft/runtime/cuda/kernel_writer.h>

#include <bit>

namespace weft::detail::cuda {
namespace {

constexpr int64_t kMostBlocks = std::numeric_limits<int32_t>::max();
constexpr size_t kMostArgumentBytes = 32764;

}  // namespace

std::string KernelWriter::word(int64_t value) {
  launch_.arguments.push_back(value);
  return fmt::format("a.at[{}]", launch_.arguments.size() - 1);
}

std::string KernelWriter::size(int64_t value) {
  largest_size_ = std::max(largest_size_, std::abs(value));
  return fmt::format("Index({})", word(value));
}

std::string KernelWriter::pointer(const View& view) {
  launch_.pointers.emplace_back(launch_.arguments.size(), view);
  return fmt::format("(({}*){})", view.dtype, word(0));
}

std::string KernelWriter::offset(const View& view, const Coordinates& at) {
  std::vector<std::string> terms;
  int64_t reach = 0;
  for (int axis = 0; axis < view.rank(); ++axis) {
    const int64_t stride = view.strides[axis];
    reach += std::abs(stride) * view.dims[axis];
    if (stride == 0 || at[axis].empty()) continue;
    terms.push_back(stride == 1 ? at[axis] : fmt::format("{} * {}", at[axis], size(stride)));
  }
  largest_size_ = std::max(largest_size_, reach);
  return terms.empty() ? "0" : fmt::to_string(fmt::join(terms, " + "));
}

void KernelWriter::split(const std::string& number, const Extents& dims,
                         const std::vector<int>& axes, Coordinates& at) {
  if (axes.empty()) return;
  std::string rest = fresh('c');
  line("const Index {} = {};", rest, number);
  for (size_t i = axes.size() - 1; i > 0; --i) {
    // Granlund and Montgomery's multiplier, for the 32-bit case.
    const auto divisor = static_cast<uint64_t>(dims[axes[i]]);
    const auto shift = std::min<int64_t>(std::bit_width(divisor - 1), 31);
    const uint64_t multiplier = (((uint64_t{1} << shift) - divisor) << 32) / divisor + 1;
    const std::string length = size(dims[axes[i]]);
    const std::string outer = fresh('c');
    const std::string factor = word(static_cast<int64_t>(multiplier));
    line("const Index {0} = kSame<Index, i32> ? quotient(i32({1}), {2}, {3}) : {1} / {4};", outer,
         rest, factor, word(shift), length);
    at[axes[i]] = fresh('c');
    line("const Index {} = {} - {} * {};", at[axes[i]], rest, outer, length);
    rest = outer;
  }
  at[axes[0]] = rest;
}

void KernelWriter::one_thread_each(int64_t count) {
  line("const Index item = Index(blockIdx.x) * kBlockThreads + Index(threadIdx.x);");
  line("if (item >= {}) return;", size(count));
  launch_.blocks = ceil_div(count, kBlockThreads);
}

void KernelWriter::launch(std::optional<int64_t> blocks) {
  launch_.blocks = blocks.value_or(launch_.blocks);
  if (launch_.blocks > kMostBlocks) fail("a CUDA kernel would need {} blocks", launch_.blocks);
  // The argument is always there, so that the code is the same with checks and without.
  const std::string status = pointer(program_.status());
  const std::string guard = word(program_.may_follow_a_failure() ? 1 : 0);
  if (launch_.arguments.size() * sizeof(int64_t) > kMostArgumentBytes) {
    fail("a CUDA kernel would need {} arguments", launch_.arguments.size());
  }
  const std::string code = fmt::format(
      "(const Arguments<{}> a) {{\nusing Index = {};\nif ({} != 0 && *{} != 0) return;\n{}}}\n",
      launch_.arguments.size(), largest_size_ > program_.limits.narrow_indices ? "i64" : "i32",
      guard, status, body_);
  const std::string name = fmt::format("weft_{:016x}", std::hash<std::string>()(code));
  // Without a number of blocks to aim for, the assembler spills registers to fit one more.
  launch_.source = {
      name, fmt::format("extern \"C\" __global__ void __launch_bounds__(kBlockThreads, 2) {}{}",
                        name, code)};
  program_.add(std::move(launch_));
}

}  // namespace weft::detail::cuda
