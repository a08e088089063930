#include <weft/graph/term.h>
#include <weft/runtime/cpu/vector/level.h>
#include <weft/runtime/cpu/vector/scalar_functions.h>

namespace weft::detail::cpu::WEFT_LEVEL {
namespace {

// One row of an operand.
template <class T, bool IsRepeated = false>
class Row {
 public:
  Row(const Tile& tile, int64_t row) : data_(tile.row<T>(row)), first_(IsRepeated ? *data_ : T{}) {}
  T operator[](int64_t col) const { return IsRepeated ? first_ : data_[col]; }

 private:
  const T* data_;
  T first_;
};

template <class T>
using Repeated = Row<T, true>;

template <class... Rows, class Function, class... Tiles>
void for_each_element(Function function, Tile out, int64_t rows, int64_t cols, Tiles... tiles) {
  for (int64_t row = 0; row < rows; ++row) {
    [&](const Rows... operands) {
      auto* to = out.row<decltype(function(operands[0]...))>(row);
      // A fixed count becomes straight code: one vector of bytes, or four of floats.
      const int64_t whole = cols & -int64_t{kVectorBytes};
      for (int64_t first = 0; first < whole; first += kVectorBytes) {
#pragma omp simd simdlen(kVectorBytes)
        for (int64_t i = 0; i < kVectorBytes; ++i) to[first + i] = function(operands[first + i]...);
      }
#pragma omp simd
      for (int64_t col = whole; col < cols; ++col) to[col] = function(operands[col]...);
    }(Rows(tiles, row)...);
  }
}

template <class T, class Function>
[[gnu::flatten]] void for_each_vector(Function function, Tile out, Tile in, int64_t rows,
                                      int64_t cols) {
  const int64_t whole = cols - cols % kLanes<T>;
  for (int64_t row = 0; row < rows; ++row) {
    const T* from = in.row<T>(row);
    T* to = out.row<T>(row);
    for (int64_t col = 0; col < whole; col += kLanes<T>)
      store(to + col, function(load(from + col)));
    if (whole == cols) continue;
    Vec<T> tail{};
    std::memcpy(&tail, from + whole, (cols - whole) * sizeof(T));
    tail = function(tail);
    std::memcpy(to + whole, &tail, (cols - whole) * sizeof(T));
  }
}

template <const auto& Function, int Arity, class T, class First = Row<uint8_t>>
void function_loop(const Tile& out, const Tile& a, const Tile& b, const Tile& c, int64_t rows,
                   int64_t cols) {
  if constexpr (requires { Function.function; }) {
    for_each_vector<T>(Function.function, out, a, rows, cols);
  } else if constexpr (Arity == 1) {
    for_each_element<Row<T>>(Function, out, rows, cols, a);
  } else if constexpr (Arity == 2) {
    if (b.col_stride == 0)
      return for_each_element<Row<T>, Repeated<T>>(Function, out, rows, cols, a, b);
    if (a.col_stride == 0)
      return for_each_element<Repeated<T>, Row<T>>(Function, out, rows, cols, a, b);
    for_each_element<Row<T>, Row<T>>(Function, out, rows, cols, a, b);
  } else if (b.col_stride == 0 && c.col_stride == 0) {
    for_each_element<First, Repeated<T>, Repeated<T>>(Function, out, rows, cols, a, b, c);
  } else if (b.col_stride == 0) {
    for_each_element<First, Repeated<T>, Row<T>>(Function, out, rows, cols, a, b, c);
  } else if (c.col_stride == 0) {
    for_each_element<First, Row<T>, Repeated<T>>(Function, out, rows, cols, a, b, c);
  } else {
    for_each_element<First, Row<T>, Row<T>>(Function, out, rows, cols, a, b, c);
  }
}

template <const auto& Function, int Arity, DTypes Allowed>
TileLoop typed_loop(DType dtype) {
  if constexpr (Allowed != DTypes::floats) {
    if (dtype == DType::i32) return function_loop<Function, Arity, int32_t>;
    if (dtype == DType::i64) return function_loop<Function, Arity, int64_t>;
    if (!is_float(dtype)) return function_loop<Function, Arity, uint8_t>;
  }
  if (dtype == DType::f64) return function_loop<Function, Arity, double>;
  return function_loop<Function, Arity, float>;
}

template <const auto& Product>
constexpr auto kProductSum = [](auto a, auto b, auto c) { return Product(a, b) + c; };

template <const auto& Product>
TileLoop typed_product_sum(DType dtype) {
  if (dtype == DType::f32) return function_loop<kProductSum<Product>, 3, float, Row<float>>;
  return dtype == DType::f64 ? function_loop<kProductSum<Product>, 3, double, Row<double>>
                             : nullptr;
}

// Loops over plain integers vectorise where those over bool or a class may not.
template <class T>
using Stored =
    std::conditional_t<std::is_same_v<T, bool>, uint8_t, std::conditional_t<Half<T>, uint16_t, T>>;

template <class To, class From>
void cast_loop(const Tile& out, const Tile& a, const Tile& /*b*/, const Tile& /*c*/, int64_t rows,
               int64_t cols) {
  const auto function = [](Stored<From> stored) -> Stored<To> {
    using Source = std::conditional_t<Half<From>, From, Stored<From>>;
    const To value = convert<To>(std::bit_cast<Source>(stored));
    if constexpr (Half<To>) {
      return std::bit_cast<uint16_t>(value);
    } else {
      return value;
    }
  };
  for_each_element<Row<Stored<From>>>(function, out, rows, cols, a);
}

}  // namespace

TileLoop product_sum_loop(ScalarFn product, DType dtype) {
  switch (product) {
    case ScalarFn::multiply: return typed_product_sum<scalar::multiply>(dtype);
    case ScalarFn::chain: return typed_product_sum<scalar::chain>(dtype);
    case ScalarFn::absorb: return typed_product_sum<scalar::absorb>(dtype);
    default: return nullptr;
  }
}

TileLoop cast_loop_for(DType to, DType from) {
  return visit_dtype(to, [&]<class To>(To) {
    return visit_dtype(from, []<class From>(From) -> TileLoop { return cast_loop<To, From>; });
  });
}

TileLoop function_loop_for(ScalarFn fn, DType dtype) {
  switch (fn) {
#define WEFT_CASE(name, arity, dtypes, result) \
  case ScalarFn::name: return typed_loop<scalar::name, arity, DTypes::dtypes>(dtype);
    WEFT_DETAIL_SCALAR_FUNCTIONS(WEFT_CASE)
#undef WEFT_CASE
  }
  return nullptr;
}

}  // namespace weft::detail::cpu::WEFT_LEVEL
