#pragma once

#include <functional>
#include <memory>

namespace weft {

class Device;

namespace detail {

class Backend;
using BackendFactory = std::function<std::unique_ptr<Backend>(int threads)>;
Device make_device(BackendFactory factory);

}  // namespace detail

struct CudaOptions {
  bool tf32 = false;  ///< Lets f32 products round their operands to 11 bits, for the tensor cores.
};

/// Where an executor runs. It carries its back end's factory, so that a program links only the
/// back ends that it names.
class Device {
 public:
  static Device cpu();
  /// In the target `weft::cuda`. If there is no such GPU, making an executor on it throws.
  static Device cuda(int ordinal = 0, const CudaOptions& options = {});

 private:
  friend class Executor;
  friend Device detail::make_device(detail::BackendFactory factory);

  explicit Device(detail::BackendFactory factory) : factory_(std::move(factory)) {}

  detail::BackendFactory factory_;
};

inline Device detail::make_device(BackendFactory factory) { return Device(std::move(factory)); }

}  // namespace weft
