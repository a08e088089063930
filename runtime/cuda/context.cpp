#include <weft/runtime/cuda/context.h>

#include <mutex>

namespace weft::detail::cuda {
namespace {

// The functions have had the types that cuda.h gives them since CUDA 11.
constexpr unsigned kDriverVersion = 12000;

template <class Function>
Function* from_driver(const char* name) {
  void* found = nullptr;
  cuda::WEFT_CHECKED(cudaGetDriverEntryPointByVersion, name, &found, kDriverVersion,
                     cudaEnableDefault, nullptr);
  if (found == nullptr) fail("the GPU's driver lacks {}", name);
  return reinterpret_cast<Function*>(found);
}

void check_driver(CUresult status, const char* call) {
  if (status != CUDA_SUCCESS)
    throw DeviceFailure(
        fmt::format("{} failed with the driver's error {}", call, static_cast<int>(status)));
}

// One for the process, as the rule is.
std::shared_mutex& captures_and_destructions() {
  static std::shared_mutex mutex;
  return mutex;
}

}  // namespace

// The header's macros give most functions a suffix, which the name that is looked up must not have.
#define WEFT_FROM_DRIVER(name) from_driver<decltype(name)>(#name)

Context::Context(int ordinal)
    : push_(WEFT_FROM_DRIVER(cuCtxPushCurrent)),
      pop_(WEFT_FROM_DRIVER(cuCtxPopCurrent)),
      release_(WEFT_FROM_DRIVER(cuDevicePrimaryCtxRelease)) {
  check_driver(WEFT_FROM_DRIVER(cuDeviceGet)(&device_, ordinal), "cuDeviceGet");
  check_driver(WEFT_FROM_DRIVER(cuDevicePrimaryCtxRetain)(&context_, device_),
               "cuDevicePrimaryCtxRetain");
}

Context::~Context() { release_(device_); }

void Context::use(const std::function<void()>& work) const {
  check_driver(push_(context_), "cuCtxPushCurrent");
  const auto pop = [](const Context* pushed) {
    CUcontext popped = nullptr;
    pushed->pop_(&popped);
  };
  const std::unique_ptr<const Context, decltype(pop)> current(this, pop);
  work();
}

std::shared_lock<std::shared_mutex> Context::for_a_capture() {
  return std::shared_lock(captures_and_destructions());
}

void Context::use_to_destroy(const std::function<void()>& work) const {
  const std::scoped_lock lock(captures_and_destructions());
  try {
    use(work);
  } catch (const DeviceFailure&) {  // NOLINT(bugprone-empty-catch): its handles went with it.
  }
}

}  // namespace weft::detail::cuda
