#include <weft/runtime/cuda/kernel_writer.h>

#include <algorithm>
#include <bit>

namespace weft::detail::cuda {
namespace {

constexpr int64_t kMostBlocks = std::numeric_limits<int32_t>::max();
constexpr size_t kMostArgumentBytes = 32764;
// A merged launch has room for so many members. Its arguments are the first block of each, and
// then their own arguments.
constexpr int64_t kMostMembers = 64;

void add_member(Launch& merged, const Launch& member) {
  const size_t start = kMostMembers + merged.members * member.arguments.size();
  merged.arguments[merged.members++] = merged.blocks;
  merged.blocks += member.blocks;
  std::ranges::copy(member.arguments, &merged.arguments[start]);
  for (const auto& [argument, view] : member.pointers)
    merged.pointers.emplace_back(start + argument, view);
}

// It has only `first` as a member so far.
Launch merged_launch_of(const Launch& first) {
  Launch merged{.code = first.code, .members = 0};
  merged.arguments.assign(kMostMembers * (1 + first.arguments.size()), kMostBlocks);
  add_member(merged, first);
  return merged;
}

bool has_room(const Launch& launch, const Launch& member) {
  const size_t words = kMostMembers * (1 + member.arguments.size());
  return launch.members < kMostMembers && launch.blocks + member.blocks < kMostBlocks &&
         words * sizeof(int64_t) <= kMostArgumentBytes;
}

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
  line("const Index item = Index(block) * kBlockThreads + Index(threadIdx.x);");
  line("if (item >= {}) return;", size(count));
  launch_.blocks = ceil_div(count, kBlockThreads);
}

void KernelWriter::note_read(const View& view) {
  const std::vector<Buffer>& buffers = program_.buffers;
  std::vector<View>& cached = cached_[view.buffer];
  if (std::ranges::count(cached, view) > 0) return;
  int64_t room = buffers[view.buffer].bytes();
  for (const View& other : cached) room -= bytes_behind(other, buffers);
  bytes_ += std::clamp<int64_t>(room, 0, bytes_behind(view, buffers));
  cached.push_back(view);
}

void KernelWriter::note_written(const View& view) {
  bytes_ += bytes_behind(view, program_.buffers);
  cached_[view.buffer].push_back(view);
}

void KernelWriter::forget_what_is_cached() { cached_.clear(); }

void KernelWriter::launch(std::optional<int64_t> blocks) {
  launch_.blocks = blocks.value_or(launch_.blocks);
  if (launch_.blocks > kMostBlocks) fail("a CUDA kernel would need {} blocks", launch_.blocks);
  // The argument is always there, so that the code is the same with checks and without.
  const std::string status = pointer(program_.status());
  const std::string guard = word(program_.may_follow_a_failure() ? 1 : 0);
  if (launch_.arguments.size() * sizeof(int64_t) > kMostArgumentBytes) {
    fail("a CUDA kernel would need {} arguments", launch_.arguments.size());
  }
  launch_.code = fmt::format("using Index = {};\nif ({} != 0 && *{} != 0) return;\n{}",
                             largest_size_ > program_.limits.narrow_indices ? "i64" : "i32", guard,
                             status, body_);
  program_.add(std::move(launch_), {.bytes = std::max<int64_t>(bytes_, 1)});
}

KernelSource Launch::source() const {
  const std::string start =
      members == 1 ? fmt::format("(const Arguments<{}> a) {{\nconst u32 block = blockIdx.x;\n",
                                 arguments.size())
                   : fmt::format(
                         "(const __grid_constant__ Merged<{}, {}> all) {{\n"
                         "const int own = all.member_of(blockIdx.x);\n"
                         "const auto& a = all.members[own];\n"
                         "const u32 block = blockIdx.x - u32(all.first_blocks[own]);\n",
                         kMostMembers, arguments.size() / kMostMembers - 1);
  const std::string whole = start + code + "}\n";
  const std::string name = fmt::format("weft_{:016x}", std::hash<std::string>()(whole));
  // Without a number of blocks to aim for, the assembler spills registers to fit one more.
  return {name, fmt::format("extern \"C\" __global__ void __launch_bounds__(kBlockThreads, 2) {}{}",
                            name, whole)};
}

void merge_equal_launches(std::vector<Program::Step>& steps, size_t first) {
  std::map<std::string, size_t> latest_with_code;
  size_t kept = first;
  for (size_t index = first; index < steps.size(); ++index) {
    const Launch& member = std::get<Launch>(steps[index].work);
    const auto [latest, is_new] = latest_with_code.try_emplace(member.code, kept);
    Program::Step& earlier = steps[latest->second];
    if (is_new || !has_room(std::get<Launch>(earlier.work), member)) {
      latest->second = kept;
      std::swap(steps[kept++], steps[index]);
      continue;
    }
    auto& merged = std::get<Launch>(earlier.work);
    if (merged.members == 1) merged = merged_launch_of(merged);
    add_member(merged, member);
    earlier.effort.bytes += steps[index].effort.bytes;
  }
  steps.erase(steps.begin() + static_cast<std::ptrdiff_t>(kept), steps.end());
}

}  // namespace weft::detail::cuda
