#include "cuda/stand_in/network.h"

#include <cstring>
#include <deque>

#include "cuda/stand_in/libraries.h"

namespace stand_in {
namespace {

using namespace weft;
using namespace weft::detail;

class HostNetwork final : public cuda::Network {
 public:
  HostNetwork(Channel& channel, const GuardedMemory& memory, Enqueue enqueue)
      : channel_(channel), place_(channel.place()), memory_(memory), enqueue_(std::move(enqueue)) {}

  void check_health() const override {}

  void fork(size_t ticket) override { forks_.push_back({ticket, {}, false}); }

  void mark(size_t ticket) override {
    require(open_fork().ticket == ticket, "a mark ends its own fork");
    open_fork().is_marked = true;
  }

  void await(size_t ticket) override {
    require(!forks_.empty() && forks_.front().ticket == ticket && forks_.front().is_marked,
            "an event is recorded before it is waited for");
    for (std::function<void()>& call : forks_.front().calls) enqueue_(std::move(call));
    forks_.pop_front();
  }

  void reduce_scatter(DType dtype, const std::byte* all, std::byte* own, int64_t count) override {
    const int64_t bytes = count * size_of(dtype);
    require_placed(all, own, bytes);
    open_fork().calls.emplace_back([=, this] {
      const std::vector<std::byte> everything = gathered(all, bytes * place_.ranks);
      const auto add = [&]<class T>(T) {
        const T* values = reinterpret_cast<const T*>(everything.data()) + place_.rank * count;
        for (int64_t i = 0; i < count; ++i) {
          T sum = 0;
          // NCCL's order depends on the receiver too.
          for (int step = 0; step < place_.ranks; ++step) {
            sum += values[(place_.rank + step) % place_.ranks * place_.ranks * count + i];
          }
          reinterpret_cast<T*>(own)[i] = sum;
        }
      };
      dtype == DType::f32 ? add(float{}) : dtype == DType::f64 ? add(double{}) : add(uint64_t{});
    });
  }

  void all_gather(const std::byte* own, std::byte* all, int64_t bytes) override {
    require_placed(all, own, bytes);
    open_fork().calls.emplace_back([=, this] { std::ranges::copy(gathered(own, bytes), all); });
  }

  void broadcast(std::byte* data, int64_t bytes, int root) override {
    require(memory_.holds(data, bytes), "NCCL gets device memory");
    open_fork().calls.emplace_back(
        [=, this] { std::memcpy(data, gathered(data, bytes).data() + root * bytes, bytes); });
  }

 private:
  struct Fork {
    size_t ticket;
    std::vector<std::function<void()>> calls;
    bool is_marked;
  };

  Fork& open_fork() {
    require(!forks_.empty() && !forks_.back().is_marked, "NCCL's stream waits for its input");
    return forks_.back();
  }

  void require_placed(const std::byte* all, const std::byte* own, int64_t bytes) const {
    require(memory_.holds(all, bytes * place_.ranks) && memory_.holds(own, bytes),
            "NCCL gets device memory for all ranks' shares");
    const bool is_apart = own + bytes <= all || own >= all + bytes * place_.ranks;
    require(is_apart || own == all + place_.rank * bytes, "in place, a share is at its rank");
  }

  // MPI is given copies, since device memory is closed between synchronisations.
  std::vector<std::byte> gathered(const std::byte* data, int64_t bytes) const {
    std::vector<std::byte> all(bytes * place_.ranks);
    channel_.all_gather(std::vector(data, data + bytes), all);
    return all;
  }

  Channel& channel_;
  Place place_;
  const GuardedMemory& memory_;
  Enqueue enqueue_;
  std::deque<Fork> forks_;
};

}  // namespace

std::unique_ptr<cuda::Network> make_network(Channel& channel, const GuardedMemory& memory,
                                            Enqueue enqueue) {
  return std::make_unique<HostNetwork>(channel, memory, std::move(enqueue));
}

}  // namespace stand_in
