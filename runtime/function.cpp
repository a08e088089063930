#include <weft/graph/format.h>
#include <weft/runtime/execution/compiled_function.h>

namespace weft {

std::vector<Tensor> Function::operator()(std::span<const Tensor> feeds) const {
  std::vector<Tensor> results;
  run(feeds, results);
  return results;
}

void Function::run(std::span<const Tensor> feeds, std::vector<Tensor>& results) const {
  compiled()->run(feeds, results);
}

Profile Function::profile(const std::vector<Tensor>& feeds, int runs) const {
  return compiled()->profile(feeds, runs);
}

std::string Function::describe_plan(const std::vector<Tensor>& feeds) const {
  return compiled()->describe_plan(feeds);
}

FunctionStats Function::stats() const { return compiled()->stats(); }

std::shared_ptr<detail::CompiledFunction> Function::compiled() const {
  if (!compiled_) detail::fail("the Function is empty: it is default-constructed or moved from");
  return compiled_;
}

}  // namespace weft
