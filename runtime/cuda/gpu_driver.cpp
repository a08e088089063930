// The Driver of a real GPU, and `Device::cuda`.
#include <weft/graph/format.h>
#include <weft/runtime/cuda/blas.h>
#include <weft/runtime/cuda/compiler.h>
#include <weft/runtime/cuda/context.h>
#include <weft/runtime/cuda/cub_calls.h>
#include <weft/runtime/cuda/cuda_backend.h>
#include <weft/runtime/cuda/cudnn.h>
#include <weft/runtime/cuda/nccl_network.h>
#include <weft/runtime/device.h>

#include <atomic>
#include <future>
#include <thread>

namespace weft {
namespace detail::cuda {
namespace {

constexpr int kOldestArchitecture = 80;

template <class T>
const T* as(const std::byte* data) {
  return reinterpret_cast<const T*>(data);
}
template <class T>
T* as(std::byte* data) {
  return reinterpret_cast<T*>(data);
}

class GpuDriver final : public Driver {
 public:
  GpuDriver(int ordinal, const CudaOptions& options) : ordinal_(ordinal) {
    int count = 0;
    if (const cudaError_t status = cudaGetDeviceCount(&count); status != cudaSuccess) {
      fail("Device::cuda({}): no GPU can be used: {}", ordinal, cudaGetErrorString(status));
    }
    if (ordinal < 0 || ordinal >= count)
      fail("Device::cuda({}): this machine has {} GPUs", ordinal, count);
    int major = 0;
    int minor = 0;
    WEFT_CHECKED(cudaDeviceGetAttribute, &major, cudaDevAttrComputeCapabilityMajor, ordinal);
    WEFT_CHECKED(cudaDeviceGetAttribute, &minor, cudaDevAttrComputeCapabilityMinor, ordinal);
    architecture_ = 10 * major + minor;
    if (architecture_ < kOldestArchitecture) {
      fail("Device::cuda({}): the GPU is sm_{}, but Weft needs sm_{} or later", ordinal,
           architecture_, kOldestArchitecture);
    }
    context_ = std::make_shared<Context>(ordinal);
    context_->use([&] {
      cudaStream_t stream = nullptr;
      WEFT_CHECKED(cudaStreamCreateWithFlags, &stream, cudaStreamNonBlocking);
      stream_ = context_->owned(stream, cudaStreamDestroy);
      blas_ = make_blas(context_, stream, gemm_workspace_bytes(), options.tf32);
      cudnn_ = cudnn_on(context_, stream, architecture_, options.tf32);
    });
  }

  void on_device(const std::function<void()>& work) override { context_->use(work); }

  Memory allocate(int64_t bytes) override {
    void* memory = nullptr;
    const cudaError_t status = cudaMalloc(&memory, std::max<int64_t>(bytes, 1));
    if (status == cudaErrorMemoryAllocation) {
      static_cast<void>(cudaGetLastError());
      size_t free = 0;
      size_t total = 0;
      WEFT_CHECKED(cudaMemGetInfo, &free, &total);
      fail("out of memory on GPU {}: {} bytes were wanted, and {} of {} are free", ordinal_, bytes,
           free, total);
    }
    check(status, "cudaMalloc");
    return context_->owned(static_cast<std::byte*>(memory), cudaFree);
  }

  Memory allocate_pinned(int64_t bytes) override {
    void* memory = nullptr;
    check(cudaMallocHost(&memory, std::max<int64_t>(bytes, 1)),
          fmt::format("pinning {} bytes", bytes).c_str());
    return context_->owned(static_cast<std::byte*>(memory), cudaFreeHost);
  }

  void to_device(const std::byte* from, std::byte* to, int64_t bytes) override {
    WEFT_CHECKED(cudaMemcpyAsync, to, from, bytes, cudaMemcpyHostToDevice, stream_.get());
  }

  void to_host(const std::byte* from, std::byte* to, int64_t bytes) override {
    WEFT_CHECKED(cudaMemcpyAsync, to, from, bytes, cudaMemcpyDeviceToHost, stream_.get());
  }

  void synchronize() override {
    while (network_ && cudaStreamQuery(stream_.get()) == cudaErrorNotReady)
      network_->check_health();
    WEFT_CHECKED(cudaStreamSynchronize, stream_.get());
  }

  std::vector<Entry> load(std::span<const KernelSource> kernels) override {
    std::vector<std::string> programs(kernels.size());
    std::atomic<size_t> next = 0;
    const auto compile_some = [&, folder = default_cache_folder()] {
      for (size_t i = next++; i < kernels.size(); i = next++) {
        programs[i] = cached_code(kernels[i].text, architecture_, folder);
      }
    };
    std::vector<std::future<void>> helpers;
    while (helpers.size() + 1 <
           std::min<size_t>(kernels.size(), std::thread::hardware_concurrency())) {
      helpers.push_back(std::async(compile_some));
    }
    compile_some();
    for (std::future<void>& helper : helpers) helper.get();

    std::vector<Entry> entries;
    for (size_t i = 0; i < kernels.size(); ++i) {
      cudaLibrary_t library = nullptr;
      WEFT_CHECKED(cudaLibraryLoadData, &library, programs[i].data(), nullptr, nullptr, 0, nullptr,
                   nullptr, 0);
      libraries_.push_back(context_->owned(library, cudaLibraryUnload));
      cudaKernel_t kernel = nullptr;
      WEFT_CHECKED(cudaLibraryGetKernel, &kernel, library, kernels[i].name.c_str());
      entries.push_back(kernel);
    }
    return entries;
  }

  void launch(Entry kernel, int64_t blocks, std::span<const int64_t> arguments) override {
    void* parameter = const_cast<int64_t*>(arguments.data());
    WEFT_CHECKED(cudaLaunchKernel, kernel, dim3(static_cast<unsigned>(blocks)), dim3(kBlockThreads),
                 &parameter, 0, stream_.get());
  }

  // What cuBLAS's manual recommends.
  int64_t gemm_workspace_bytes() const override { return (architecture_ >= 90 ? 32 : 4) << 20; }

  bool takes_epilogue(const GemmCall& call) override { return blas_->takes_epilogue(call); }
  void gemm(const GemmCall& call) override { blas_->gemm(call); }

  std::shared_ptr<DnnPlan> plan(const DnnCall& call) override {
    return cudnn_ != nullptr ? cudnn_->plan(call) : nullptr;
  }

  int64_t sum(DType dtype, const std::byte* in, int64_t count, std::byte* out,
              std::span<std::byte> workspace) override {
    forget_last_error();
    size_t bytes = workspace.size();
    const auto typed = [&]<class T>(T) {
      WEFT_CHECKED(cub_sum, as<T>(in), count, as<T>(out), workspace.data(), bytes, stream_.get());
    };
    dtype == DType::f32 ? typed(float{}) : typed(double{});
    return std::max<int64_t>(static_cast<int64_t>(bytes), 1);
  }

  int64_t sort(const SortCall& call, std::span<std::byte> workspace) override {
    forget_last_error();
    size_t bytes = workspace.size();
    WEFT_CHECKED(cub_sort, as<uint64_t>(call.keys), as<uint64_t>(call.values),
                 as<uint64_t>(call.sorted_keys), as<uint64_t>(call.sorted_values), call.count,
                 call.key_bits, workspace.data(), bytes, stream_.get());
    return std::max<int64_t>(static_cast<int64_t>(bytes), 1);
  }

  void running_sums(DType dtype, const std::byte* in, int64_t lines, int64_t length,
                    std::byte* out) override {
    const auto typed = [&]<class T>(T) {
      WEFT_CHECKED(cub_running_sums, as<T>(in), lines, length, as<T>(out), stream_.get());
    };
    dtype == DType::f32   ? typed(float{})
    : dtype == DType::f64 ? typed(double{})
                          : typed(uint64_t{});
  }

  Network& network(Team& team) override {
    if (!network_) network_ = connect_nccl(team, context_, ordinal_, stream_.get());
    return *network_;
  }

  std::function<void()> capture(const std::function<void()>& work) override {
    const std::shared_ptr<CUgraph_st> graph = recorded(work);
    cudaGraphExec_t ready = nullptr;
    if (graph == nullptr || cudaGraphInstantiate(&ready, graph.get(), 0) != cudaSuccess) {
      forget_last_error();
      return {};
    }
    return [this, replay = context_->owned(ready, cudaGraphExecDestroy)] {
      WEFT_CHECKED(cudaGraphLaunch, replay.get(), stream_.get());
    };
  }

  double seconds_of(const std::function<void()>& work) override {
    const auto new_event = [&] {
      cudaEvent_t event = nullptr;
      WEFT_CHECKED(cudaEventCreate, &event);
      return context_->owned(event, cudaEventDestroy);
    };
    const auto start = new_event();
    const auto end = new_event();
    WEFT_CHECKED(cudaEventRecord, start.get(), stream_.get());
    work();
    WEFT_CHECKED(cudaEventRecord, end.get(), stream_.get());
    WEFT_CHECKED(cudaEventSynchronize, end.get());
    float milliseconds = 0;
    WEFT_CHECKED(cudaEventElapsedTime, &milliseconds, start.get(), end.get());
    return milliseconds / 1e3;
  }

 private:
  // CUB would report it as its own, even if the program's other code caused it.
  static void forget_last_error() { static_cast<void>(cudaGetLastError()); }

  // Null if the capture failed.
  std::shared_ptr<CUgraph_st> recorded(const std::function<void()>& work) {
    cudaGraph_t graph = nullptr;
    bool is_whole = true;
    {
      const auto capturing = Context::for_a_capture();
      // Other threads stay free to allocate meanwhile.
      if (cudaStreamBeginCapture(stream_.get(), cudaStreamCaptureModeThreadLocal) != cudaSuccess)
        return nullptr;
      try {
        work();
      } catch (const std::exception&) {
        is_whole = false;  // If the cause lasts, it shows when the same work is queued.
      }
      is_whole = cudaStreamEndCapture(stream_.get(), &graph) == cudaSuccess && is_whole;
    }
    const auto owner = graph != nullptr ? context_->owned(graph, cudaGraphDestroy) : nullptr;
    return is_whole ? owner : nullptr;
  }

  int ordinal_;
  int architecture_ = 0;
  std::shared_ptr<Context> context_;
  std::shared_ptr<CUstream_st> stream_;
  std::unique_ptr<Blas> blas_;
  std::unique_ptr<Cudnn> cudnn_;
  std::vector<std::shared_ptr<void>> libraries_;
  std::unique_ptr<Network> network_;
};

}  // namespace
}  // namespace detail::cuda

Device Device::cuda(int ordinal, const CudaOptions& options) {
  return detail::make_device([=](int threads) {
    return detail::cuda::make_backend(std::make_unique<detail::cuda::GpuDriver>(ordinal, options),
                                      {}, threads);
  });
}

}  // namespace weft
