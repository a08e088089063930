#include <weft/runtime/execution/derived_store.h>
#include <weft/runtime/ir/same_work.h>

#include <algorithm>

namespace weft::detail {
namespace {

bool is_derived(const Buffer& buffer, const Derivation& derivation) {
  return buffer.kind == Buffer::Kind::variable && buffer.index >= std::ssize(derivation.sources);
}

KernelList placed(KernelList list, const PassOptions& passes) {
  optimize_memory(list, passes);
  return list;
}

bool is_same_list(const KernelList& first, const KernelList& second) {
  const auto same_kernel = [](const Kernel& a, const Kernel& b) {
    return same_work(a, b) && a.outputs == b.outputs && a.after.stores == b.after.stores;
  };
  const auto same_buffer = [](const Buffer& a, const Buffer& b) {
    if (a.kind != b.kind || a.dtype != b.dtype || a.count != b.count || a.index != b.index)
      return false;
    return a.kind != Buffer::Kind::constant || a.value.bytes().data() == b.value.bytes().data() ||
           std::ranges::equal(a.value.bytes(), b.value.bytes());
  };
  return std::ranges::equal(first.kernels, second.kernels, same_kernel) &&
         std::ranges::equal(first.buffers, second.buffers, same_buffer);
}

size_t hash_of(const KernelList& list, const std::vector<std::string>& names) {
  constexpr size_t kHashedBytes = 256;
  size_t hash = 0;
  for (const Kernel& kernel : list.kernels) hash += hash_of_work(kernel);
  for (const std::string& name : names) hash += std::hash<std::string>()(name);
  for (const Buffer& buffer : list.buffers) {
    if (buffer.kind != Buffer::Kind::constant) continue;
    const std::span<const std::byte> bytes = buffer.value.bytes();
    hash += std::hash<std::string_view>()(
        {reinterpret_cast<const char*>(bytes.data()), std::min(bytes.size(), kHashedBytes)});
  }
  return hash;
}

}  // namespace

int64_t bytes_of(const Derivation& derivation) {
  int64_t bytes = 0;
  for (const Buffer& buffer : derivation.list.buffers) {
    if (is_derived(buffer, derivation)) bytes += buffer.bytes();
  }
  return bytes;
}

DerivedValues::DerivedValues(const Derivation& derivation, Backend& backend,
                             const PassOptions& passes)
    : plan_(placed(derivation.list, passes), backend, nullptr),
      plans_variables_(derivation.sources.size()) {
  for (const Buffer& buffer : derivation.list.buffers) {
    if (!is_derived(buffer, derivation)) continue;
    values_.push_back(backend.allocate(buffer.bytes()));
    plans_variables_.push_back(values_.back().get());
  }
}

void DerivedValues::provide(std::span<const int64_t> sources, std::span<Variable* const> variables,
                            Arena& arena, std::vector<std::byte*>& addresses) {
  int64_t sum = 0;
  for (const int64_t source : sources) sum += variables[source]->version;
  if (sum_of_versions_ != sum) {
    const std::scoped_lock lock(computing_);
    if (sum_of_versions_ != sum) {
      for (size_t index = 0; index < sources.size(); ++index)
        plans_variables_[index] = variables[sources[index]]->tensor.address();
      plan_.run(arena, {}, plans_variables_, {});
      sum_of_versions_ = sum;
    }
  }
  for (const Memory& value : values_) addresses.push_back(value.get());
}

std::shared_ptr<DerivedValues> DerivedStore::find_or_add(const Derivation& derivation,
                                                         const std::vector<std::string>& names,
                                                         const PassOptions& passes) {
  constexpr int64_t kBytesOfAPlan = 8 << 10;
  const size_t hash = hash_of(derivation.list, names);
  const std::scoped_lock lock(mutex_);
  for (auto [found, end] = entries_.equal_range(hash); found != end; ++found) {
    const Entry& entry = found->second;
    if (entry.names != names || !is_same_list(entry.list, derivation.list)) continue;
    if (std::shared_ptr<DerivedValues> values = entry.values.lock()) return values;
  }
  const int64_t bytes = bytes_of(derivation) + kBytesOfAPlan;
  if (bytes > free_bytes_) return nullptr;

  auto made = std::make_unique<DerivedValues>(derivation, backend_, passes);
  const auto entry = entries_.emplace(hash, Entry{derivation.list, names, {}});
  free_bytes_ -= bytes;
  const auto forget = [this, entry, bytes](const DerivedValues* values) {
    delete values;
    const std::scoped_lock forgetting(mutex_);
    entries_.erase(entry);
    free_bytes_ += bytes;
  };
  std::shared_ptr<DerivedValues> values(made.release(), forget);
  entry->second.values = values;
  return values;
}

}  // namespace weft::detail
