// The Network of real GPUs. NCCL is loaded when first needed, so one GPU runs without it.
#include <weft/runtime/cuda/cuda_status.h>
#include <weft/runtime/cuda/nccl_network.h>
#include <weft/runtime/ranks/team.h>

#if __has_include(<nccl.h>)
#include <dlfcn.h>
#include <nccl.h>

namespace weft::detail::cuda {
namespace {

// It stays loaded: NCCL has threads of its own.
void* find_in_nccl(const char* name) {
  void* const library = dlopen("libnccl.so.2", RTLD_NOW | RTLD_NODELETE);
  void* const symbol = library != nullptr ? dlsym(library, name) : nullptr;
  if (symbol == nullptr) fail("several GPUs need NCCL: {}", dlerror());
  return symbol;
}

#define WEFT_FROM_NCCL(name) \
  decltype(&::name) name = reinterpret_cast<decltype(&::name)>(find_in_nccl(#name))  // NOLINT

class NcclNetwork final : public Network {
 public:
  NcclNetwork(std::shared_ptr<const Context> context, cudaStream_t computing)
      : context_(std::move(context)), computing_(computing) {
    cudaStream_t stream = nullptr;
    cuda::WEFT_CHECKED(cudaStreamCreateWithFlags, &stream, cudaStreamNonBlocking);
    sending_ = context_->owned(stream, cudaStreamDestroy);
  }

  void make_id(ncclUniqueId& id) const { WEFT_CHECKED(ncclGetUniqueId, &id); }

  Team::Connection connect(const ncclUniqueId& id, const Place& place) const {
    ncclComm_t joined = nullptr;
    WEFT_CHECKED(ncclCommInitRank, &joined, place.ranks, id, place.rank);
    const auto close = [joined, abort = ncclCommAbort] {
      // At the end of a process, CUDA may have shut down before MPI does.
      int count = 0;
      if (cudaGetDeviceCount(&count) == cudaSuccess) abort(joined);
    };
    return {joined, close};
  }

  void use(const Team::Connection& connection) {
    ranks_ = static_cast<ncclComm_t>(connection.handle);
  }

  void check_health() const override {
    ncclResult_t state = ncclSuccess;
    WEFT_CHECKED(ncclCommGetAsyncError, ranks_, &state);
    if (state != ncclInProgress) check(state, "an exchange between the GPUs");
  }

  void fork(size_t ticket) override {
    cuda::WEFT_CHECKED(cudaEventRecord, event(ticket), computing_);
    cuda::WEFT_CHECKED(cudaStreamWaitEvent, sending_.get(), event(ticket), 0);
  }
  void mark(size_t ticket) override {
    cuda::WEFT_CHECKED(cudaEventRecord, event(ticket), sending_.get());
  }
  void await(size_t ticket) override {
    cuda::WEFT_CHECKED(cudaStreamWaitEvent, computing_, event(ticket), 0);
  }

  void reduce_scatter(DType dtype, const std::byte* all, std::byte* own, int64_t count) override {
    const ncclDataType_t type = dtype == DType::f32   ? ncclFloat32
                                : dtype == DType::f64 ? ncclFloat64
                                                      : ncclInt64;
    WEFT_CHECKED(ncclReduceScatter, all, own, count, type, ncclSum, ranks_, sending_.get());
  }
  void all_gather(const std::byte* own, std::byte* all, int64_t bytes) override {
    WEFT_CHECKED(ncclAllGather, own, all, bytes, ncclUint8, ranks_, sending_.get());
  }
  void broadcast(std::byte* data, int64_t bytes, int root) override {
    WEFT_CHECKED(ncclBroadcast, data, data, bytes, ncclUint8, root, ranks_, sending_.get());
  }

 private:
  void check(ncclResult_t status, const char* call) const {
    if (status != ncclSuccess)
      throw DeviceFailure(fmt::format("{} failed: {}", call, ncclGetErrorString(status)));
  }

  // A wait is for what the event held when it was queued, so one event serves both directions.
  cudaEvent_t event(size_t ticket) {
    while (events_.size() <= ticket) {
      cudaEvent_t event = nullptr;
      cuda::WEFT_CHECKED(cudaEventCreateWithFlags, &event, cudaEventDisableTiming);
      events_.push_back(context_->owned(event, cudaEventDestroy));
    }
    return events_[ticket].get();
  }

  WEFT_FROM_NCCL(ncclGetErrorString);
  WEFT_FROM_NCCL(ncclGetUniqueId);
  WEFT_FROM_NCCL(ncclCommInitRank);
  WEFT_FROM_NCCL(ncclCommAbort);
  WEFT_FROM_NCCL(ncclCommGetAsyncError);
  WEFT_FROM_NCCL(ncclReduceScatter);
  WEFT_FROM_NCCL(ncclAllGather);
  WEFT_FROM_NCCL(ncclBroadcast);

  std::shared_ptr<const Context> context_;
  cudaStream_t computing_;
  std::shared_ptr<CUstream_st> sending_;
  std::vector<std::shared_ptr<CUevent_st>> events_;
  ncclComm_t ranks_ = nullptr;  // The team's.
};

}  // namespace

// In several rounds, since ncclCommInitRank would wait for ever for a rank that failed before it.
std::unique_ptr<Network> connect_nccl(Team& team, std::shared_ptr<const Context> context,
                                      int ordinal, cudaStream_t stream) {
  std::unique_ptr<NcclNetwork> network;
  ncclUniqueId id = {};
  const bool any_lacks_one = team.agree([&] {
    network = std::make_unique<NcclNetwork>(std::move(context), stream);
    return Intent{.has_news = team.connection_of(ordinal) == nullptr};
  });
  if (any_lacks_one) {
    team.together([&] {
      if (team.place().rank == 0) network->make_id(id);
    });
    team.channel().broadcast(std::as_writable_bytes(std::span(&id, 1)), 0);
    team.together([&] { team.keep(ordinal, network->connect(id, team.place())); });
  }
  network->use(*team.connection_of(ordinal));
  return network;
}

}  // namespace weft::detail::cuda

#else

std::unique_ptr<weft::detail::cuda::Network> weft::detail::cuda::connect_nccl(
    Team& /*team*/, std::shared_ptr<const Context> /*context*/, int /*ordinal*/,
    cudaStream_t /*stream*/) {
  fail("several GPUs need NCCL, but Weft was built without its header");
}

#endif
