#pragma once

#include <weft/runtime/cuda/cuda_status.h>

#include <cuda.h>

#include <functional>
#include <shared_mutex>

namespace weft::detail::cuda {

/// The primary context of one GPU, which the runtime and the libraries share. Unlike cudaSetDevice,
/// using it leaves a thread as it was, and makes no context on any other GPU.
class Context : public std::enable_shared_from_this<Context> {
 public:
  explicit Context(int ordinal);
  ~Context();
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;

  /// Runs `work` with this context current.
  void use(const std::function<void()>& work) const;

  /// A destructor has nobody to tell of a failure; a lasting one shows in the next checked call.
  template <class T, class Destroy>
  std::shared_ptr<T> owned(T* handle, Destroy* destroy) const {
    return {handle, [context = shared_from_this(), destroy](T* dying) {
              context->use_to_destroy([&] { static_cast<void>(destroy(dying)); });
            }};
  }

  /// Destroying a handle may wait for the whole device, which spoils any thread's capture. So none
  /// is destroyed while this is held, and its holder must destroy none.
  static std::shared_lock<std::shared_mutex> for_a_capture();

 private:
  void use_to_destroy(const std::function<void()>& work) const;

  // From the driver's library, which a program does not link.
  decltype(&cuCtxPushCurrent) push_;
  decltype(&cuCtxPopCurrent) pop_;
  decltype(&cuDevicePrimaryCtxRelease) release_;
  CUdevice device_ = 0;
  CUcontext context_ = nullptr;
};

}  // namespace weft::detail::cuda
