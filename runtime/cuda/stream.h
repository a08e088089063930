#pragma once

#include <weft/runtime/backend/processor_count.h>
#include <weft/runtime/backend/thread_pool.h>
#include <weft/runtime/cuda/dnn_plans.h>

#include <algorithm>
#include <mutex>
#include <unordered_map>

namespace weft::detail::cuda {

/// An executor's driver, which its functions take turns at, and the kernels that are loaded there.
class Stream {
 public:
  /// With 0 `threads`, it may use all processors.
  Stream(std::unique_ptr<Driver> driver, int threads)
      : driver_(std::move(driver)),
        dnn_plans_(*driver_),
        copiers_(std::min(threads_to_use(threads), kMostCopiers)) {}

  /// Calls `work(driver)`. A host callback inside it may come here again.
  template <class Work>
  void use(const Work& work) {
    const std::scoped_lock lock(mutex_);
    driver_->on_device([&] { work(*driver_); });
  }

  /// Within `use`. Compiles those that are new, all at once.
  std::vector<Driver::Entry> entries_for(const std::vector<KernelSource>& kernels) {
    std::vector<KernelSource> fresh;
    std::unordered_map<std::string, Driver::Entry> added;
    for (const KernelSource& kernel : kernels) {
      if (!entries_.contains(kernel.text) && added.emplace(kernel.text, nullptr).second)
        fresh.push_back(kernel);
    }
    const std::vector<Driver::Entry> loaded = driver_->load(fresh);
    for (size_t i = 0; i < fresh.size(); ++i) entries_[fresh[i].text] = loaded[i];
    std::vector<Driver::Entry> entries;
    entries.reserve(kernels.size());
    for (const KernelSource& kernel : kernels) entries.push_back(entries_.at(kernel.text));
    return entries;
  }

  /// Within `use`.
  DnnPlans& dnn_plans() { return dnn_plans_; }

  /// Within `use`. Pinned memory that all plans share, for the length of one run each.
  Memory staging(int64_t bytes) {
    if (bytes > staging_bytes_) {
      staging_.reset();
      staging_bytes_ = 0;
      staging_ = driver_->allocate_pinned(bytes);
      staging_bytes_ = bytes;
    }
    return staging_;
  }

  /// On several threads, since one is much slower than the bus to the device.
  void copy_on_host(const std::byte* from, std::byte* to, int64_t bytes) {
    constexpr int64_t kPiece = 256 << 10;
    copiers_.parallel_for(ceil_div(bytes, kPiece), bytes,
                          [&](int64_t begin, int64_t end, int /*thread*/) {
                            std::copy(from + begin * kPiece, from + std::min(end * kPiece, bytes),
                                      to + begin * kPiece);
                          });
  }

 private:
  static constexpr int kMostCopiers = 12;

  std::recursive_mutex mutex_;
  std::unique_ptr<Driver> driver_;
  DnnPlans dnn_plans_;
  ThreadPool copiers_;
  std::unordered_map<std::string, Driver::Entry> entries_;
  Memory staging_;
  int64_t staging_bytes_ = 0;
};

}  // namespace weft::detail::cuda
