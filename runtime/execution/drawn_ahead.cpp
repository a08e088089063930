#include <weft/graph/fingerprint.h>
#include <weft/graph/format.h>
#include <weft/graph/leaf_info.h>
#include <weft/runtime/backend/processor_count.h>
#include <weft/runtime/execution/drawn_ahead.h>

#include <algorithm>
#include <atomic>
#include <thread>

namespace weft::detail {

uint64_t seed_for(uint64_t seed, const std::string& name) {
  return Fingerprint().add(fmt::format("{}/{}", seed, name)).value();
}

std::map<std::string, Tensor> drawn_ahead(std::vector<Node> variables, uint64_t seed, int threads) {
  constexpr int64_t kLeastElements = 1 << 14;
  const auto elements = [](const Node& node) { return node.shape().element_count().value(); };
  std::erase_if(variables, [&](const Node& node) {
    return elements(node) < kLeastElements ||
           leaf_info(node)->initializer.target<PureInitializer>() == nullptr;
  });
  if (variables.size() < 2) return {};
  std::ranges::sort(variables, std::greater<>(), elements);

  std::vector<std::optional<Tensor>> values(variables.size());
  std::atomic<size_t> next = 0;
  const auto draw = [&] {
    try {
      for (size_t index = next++; index < variables.size(); index = next++) {
        const Node& node = variables[index];
        const LeafInfo& info = *leaf_info(node);
        values[index] = info.initializer(node.shape(), node.dtype(), seed_for(seed, info.name));
      }
    } catch (const std::exception&) {
      next = variables.size();
    }
  };
  // Not the back end's threads, which flush subnormals to zero.
  std::vector<std::thread> helpers;
  const size_t wanted = std::min<size_t>(threads_to_use(threads), variables.size());
  try {
    while (helpers.size() + 1 < wanted) helpers.emplace_back(draw);
  } catch (const std::system_error&) {
    // Those that did start do all the work.
  }
  draw();
  for (std::thread& helper : helpers) helper.join();

  std::map<std::string, Tensor> by_name;
  for (size_t index = 0; index < variables.size(); ++index) {
    if (const std::optional<Tensor>& value = values[index])
      by_name.emplace(name_of(variables[index]), *value);
  }
  return by_name;
}

}  // namespace weft::detail
