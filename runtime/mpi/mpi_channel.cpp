// MPI's all-reduce may round differently on each rank. Here each rank is sent one share of
// everyone's data, adds those up in the order of the ranks, and sends the result to all.
#include <weft/graph/format.h>
#include <weft/runtime/mpi/mpi_channel.h>
#include <weft/runtime/mpi/waiter.h>

#include <mpi.h>
#include <sched.h>

#include <algorithm>
#include <cstdio>
#include <vector>

namespace weft::detail::mpi {
namespace {

// It only moves data, so the size of an element is all that MPI needs to know.
MPI_Datatype type_of_size(int64_t bytes) {
  if (bytes <= 2) return bytes == 1 ? MPI_UINT8_T : MPI_UINT16_T;
  return bytes == 4 ? MPI_UINT32_T : MPI_UINT64_T;
}

template <class T>
void add_shares(const Exchange& exchange, const Place& place) {
  const T* shares = reinterpret_cast<const T*>(exchange.scratch);
  T* const sum = reinterpret_cast<T*>(exchange.data) + place.rank * exchange.share;
  for (int rank = 1; rank < place.ranks; ++rank) {
    const T* so_far = rank == 1 ? shares : sum;
    std::transform(so_far, so_far + exchange.share, shares + rank * exchange.share, sum,
                   std::plus<>());
  }
}

// Errors come back as a status, and the program's own messages cannot be mistaken for ours.
MPI_Comm private_world(Waiter& waiter) {
  waiter.require_usable();
  MPI_Comm world = MPI_COMM_NULL;
  MPI_Request request = MPI_REQUEST_NULL;
  WEFT_MPI_CHECKED(MPI_Comm_idup, MPI_COMM_WORLD, &world, &request);
  waiter.wait_for(request);
  WEFT_MPI_CHECKED(MPI_Comm_set_errhandler, world, MPI_ERRORS_RETURN);
  return world;
}

int count_sharers(MPI_Comm machine) {
  int count = 0;
  WEFT_MPI_CHECKED(MPI_Comm_size, machine, &count);
#ifdef __linux__
  cpu_set_t own = {};
  sched_getaffinity(0, sizeof own, &own);
  std::vector<cpu_set_t> all(count);
  WEFT_MPI_CHECKED(MPI_Allgather, &own, sizeof own, MPI_BYTE, all.data(), sizeof own, MPI_BYTE,
                   machine);
  count = static_cast<int>(
      std::ranges::count_if(all, [&](cpu_set_t& set) { return CPU_EQUAL(&set, &own); }));
#endif
  return count;
}

class MpiChannel final : public Channel {
 public:
  explicit MpiChannel(double wait_seconds) : waiter_(wait_seconds) {
    WEFT_MPI_CHECKED(MPI_Comm_rank, first_legs_, &place_.rank);
    WEFT_MPI_CHECKED(MPI_Comm_size, first_legs_, &place_.ranks);
    MPI_Comm machine = MPI_COMM_NULL;
    WEFT_MPI_CHECKED(MPI_Comm_split_type, first_legs_, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL,
                     &machine);
    WEFT_MPI_CHECKED(MPI_Comm_rank, machine, &place_.local_rank);
    place_.sharers = count_sharers(machine);
    WEFT_MPI_CHECKED(MPI_Comm_free, &machine);
  }

  const Place& place() const override { return place_; }

  void set_wait_limit(double seconds) override { waiter_.set_limit(seconds); }

  void abort_job(const std::string& message) override {
    std::fputs(fmt::format("error: on rank {}: {}\n", place_.rank, message).c_str(), stderr);
    MPI_Abort(MPI_COMM_WORLD, 1);
  }

  void all_gather(std::span<const std::byte> mine, std::span<std::byte> all) override {
    waiter_.require_usable();
    const int bytes = static_cast<int>(mine.size());
    MPI_Request request = MPI_REQUEST_NULL;
    WEFT_MPI_CHECKED(MPI_Iallgather, mine.data(), bytes, MPI_BYTE, all.data(), bytes, MPI_BYTE,
                     first_legs_, &request);
    waiter_.wait_for(request);
  }

  void broadcast(std::span<std::byte> data, int root) override {
    waiter_.require_usable();
    MPI_Request request = MPI_REQUEST_NULL;
    WEFT_MPI_CHECKED(MPI_Ibcast, data.data(), static_cast<int>(data.size()), MPI_BYTE, root,
                     first_legs_, &request);
    waiter_.wait_for(request);
  }

  void start(const Exchange& exchange) override {
    waiter_.require_usable();
    MPI_Request* request = &open_.emplace_back(Open{exchange}).request;
    const auto& [data, scratch, dtype, share, root] = exchange;
    MPI_Datatype type = type_of_size(size_of(dtype));
    if (root) {
      WEFT_MPI_CHECKED(MPI_Ibcast, data, static_cast<int>(share * place_.ranks), type, *root,
                       first_legs_, request);
    } else {
      WEFT_MPI_CHECKED(MPI_Ialltoall, data, static_cast<int>(share), type, scratch,
                       static_cast<int>(share), type, first_legs_, request);
    }
  }

  void progress() override {
    while (turned_ < open_.size() && is_done(open_[turned_].request)) turn(open_[turned_++]);
    if (finished_ < turned_) is_done(open_[finished_].request);
  }

  void finish_oldest() override {
    waiter_.require_usable();
    waiter_.wait_until([&] {
      progress();
      return finished_ < turned_ && is_done(open_[finished_].request);
    });
    if (++finished_ < open_.size()) return;
    open_.clear();
    finished_ = turned_ = 0;
  }

 private:
  struct Open {
    Exchange exchange;
    MPI_Request request = MPI_REQUEST_NULL;
  };

  // From the first leg, which brought the shares, to the second, which spreads their sum.
  void turn(Open& open) const {
    const Exchange& exchange = open.exchange;
    if (exchange.root) return;
    switch (exchange.dtype) {
      case DType::f32: add_shares<float>(exchange, place_); break;
      case DType::f64: add_shares<double>(exchange, place_); break;
      default: add_shares<uint64_t>(exchange, place_);
    }
    WEFT_MPI_CHECKED(MPI_Iallgather, MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, exchange.data,
                     static_cast<int>(exchange.share), type_of_size(size_of(exchange.dtype)),
                     second_legs_, &open.request);
  }

  Waiter waiter_;
  // Collectives on one communicator must start in the same order everywhere, but ranks reach a
  // second leg at different times. Both live until MPI ends.
  MPI_Comm first_legs_ = private_world(waiter_);
  MPI_Comm second_legs_ = private_world(waiter_);
  Place place_;
  std::vector<Open> open_;
  size_t finished_ = 0;
  size_t turned_ = 0;
};

}  // namespace

void check(int status, const char* call) {
  if (status == MPI_SUCCESS) return;
  std::string text(MPI_MAX_ERROR_STRING, '\0');
  int length = 0;
  MPI_Error_string(status, text.data(), &length);
  fail("{} failed: {}", call, text.substr(0, length));
}

std::unique_ptr<Channel> make_channel(double wait_seconds) {
  return std::make_unique<MpiChannel>(wait_seconds);
}

}  // namespace weft::detail::mpi
