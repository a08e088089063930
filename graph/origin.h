#pragma once

#include <weft/graph/error.h>

#include <string>
#include <string_view>

namespace weft {

/// A place in the user's code. As a default argument, `here()` is the caller's line.
struct SourceLocation {
  const char* file = "";
  int line = 0;

  static constexpr SourceLocation here(const char* file = __builtin_FILE(),
                                       int line = __builtin_LINE()) {
    return {file, line};
  }
};

/// "model.cpp:41", without the folder.
std::string to_string(const SourceLocation& location);

/// The call in the user's code that made a node.
struct Origin {
  const char* function = nullptr;  ///< Null when the user called `make_node` directly.
  SourceLocation location = {};
  bool backward = false;  ///< The node is part of that call's gradient.
};

namespace detail {

/// "gradient of matmul at model.cpp:41". `op_name` stands in for an origin without a function.
std::string describe_call(const Origin& origin, std::string_view op_name);

/// "matmul: <cause>, at model.cpp:41"
Error error_at(const Origin& origin, std::string_view cause, std::string_view op_name = {});

/// While it lives, new nodes on this thread get its origin. The outermost scope wins, so the parts
/// of a composed op and of a gradient point at the user's line and not into the library.
class OriginScope {
 public:
  explicit OriginScope(const Origin& origin);
  ~OriginScope();
  OriginScope(const OriginScope&) = delete;
  OriginScope& operator=(const OriginScope&) = delete;

  bool is_outermost() const;
  static const Origin& current();

 private:
  Origin origin_;
};

/// While it lives no scope is open on this thread, as the user's own code expects.
class OutsideAnyCall {
 public:
  OutsideAnyCall();
  ~OutsideAnyCall();
  OutsideAnyCall(const OutsideAnyCall&) = delete;
  OutsideAnyCall& operator=(const OutsideAnyCall&) = delete;

 private:
  const Origin* suspended_;
};

/// Runs `body` on behalf of `origin`, which is added to its nodes and to its errors.
template <class Body>
auto on_behalf_of(const Origin& origin, const Body& body, std::string_view op_name = {}) {
  const OriginScope scope(origin);
  if (!scope.is_outermost()) return body();
  try {
    return body();
  } catch (const Error& error) {
    throw error_at(origin, error.what(), op_name);
  }
}

/// Runs the body of the public function `function`, called from `location`.
template <class Body>
auto call(const char* function, SourceLocation location, const Body& body) {
  return on_behalf_of({function, location}, body);
}

}  // namespace detail
}  // namespace weft
