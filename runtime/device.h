#pragma once

#include <memory>

namespace weft {

namespace detail {
class Backend;
}

/// Where an executor runs. It carries its back end's factory, so that a program links only the
/// back ends that it names.
class Device {
 public:
  static Device cpu();

 private:
  friend class Executor;
  using Factory = std::unique_ptr<detail::Backend> (*)(int threads);

  explicit Device(Factory factory) : factory_(factory) {}

  Factory factory_;
};

}  // namespace weft
