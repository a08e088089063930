#pragma once

#include <weft/runtime/lower/issuer.h>
#include <weft/runtime/lower/layouts.h>
#include <weft/runtime/ranks/channel.h>

#include <map>

namespace weft::detail {

struct RecorderOptions {
  ConstantFolder fold = nullptr;
  Place place = {};
  bool lazy_reshape = true;
};

/// Turns each request of an op into the kernels that serve it.
class Recorder final : public RequestSink {
 public:
  Recorder(KernelList& list, const RecorderOptions& options)
      : options_(options), issuer_(list, options.fold) {}

  Issuer& issuer() { return issuer_; }
  Layouts& layouts() { return layouts_; }
  const Place& place() const { return options_.place; }

  std::vector<View> submit(const Request& request) override;

  // The requests that others are rewritten into. Their arguments must be valid.
  View constant(const Tensor& value);
  View map(const Extents& dims, const Expr& value);
  View reduce(const Reduce& core, const Extents& dims, const Expr& value, const ViewType& result);
  void store(const View& destination, const Expr& value, Write write);

 private:
  // Each returns nothing, a view, or a view for each result.
  View record(const request::Constant& kind, const Request& request);
  View record(const request::Iota& kind, const Request& request);
  View record(const request::Reshape& kind, const Request& request);
  View record(const request::Map& kind, const Request& request);
  View record(const request::Reduce& kind, const Request& request);
  View record(const request::Scan& kind, const Request& request);
  View record(const request::Contract& kind, const Request& request);
  View record(const request::Uniform& kind, const Request& request);
  View record(const request::Gather& kind, const Request& request);
  View record(const request::Allocate& kind, const Request& request);
  View record(const request::Check& kind, const Request& request);
  View record(const request::Collective& kind, const Request& request);
  void record(const request::Store& kind, const Request& request);
  void record(const request::Scatter& kind, const Request& request);
  std::vector<View> record(const request::Host& kind, const Request& request);

  RecorderOptions options_;
  Issuer issuer_;
  Layouts layouts_;
  std::map<std::pair<int64_t, DType>, View> iotas_;
};

}  // namespace weft::detail
