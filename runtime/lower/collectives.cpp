#include <weft/graph/fingerprint.h>
#include <weft/graph/format.h>
#include <weft/graph/memory.h>
#include <weft/runtime/lower/collectives.h>

namespace weft::detail {

View record_collective(Recorder& recorder, const std::vector<View>& parts, std::optional<int> root,
                       const ViewType& result) {
  const int ranks = recorder.place().ranks;
  const int64_t count = result.dims[0];
  // Each rank gets an equal share, and MPI counts in int.
  const int64_t padded = round_up(count, ranks);
  if (ranks > 1 && padded > std::numeric_limits<int>::max()) {
    fail("{} elements are too many for one exchange, which takes under 2^31", count);
  }
  Issuer& issuer = recorder.issuer();
  const View data = issuer.allocate({{padded}, result.dtype});
  int64_t offset = 0;
  Fingerprint shapes;
  for (const View& part : parts) {
    shapes.add(fmt::format("{}{}", part.dtype, Shape(part.dims)));
    recorder.store(*data.slice(0, offset, part.size()).reshape(part.dims), part, Write::replace);
    offset += part.size();
  }
  recorder.store(data.slice(0, count, padded - count), Expr(0, data.dtype), Write::replace);
  if (ranks > 1 && count > 0) {
    const View scratch = issuer.allocate({{root ? 1 : padded}, data.dtype});
    issuer.issue_write({.core = Collective{root, shapes.value()}, .outputs = {data, scratch}});
    issuer.issue_write({.core = Await{}, .outputs = {data, scratch}});
  }
  issuer.seal(data);
  return data.slice(0, 0, count);
}

}  // namespace weft::detail
