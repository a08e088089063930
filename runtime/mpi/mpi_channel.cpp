// MPI's all-reduce may round differently on each rank. Here each rank is sent one share of
// everyone's data, adds those up in the order of the ranks, and sends the result to all.
#include <weft/graph/format.h>
#include <weft/runtime/mpi/mpi_channel.h>

#include <mpi.h>

#include <algorithm>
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
MPI_Comm private_world() {
  MPI_Comm world = MPI_COMM_NULL;
  WEFT_MPI_CHECKED(MPI_Comm_dup, MPI_COMM_WORLD, &world);
  WEFT_MPI_CHECKED(MPI_Comm_set_errhandler, world, MPI_ERRORS_RETURN);
  return world;
}

class MpiChannel final : public Channel {
 public:
  MpiChannel() {
    WEFT_MPI_CHECKED(MPI_Comm_rank, first_legs_, &place_.rank);
    WEFT_MPI_CHECKED(MPI_Comm_size, first_legs_, &place_.ranks);
    MPI_Comm machine = MPI_COMM_NULL;
    WEFT_MPI_CHECKED(MPI_Comm_split_type, first_legs_, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL,
                     &machine);
    WEFT_MPI_CHECKED(MPI_Comm_rank, machine, &place_.local_rank);
    WEFT_MPI_CHECKED(MPI_Comm_size, machine, &place_.local_ranks);
    WEFT_MPI_CHECKED(MPI_Comm_free, &machine);
  }

  const Place& place() const override { return place_; }

  void all_gather(std::span<const std::byte> mine, std::span<std::byte> all) override {
    const int bytes = static_cast<int>(mine.size());
    WEFT_MPI_CHECKED(MPI_Allgather, mine.data(), bytes, MPI_BYTE, all.data(), bytes, MPI_BYTE,
                     first_legs_);
  }

  void broadcast(std::span<std::byte> data, int root) override {
    WEFT_MPI_CHECKED(MPI_Bcast, data.data(), static_cast<int>(data.size()), MPI_BYTE, root,
                     first_legs_);
  }

  void start(const Exchange& exchange) override {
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
    while (turned_ < open_.size() && is_done(open_[turned_])) turn(open_[turned_++]);
    if (finished_ < turned_) is_done(open_[finished_]);
  }

  void finish_oldest() override {
    while (turned_ == finished_ || !is_done(open_[finished_])) progress();
    if (++finished_ < open_.size()) return;
    open_.clear();
    finished_ = turned_ = 0;
  }

 private:
  struct Open {
    Exchange exchange;
    MPI_Request request = MPI_REQUEST_NULL;
  };

  static bool is_done(Open& open) {
    int done = 0;
    WEFT_MPI_CHECKED(MPI_Test, &open.request, &done, MPI_STATUS_IGNORE);
    return done != 0;
  }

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

  // Collectives on one communicator must start in the same order everywhere, but ranks reach a
  // second leg at different times. Both live until MPI ends.
  MPI_Comm first_legs_ = private_world();
  MPI_Comm second_legs_ = private_world();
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

std::unique_ptr<Channel> make_channel() { return std::make_unique<MpiChannel>(); }

}  // namespace weft::detail::mpi
