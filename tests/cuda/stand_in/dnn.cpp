#include "cuda/stand_in/dnn.h"

#include <weft/graph/elements.h>
#include <weft/graph/view_algebra.h>

#include <cmath>

#include "cuda/stand_in/libraries.h"

namespace stand_in {

using namespace weft;
using detail::cuda::DnnCall;

namespace {

namespace calls = detail::library;

// Calls `visit` with each index of `dims`.
template <class Visit>
void for_each_index(const Extents& dims, const Visit& visit) {
  Extents index(dims.size());
  for (int64_t number = 0; number < element_count(dims); ++number) {
    visit(index);
    for (size_t axis = dims.size(); axis-- > 0 && ++index[axis] == dims[axis];) index[axis] = 0;
  }
}

// A tensor's values in f64, at the same places as in memory.
class Doubles {
 public:
  Doubles(const View& view, std::byte* start)
      : dims(view.dims), view_(view), start_(start), values_(detail::reach_of(view).highest + 1) {}

  double& operator[](const Extents& index) { return values_[offset_of(index)]; }

  Doubles& read() {
    with_elements([](auto& element, double& value) { value = detail::convert<double>(element); });
    return *this;
  }
  void write() {
    with_elements([]<class T>(T& element, double value) { element = detail::convert<T>(value); });
  }

  const Extents dims;

 private:
  int64_t offset_of(const Extents& index) const {
    int64_t offset = 0;
    for (size_t axis = 0; axis < index.size(); ++axis) offset += index[axis] * view_.strides[axis];
    return offset;
  }

  template <class Use>
  void with_elements(const Use& use) {
    detail::visit_dtype(view_.dtype, [&]<class T>(T) {
      for_each_index(dims, [&](const Extents& index) {
        use(reinterpret_cast<T*>(start_)[offset_of(index)], (*this)[index]);
      });
    });
  }

  View view_;
  std::byte* start_;
  std::vector<double> values_;
};

// Each product of the definition joins one element each of x, w and y.
void convolve(const calls::Convolution& call, std::vector<Doubles>& tensors) {
  Doubles& x = tensors[0];
  Doubles& w = tensors[1];
  Doubles& y = tensors[2];
  const int64_t outputs_of_a_group = y.dims[1] / (x.dims[1] / w.dims[1]);
  Extents taps = w.dims;
  taps[0] = 1;
  for_each_index(y.dims, [&](const Extents& at_y) {
    for_each_index(taps, [&](Extents at_w) {
      at_w[0] = at_y[1];
      Extents at_x{at_y[0], at_y[1] / outputs_of_a_group * w.dims[1] + at_w[1]};
      for (size_t i = 0; i < call.stride.size(); ++i) {
        at_x.push_back(at_y[i + 2] * call.stride[i] + at_w[i + 2] * call.dilation[i] -
                       call.padding[i]);
        if (at_x.back() < 0 || at_x.back() >= x.dims[i + 2]) return;
      }
      using Gives = calls::Convolution::Gives;
      if (call.gives == Gives::y) y[at_y] += x[at_x] * w[at_w];
      if (call.gives == Gives::x) x[at_x] += y[at_y] * w[at_w];
      if (call.gives == Gives::w) w[at_w] += y[at_y] * x[at_x];
    });
  });
}

// One query of one head. The gradients take the logsumexp and the output as they are given.
void attend(const calls::Attention& call, std::vector<Doubles>& tensors, const Extents& query) {
  enum : uint8_t { q, k, v, output, logsumexp, at_output, at_q, at_k, at_v };
  const auto element = [&](int tensor, int64_t row, int64_t col) -> double& {
    return tensors[tensor][{query[0], query[1], row, col}];
  };
  const int64_t own = query[2];
  const auto dot = [&](int of_query, int other, int64_t row) {
    double sum = 0;
    for (int64_t col = 0; col < tensors[other].dims[3]; ++col)
      sum += element(of_query, own, col) * element(other, row, col);
    return sum;
  };
  const auto add_row = [&](int to, int64_t to_row, double factor, int from, int64_t from_row) {
    for (int64_t col = 0; col < tensors[to].dims[3]; ++col)
      element(to, to_row, col) += factor * element(from, from_row, col);
  };
  const int64_t keys = tensors[k].dims[2] - (call.causal ? tensors[q].dims[2] - 1 - own : 0);
  const bool is_forward = tensors.size() <= at_output;
  if (is_forward) {
    double total = 0;
    for (int64_t key = 0; key < keys; ++key) total += std::exp(call.scale * dot(q, k, key));
    element(logsumexp, own, 0) = std::log(total);
  }
  for (int64_t key = 0; key < keys; ++key) {
    const double share = std::exp(call.scale * dot(q, k, key) - element(logsumexp, own, 0));
    if (is_forward) {
      add_row(output, own, share, v, key);
      continue;
    }
    const double at_product =
        call.scale * share * (dot(at_output, v, key) - dot(at_output, output, own));
    add_row(at_v, key, share, at_output, own);
    add_row(at_q, own, at_product, k, key);
    add_row(at_k, key, at_product, q, own);
  }
}

bool is_result(const DnnCall& call, size_t tensor) {
  if (const auto* convolution = std::get_if<calls::Convolution>(&call.call))
    return convolution->in_order(false, false, true)[tensor];
  return tensor >= (std::holds_alternative<calls::Attention>(call.call) ? 3 : 6);
}

}  // namespace

bool is_supported(const DnnCall& call) {
  if (std::holds_alternative<calls::Convolution>(call.call)) return true;
  const auto suits = [](const View& heads) {
    return heads.dims[3] % 8 == 0 && heads.dims[3] <= 128;
  };
  return suits(call.tensors[0]) && suits(call.tensors[2]);
}

void check_dnn(const DnnCall& call, std::span<std::byte* const> addresses,
               std::span<std::byte> workspace, const GuardedMemory& memory) {
  require(addresses.size() == call.tensors.size(), "each tensor has an address");
  require(memory.holds(workspace.data(), std::ssize(workspace)),
          "the workspace lies in device memory");
  const auto extent = [&](size_t index) {
    const View& view = call.tensors[index];
    return std::span(addresses[index], (detail::reach_of(view).highest + 1) * size_of(view.dtype));
  };
  for (size_t index = 0; index < addresses.size(); ++index) {
    require(std::ranges::min(call.tensors[index].strides) > 0, "strides are positive");
    require(reinterpret_cast<uintptr_t>(addresses[index]) % 16 == 0,
            "a tensor is aligned to 16 bytes");
    require(memory.holds(addresses[index], std::ssize(extent(index))),
            "a tensor lies in device memory");
    require(are_apart(extent(index), workspace), "no tensor is in the workspace");
    for (size_t other = 0; is_result(call, index) && other < addresses.size(); ++other)
      require(other == index || are_apart(extent(index), extent(other)),
              "a result overlaps nothing");
  }
}

void run_dnn(const DnnCall& call, std::span<std::byte* const> addresses) {
  std::vector<Doubles> tensors;
  for (size_t index = 0; index < addresses.size(); ++index) {
    Doubles& tensor = tensors.emplace_back(call.tensors[index], addresses[index]);
    if (!is_result(call, index)) tensor.read();
  }
  if (const auto* convolution = std::get_if<calls::Convolution>(&call.call)) {
    convolve(*convolution, tensors);
  } else {
    const auto* gradients = std::get_if<calls::AttentionGradients>(&call.call);
    const auto settings =
        gradients != nullptr ? gradients->forward : std::get<calls::Attention>(call.call);
    for_each_index(tensors[4].dims,
                   [&](const Extents& query) { attend(settings, tensors, query); });
  }
  for (size_t index = 0; index < tensors.size(); ++index) {
    if (is_result(call, index)) tensors[index].write();
  }
}

}  // namespace stand_in
