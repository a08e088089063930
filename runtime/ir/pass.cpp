#include <weft/graph/format.h>
#include <weft/runtime/ir/pass.h>

namespace weft::detail {

void Pass::run(KernelList& list) const {
  if (!list.facts.contains(needs))
    fail("the pass {} is out of order: the list lacks what it needs", name);
  rewrite(list);
  list.facts.remove(spoils);
  list.facts.add(leaves);
}

}  // namespace weft::detail
