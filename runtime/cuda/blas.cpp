// A plain product goes to cuBLAS, and one with an epilogue to cuBLASLt. Neither may add up the
// parts of a long sum in a half type, as both would by default.
#include <weft/runtime/cuda/blas.h>

#include <cublasLt.h>
#include <cublas_v2.h>

#include <map>
#include <optional>

namespace weft::detail::cuda {
namespace {

using cuda::check;

constexpr uint32_t kEpilogueAlignment = 16;

void check(cublasStatus_t status, const char* call) {
  if (status != CUBLAS_STATUS_SUCCESS)
    throw DeviceFailure(fmt::format("{} failed: {}", call, cublasGetStatusString(status)));
}

cudaDataType blas_type(DType dtype) {
  if (is_half(dtype)) return dtype == DType::f16 ? CUDA_R_16F : CUDA_R_16BF;
  return dtype == DType::f32 ? CUDA_R_32F : CUDA_R_64F;
}

cublasOperation_t operation_of(const BlasMatrix& matrix) {
  return matrix.transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
}

// 0 or 1, in the type that the call adds in.
const void* scalar_for(const GemmCall& call, bool is_one) {
  static constexpr float kSingles[] = {0, 1};
  static constexpr double kDoubles[] = {0, 1};
  return call.dtype == DType::f64 ? static_cast<const void*>(&kDoubles[is_one ? 1 : 0])
                                  : &kSingles[is_one ? 1 : 0];
}

cublasLtEpilogue_t lt_epilogue_of(const GemmCall& call) {
  switch (call.activation) {
    case Activation::relu:
      return call.has_bias ? CUBLASLT_EPILOGUE_RELU_BIAS : CUBLASLT_EPILOGUE_RELU;
    case Activation::tanh_gelu:
      return call.has_bias ? CUBLASLT_EPILOGUE_GELU_BIAS : CUBLASLT_EPILOGUE_GELU;
    case Activation::none: break;
  }
  return CUBLASLT_EPILOGUE_BIAS;
}

// cuBLASLt's descriptions of one call. They are plain structs, so making them allocates nothing.
struct LtCall {
  LtCall(const GemmCall& call, cublasComputeType_t compute) {
    WEFT_CHECKED(cublasLtMatmulDescInit, &operation, compute,
                 blas_type(arithmetic_dtype(call.dtype)));
    const auto set = [&](cublasLtMatmulDescAttributes_t attribute, auto value) {
      WEFT_CHECKED(cublasLtMatmulDescSetAttribute, &operation, attribute, &value, sizeof value);
    };
    set(CUBLASLT_MATMUL_DESC_TRANSA, operation_of(call.a));
    set(CUBLASLT_MATMUL_DESC_TRANSB, operation_of(call.b));
    set(CUBLASLT_MATMUL_DESC_EPILOGUE, lt_epilogue_of(call));
    if (call.has_bias) set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, call.bias);
    describe(a, call.a, call.dtype, call.m, call.k, call.batches);
    describe(b, call.b, call.dtype, call.k, call.n, call.batches);
    describe(c, call.c, call.result_dtype, call.m, call.n, call.batches);
  }

  static void describe(cublasLtMatrixLayoutOpaque_t& layout, const BlasMatrix& matrix, DType dtype,
                       int64_t rows, int64_t cols, int64_t batches) {
    if (matrix.transposed) std::swap(rows, cols);
    WEFT_CHECKED(cublasLtMatrixLayoutInit, &layout, blas_type(dtype), rows, cols, matrix.leading);
    const auto set = [&](cublasLtMatrixLayoutAttribute_t attribute, auto value) {
      WEFT_CHECKED(cublasLtMatrixLayoutSetAttribute, &layout, attribute, &value, sizeof value);
    };
    set(CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, static_cast<int32_t>(batches));
    set(CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, matrix.batch_stride);
  }

  cublasLtMatmulDescOpaque_t operation = {};
  cublasLtMatrixLayoutOpaque_t a = {};
  cublasLtMatrixLayoutOpaque_t b = {};
  cublasLtMatrixLayoutOpaque_t c = {};
};

class GpuBlas final : public Blas {
 public:
  GpuBlas(std::shared_ptr<Context> context, cudaStream_t stream, int64_t workspace_bytes, bool tf32)
      : context_(std::move(context)),
        stream_(stream),
        workspace_bytes_(workspace_bytes),
        tf32_(tf32) {
    cublasHandle_t handle = nullptr;
    WEFT_CHECKED(cublasCreate, &handle);
    handle_ = context_->owned(handle, cublasDestroy);
    WEFT_CHECKED(cublasSetStream, handle, stream);
    WEFT_CHECKED(cublasSetMathMode, handle, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION);
  }

  bool takes_epilogue(const GemmCall& call) override {
    constexpr int64_t kMostBatches = 65535;
    if (call.batches > kMostBatches || !algorithm_for(call)) return false;
    if (call.activation != Activation::relu) return true;
    const auto [known, is_new] = relu_keeps_nan_.try_emplace(call.dtype, false);
    if (is_new) known->second = try_relu_on_nan(call.dtype);
    return known->second;
  }

  void gemm(const GemmCall& call) override {
    if (call.has_epilogue()) return gemm_with_epilogue(call);
    const BlasMatrix& a = call.a;
    const BlasMatrix& b = call.b;
    const BlasMatrix& c = call.c;
    WEFT_CHECKED(cublasSetWorkspace, handle_.get(), call.workspace.data(), call.workspace.size());
    WEFT_CHECKED(cublasGemmStridedBatchedEx_64, handle_.get(), operation_of(a), operation_of(b),
                 call.m, call.n, call.k, scalar_for(call, true), a.data, blas_type(call.dtype),
                 a.leading, a.batch_stride, b.data, blas_type(call.dtype), b.leading,
                 b.batch_stride, scalar_for(call, call.adds), c.data, blas_type(call.result_dtype),
                 c.leading, c.batch_stride, call.batches, compute_type(call), CUBLAS_GEMM_DEFAULT);
  }

 private:
  // A handle of cuBLAS is one of cuBLASLt too.
  cublasLtHandle_t lt() const { return reinterpret_cast<cublasLtHandle_t>(handle_.get()); }

  cublasComputeType_t compute_type(const GemmCall& call) const {
    if (call.dtype == DType::f64) return CUBLAS_COMPUTE_64F;
    return tf32_ && call.dtype == DType::f32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F;
  }

  // cuBLASLt keeps its latest answers, and gives the same for the same question.
  std::optional<cublasLtMatmulAlgo_t> algorithm_for(GemmCall call) const {
    // It takes the bias's alignment from its address.
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    call.bias = reinterpret_cast<const std::byte*>(uintptr_t{kEpilogueAlignment});
    LtCall described(call, compute_type(call));
    cublasLtMatmulPreferenceOpaque_t preference = {};
    WEFT_CHECKED(cublasLtMatmulPreferenceInit, &preference);
    const auto set = [&](cublasLtMatmulPreferenceAttributes_t attribute, auto value) {
      WEFT_CHECKED(cublasLtMatmulPreferenceSetAttribute, &preference, attribute, &value,
                   sizeof value);
    };
    set(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, static_cast<uint64_t>(workspace_bytes_));
    set(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
        uint32_t{CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE});
    for (const auto matrix :
         {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES,
          CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES}) {
      set(matrix, kEpilogueAlignment);
    }
    cublasLtMatmulHeuristicResult_t best = {};
    int found = 0;
    const cublasStatus_t status =
        cublasLtMatmulAlgoGetHeuristic(lt(), &described.operation, &described.a, &described.b,
                                       &described.c, &described.c, &preference, 1, &best, &found);
    return status == CUBLAS_STATUS_SUCCESS && found > 0 ? std::optional(best.algo) : std::nullopt;
  }

  void gemm_with_epilogue(const GemmCall& call) const {
    const std::optional<cublasLtMatmulAlgo_t> algorithm = algorithm_for(call);
    if (!algorithm) throw DeviceFailure("cuBLASLt declines a product that it took before");
    LtCall described(call, compute_type(call));
    WEFT_CHECKED(cublasLtMatmul, lt(), &described.operation, scalar_for(call, true), call.a.data,
                 &described.a, call.b.data, &described.b, scalar_for(call, false), call.c.data,
                 &described.c, call.c.data, &described.c, &*algorithm, call.workspace.data(),
                 call.workspace.size(), stream_);
  }

  // The manual does not say whether its max(x, 0) hides a NaN, as Weft's relu must not.
  bool try_relu_on_nan(DType dtype) const {
    constexpr int64_t kSide = 128;
    const int64_t bytes = kSide * kSide * size_of(dtype);
    GemmCall call{dtype, kSide, kSide, kSide, 1,    {nullptr, false, kSide, 0},
                  {},    {},    false, {},    dtype};
    call.b = call.c = call.a;
    call.activation = Activation::relu;
    if (!algorithm_for(call)) return false;
    void* block = nullptr;
    WEFT_CHECKED(cudaMalloc, &block, 2 * bytes + workspace_bytes_);
    const Memory memory = context_->owned(static_cast<std::byte*>(block), cudaFree);
    call.a.data = call.b.data = memory.get();
    call.c.data = memory.get() + bytes;
    call.workspace = {memory.get() + 2 * bytes, static_cast<size_t>(workspace_bytes_)};
    // All ones are a NaN in every float type.
    WEFT_CHECKED(cudaMemsetAsync, block, 0xff, bytes, stream_);
    gemm_with_epilogue(call);
    uint64_t first_bits = 0;
    WEFT_CHECKED(cudaMemcpyAsync, &first_bits, call.c.data, sizeof first_bits,
                 cudaMemcpyDeviceToHost, stream_);
    WEFT_CHECKED(cudaStreamSynchronize, stream_);
    return first_bits != 0;
  }

  std::shared_ptr<Context> context_;
  cudaStream_t stream_;
  int64_t workspace_bytes_;
  bool tf32_;
  std::shared_ptr<cublasContext> handle_;
  std::map<DType, bool> relu_keeps_nan_;
};

}  // namespace

std::unique_ptr<Blas> make_blas(const std::shared_ptr<Context>& context, cudaStream_t stream,
                                int64_t workspace_bytes, bool tf32) {
  return std::make_unique<GpuBlas>(context, stream, workspace_bytes, tf32);
}

}  // namespace weft::detail::cuda
