// Each call is one graph of cudnn-frontend, whose tensors are numbered as in the DnnCall, from 1.
#include <weft/runtime/cuda/context.h>
#include <weft/runtime/cuda/cudnn.h>

#include <cudnn_frontend.h>

namespace weft::detail::cuda {
namespace {

namespace frontend = cudnn_frontend;
using frontend::graph::Graph;
using DnnTensor = std::shared_ptr<frontend::graph::Tensor_attributes>;

// Beyond this, and beyond a few times the tensors themselves, an engine is not worth its memory.
constexpr int64_t kUsualWorkspaceBytes = int64_t{1} << 30;

void check_cudnn(cudnnStatus_t status, const char* call) {
  if (status != CUDNN_STATUS_SUCCESS)
    throw DeviceFailure(fmt::format("{} failed: {}", call, cudnnGetErrorString(status)));
}

frontend::DataType_t dnn_type(DType dtype) {
  using frontend::DataType_t;
  if (is_half(dtype)) return dtype == DType::f16 ? DataType_t::HALF : DataType_t::BFLOAT16;
  return dtype == DType::f32 ? DataType_t::FLOAT : DataType_t::DOUBLE;
}

std::vector<int64_t> as_vector(const Extents& extents) { return {extents.begin(), extents.end()}; }

class GraphWriter {
 public:
  GraphWriter(Graph& graph, const std::vector<View>& tensors) : graph_(graph), tensors_(tensors) {
    const frontend::DataType_t sums = dnn_type(arithmetic_dtype(tensors[0].dtype));
    graph.set_io_data_type(dnn_type(tensors[0].dtype))
        .set_intermediate_data_type(sums)
        .set_compute_data_type(sums);
  }

  void operator()(const library::Convolution& call) {
    using Gives = library::Convolution::Gives;
    const auto with_geometry = [&](auto attributes) {
      attributes.set_padding(as_vector(call.padding))
          .set_stride(as_vector(call.stride))
          .set_dilation(as_vector(call.dilation));
      return attributes;
    };
    if (call.gives == Gives::y) {
      const auto options = with_geometry(frontend::graph::Conv_fprop_attributes());
      set_output(2, graph_.conv_fprop(input(0), input(1), options));
    } else if (call.gives == Gives::x) {
      const auto options = with_geometry(frontend::graph::Conv_dgrad_attributes());
      set_output(0, graph_.conv_dgrad(input(2), input(1), options));
    } else {
      const auto options = with_geometry(frontend::graph::Conv_wgrad_attributes());
      set_output(1, graph_.conv_wgrad(input(2), input(0), options));
    }
  }

  void operator()(const library::Attention& call) {
    auto options = with_settings(frontend::graph::SDPA_attributes(), call);
    options.set_generate_stats(true);
    const auto [output, logsumexp] = graph_.sdpa(input(0), input(1), input(2), options);
    set_output(3, output);
    set_output(4, logsumexp);
  }

  void operator()(const library::AttentionGradients& call) {
    auto options = with_settings(frontend::graph::SDPA_backward_attributes(), call.forward);
    options.set_deterministic_algorithm(true);
    const std::array gradients =
        graph_.sdpa_backward(input(0), input(1), input(2), input(3), input(5), input(4), options);
    for (int which = 0; which < 3; ++which) set_output(6 + which, gradients[which]);
  }

 private:
  template <class Attributes>
  Attributes with_settings(Attributes options, const library::Attention& call) const {
    options.set_attn_scale(static_cast<float>(call.scale));
    const int64_t queries = tensors_[0].dims[2];
    // The last query sees all keys.
    if (!call.causal || queries == 1) return options;
    const bool is_square = queries == tensors_[1].dims[2];
    options.set_diagonal_alignment(is_square ? frontend::DiagonalAlignment_t::TOP_LEFT
                                             : frontend::DiagonalAlignment_t::BOTTOM_RIGHT);
    options.set_diagonal_band_right_bound(0);
    return options;
  }

  void describe(int index, frontend::graph::Tensor_attributes& tensor) const {
    const View& view = tensors_[index];
    tensor.set_uid(index + 1)
        .set_data_type(dnn_type(view.dtype))
        .set_dim(as_vector(view.dims))
        .set_stride(as_vector(view.strides));
  }

  DnnTensor input(int index) {
    frontend::graph::Tensor_attributes tensor;
    describe(index, tensor);
    return graph_.tensor(tensor);
  }

  void set_output(int index, const DnnTensor& tensor) { describe(index, tensor->set_output(true)); }

  Graph& graph_;
  const std::vector<View>& tensors_;
};

struct DnnTarget {
  int architecture;
  bool tf32 = false;
  std::shared_ptr<frontend::DeviceProperties> description = {};  // Or else it has a handle.
  cudnnHandle_t handle = nullptr;
};

class CudnnPlan final : public DnnPlan {
 public:
  // Returns whether cuDNN has an engine for it.
  bool prepare(const DnnCall& call, const DnnTarget& target) {
    handle_ = target.handle;
    graph_.set_sm_version(target.architecture);
    if (target.description != nullptr) graph_.set_device_properties(target.description);
    std::visit(GraphWriter(graph_, call.tensors), call.call);
    if (graph_.validate().is_bad() || graph_.build_operation_graph(handle_).is_bad() ||
        graph_.create_execution_plans({frontend::HeurMode_t::A, frontend::HeurMode_t::FALLBACK})
            .is_bad()) {
      return false;
    }
    leave_out_unfit_engines(call, target.tf32);
    if (graph_.check_support().is_bad()) return false;
    if (handle_ == nullptr && !std::holds_alternative<library::Convolution>(call.call)) return true;
    return graph_.build_plans().is_good() && graph_.get_workspace_size(workspace_bytes_).is_good();
  }

  int64_t workspace_bytes() const override { return workspace_bytes_; }

  void run(std::span<std::byte* const> tensors, std::byte* workspace) override {
    for (int64_t index = 0; index < std::ssize(tensors); ++index)
      addresses_[index + 1] = tensors[index];
    frontend::error_t status = graph_.execute(handle_, addresses_, workspace);
    if (status.is_bad()) throw DeviceFailure("cuDNN failed: " + status.get_message());
  }

 private:
  // Transforms would spread a NaN beyond its windows. In f32, tensor cores mean TF32.
  void leave_out_unfit_engines(const DnnCall& call, bool tf32) {
    using Note = frontend::NumericalNote_t;
    std::vector notes{Note::NONDETERMINISTIC, Note::REDUCED_PRECISION_REDUCTION,
                      Note::DOWN_CONVERT_INPUTS, Note::FFT, Note::WINOGRAD};
    if (call.tensors[0].dtype == DType::f32 && !tf32) notes.push_back(Note::TENSOR_CORE);
    graph_.deselect_numeric_notes(notes);
    int64_t bytes = 0;
    for (const View& tensor : call.tensors) bytes += tensor.size() * size_of(tensor.dtype);
    graph_.deselect_workspace_greater_than(std::max(kUsualWorkspaceBytes, 8 * bytes));
  }

  Graph graph_;
  cudnnHandle_t handle_ = nullptr;
  int64_t workspace_bytes_ = 0;
  std::unordered_map<int64_t, void*> addresses_;
};

std::unique_ptr<CudnnPlan> plan_for(const DnnCall& call, const DnnTarget& target) {
  auto plan = std::make_unique<CudnnPlan>();
  try {
    return plan->prepare(call, target) ? std::move(plan) : nullptr;
  } catch (const frontend::cudnnException&) {
    return nullptr;
  }
}

class CudnnOnAGpu final : public Cudnn {
 public:
  CudnnOnAGpu(std::shared_ptr<Context> context, cudaStream_t stream, DnnTarget target)
      : context_(std::move(context)), stream_(stream), target_(std::move(target)) {}

  std::shared_ptr<DnnPlan> plan(const DnnCall& call) override {
    // Only now, since it loads large libraries.
    if (handle_ == nullptr) {
      check_cudnn(cudnnCreate(&target_.handle), "cudnnCreate");
      handle_ = context_->owned(target_.handle, cudnnDestroy);
      check_cudnn(cudnnSetStream(target_.handle, stream_), "cudnnSetStream");
    }
    std::unique_ptr<CudnnPlan> made = plan_for(call, target_);
    if (made == nullptr) return nullptr;
    return context_->owned(
        made.release(), +[](CudnnPlan* dying) { delete dying; });
  }

 private:
  std::shared_ptr<Context> context_;
  cudaStream_t stream_;
  DnnTarget target_;
  std::shared_ptr<cudnnContext> handle_;
};

class CudnnWithoutAGpu final : public Cudnn {
 public:
  explicit CudnnWithoutAGpu(DnnTarget target) : target_(std::move(target)) {}

  std::shared_ptr<DnnPlan> plan(const DnnCall& call) override { return plan_for(call, target_); }

 private:
  DnnTarget target_;
};

}  // namespace

std::unique_ptr<Cudnn> cudnn_on(const std::shared_ptr<Context>& context, CUstream_st* stream,
                                int architecture, bool tf32) {
  return std::make_unique<CudnnOnAGpu>(context, stream, DnnTarget{architecture, tf32});
}

std::unique_ptr<Cudnn> cudnn_for(const std::string& description, int architecture) {
  const auto device = std::make_shared<frontend::DeviceProperties>();
  frontend::error_t status = device->deserialize({description.begin(), description.end()});
  if (status.is_bad()) fail("cuDNN refuses the description of a GPU: {}", status.get_message());
  return std::make_unique<CudnnWithoutAGpu>(DnnTarget{architecture, false, device});
}

}  // namespace weft::detail::cuda
