#include "suite/worker/probes/ranks/ranks.h"

#include <unistd.h>

#include "report/base/json.h"

namespace assay::suite {
namespace {

// Open MPI need not number the hosts in the order given.
int planned_rank(const Job& job) { return job.host_place * job.group.ranks_per_host + local_rank(); }

}  // namespace

int local_rank() {
    const char* text = std::getenv("OMPI_COMM_WORLD_LOCAL_RANK");
    return parse_number<int>(text != nullptr ? text : "").value_or(0);
}

Ranks::Ranks(Bench& bench, MPI_Comm ranks) : bench_(bench), comm_(ranks), subject_(bench.job().subject) {
    MPI_Comm_rank(comm_, &rank_);
    MPI_Comm_size(comm_, &size_);
    const int in_plan = planned_rank(bench.job());
    places_.resize(static_cast<std::size_t>(size_));
    MPI_Allgather(&in_plan, 1, MPI_INT, places_.data(), 1, MPI_INT, comm_);
}

const std::string& Ranks::host(int rank) const {
    static const std::string local = "local";
    const Group& group = bench_.job().group;
    return spans_hosts() ? group.hosts.at(places_.at(rank) / group.ranks_per_host) : local;
}

Ranks::~Ranks() {
    if (comm_ != MPI_COMM_WORLD) MPI_Comm_free(&comm_);
}

double Ranks::sum(double value) const {
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_SUM, comm_);
    return value;
}

void Ranks::rest() const {
    MPI_Request barrier = MPI_REQUEST_NULL;
    MPI_Ibarrier(comm_, &barrier);
    for (int over = 0; MPI_Test(&barrier, &over, MPI_STATUS_IGNORE) == MPI_SUCCESS && over == 0;) usleep(2000);
}

double Ranks::agree(double value) const {
    if (size_ > 1) MPI_Bcast(&value, 1, MPI_DOUBLE, 0, comm_);
    return value;
}

double Ranks::timed(const std::function<void()>& work, Sides sides) const {
    if (size_ > 1) MPI_Barrier(comm_);
    const double start = now();
    work();
    double seconds = now() - start;
    if (sides == Sides::one) rest();
    MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, comm_);
    return seconds;
}

void Ranks::check(const std::optional<ProbeFailure>& failure) const {
    int first = failure ? rank_ : size_;
    MPI_Allreduce(MPI_IN_PLACE, &first, 1, MPI_INT, MPI_MIN, comm_);
    if (first == size_) return;
    struct {
        Cause cause = Cause::internal;
        std::array<char, 512> reason{};
    } shared;
    if (failure) {
        shared.cause = failure->cause;
        std::string_view(failure->what()).copy(shared.reason.data(), shared.reason.size() - 1);
    }
    MPI_Bcast(&shared, sizeof shared, MPI_BYTE, first, comm_);
    throw ProbeFailure(shared.cause,
                       fmt::format("{} (rank {} on {})", shared.reason.data(), first, host(first)));
}

std::vector<double> Ranks::sample(const Budget& budget, const std::function<double()>& take) const {
    if (rank_ != 0) {
        while (agree(0) != 0) take();
        return {};
    }
    std::vector<double> values = assay::suite::sample(budget, [&] {
        agree(1);
        return take();
    });
    agree(0);
    return values;
}

int Ranks::calibrate(double seconds, const std::function<void(int)>& work, Sides sides) const {
    const double goal = agree(seconds);
    work(1);  // The first message sets the connection up.
    for (int count = 1;; count *= 4) {
        const double took = timed([&] { work(count); }, sides);
        if (took > goal / 8 || count > 1 << 24)
            return std::max(1, static_cast<int>(count * goal / std::max(took, goal / 8)));
    }
}

void Ranks::together(const std::function<void()>& step) const {
    std::optional<ProbeFailure> failure;
    try {
        step();
    } catch (const ProbeFailure& error) {
        failure = error;
    }
    check(failure);
}

void Ranks::for_each_pair(const std::function<void(const Ranks&)>& body) const {
    const int rounds = ring_rounds(size_);
    const int own = spans_hosts() ? places_.at(rank_) : rank_;
    const double each = bench_.seconds_left() / rounds;
    for (int round = 0; round < rounds; ++round) {
        bench_.end_in(each);
        int colour = MPI_UNDEFINED;
        for (const auto& [first, second] : ring_pairs(size_, round)) {
            if (own == first || own == second) colour = first;
        }
        run_pairs(colour, own == colour ? 0 : 1, 0, body);
    }
}

void Ranks::for_listed_pairs(const std::function<void(const Ranks&)>& body) const {
    const int place = places_.at(rank_);
    const int rail_index = place % per_host();
    run_pairs(place / per_host() / 2 * per_host() + rail_index, place, rail_index, body);
}

void Ranks::with_partner(std::optional<int> partner, const std::function<void(const Ranks&)>& body) const {
    const int place = places_.at(rank_);
    const int rail_index = place % per_host();
    const int colour = partner ? std::min(place, *partner * per_host() + rail_index) : MPI_UNDEFINED;
    run_pairs(colour, place, rail_index, body);
}

void Ranks::run_pairs(int colour, int place, int rail_index,
                      const std::function<void(const Ranks&)>& body) const {
    MPI_Comm two = MPI_COMM_NULL;
    MPI_Comm_split(comm_, colour, place, &two);
    std::vector<Measurement> found;
    if (colour != MPI_UNDEFINED) {
        Ranks pair(bench_, two);
        pair.rail_index_ = rail_index;
        pair.subject_ = pair.subject(0, 1);
        pair.outbox_ = &found;
        pair.contain_failure(pair.subject_, [&] { body(pair); });
    }
    rest();
    collect(found);
}

void Ranks::contain_failure(const std::string& subject, const std::function<void()>& step) const {
    try {
        step();
    } catch (ProbeFailure& failure) {
        if (failure.subject.empty()) failure.subject = subject;
        for (const Measurement& m : bench_.records_of(failure, bench_.job().metrics)) emit(m);
    }
}

void Ranks::collect(const std::vector<Measurement>& mine) const {
    std::string text = to_json(mine);
    if (rank_ != 0) MPI_Send(text.data(), static_cast<int>(text.size()), MPI_CHAR, 0, 2, comm_);
    for (int sender = 0; rank_ == 0 && sender < size_; ++sender) {
        if (sender != 0) {
            MPI_Status status{};
            int length = 0;
            MPI_Probe(sender, 2, comm_, &status);
            MPI_Get_count(&status, MPI_CHAR, &length);
            text.resize(static_cast<std::size_t>(length));
            MPI_Recv(text.data(), length, MPI_CHAR, sender, 2, comm_, MPI_STATUS_IGNORE);
        }
        for (const Measurement& m : from_json<std::vector<Measurement>>(text, host(sender))) bench_.emit(m);
    }
}

void Ranks::emit(Measurement measurement) const {
    if (rank_ == 0) emit_own(std::move(measurement));
}

void Ranks::emit_own(Measurement measurement) const {
    if (measurement.subject == whole_node) measurement.subject = subject_;
    if (measurement.outcome == Outcome::measured) measurement.details["ranks"] = size_;
    if (outbox_ != nullptr) {
        outbox_->push_back(std::move(measurement));
    } else {
        bench_.emit(std::move(measurement));
    }
}

}  // namespace assay::suite
