#include <weft/runtime/communicator.h>
#include <weft/runtime/ranks/team.h>

namespace weft {

int Communicator::rank() const { return team_ ? team_->place().rank : 0; }
int Communicator::size() const { return team_ ? team_->place().ranks : 1; }
int Communicator::local_rank() const { return team_ ? team_->place().local_rank : 0; }

}  // namespace weft
