// A shared file system, as IOR and mdtest load it. Each rank reads or stats what its neighbour made, and
// writes count only once they are synced.
#include <fcntl.h>
#include <linux/magic.h>
#include <mpi.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <numeric>

#include "suite/worker/harness/buffer.h"
#include "suite/worker/probes/ranks/ranks.h"

namespace assay::suite {
namespace {

constexpr std::size_t most_ranks = 16;
constexpr std::int64_t transfer_bytes = 4 * mib;

// A rank that threw alone would leave the others waiting, so it keeps its first failure for the next collective
// check.
class Workspace {
public:
    // The supervisor removes the folder, however the ranks end.
    Workspace(const Bench& bench, const Ranks& ranks) : ranks_(ranks), folder_(bench.job().shared_path) {
        if (ranks.rank() == 0) expect(mkdir(folder_.c_str(), 0700) == 0, "create a folder");
        check();
        statfs(folder_.c_str(), &system_);
    }

    fs::path file(const std::string& name) const { return folder_ / name; }
    std::int64_t free_bytes() const { return static_cast<std::int64_t>(system_.f_bavail) * system_.f_bsize; }
    bool is_in_memory() const { return system_.f_type == TMPFS_MAGIC; }
    void check() const { ranks_.check(failure_); }

    // Notes `errno` if the call failed.
    bool expect(bool succeeded, const char* what) {
        const std::error_code error = last_error();
        // Even an I/O error may come from the server or the network, so no error counts as a fault of this
        // node.
        const bool denied = error == std::errc::permission_denied || error == std::errc::read_only_file_system;
        const Cause cause = denied ? Cause::permission : Cause::resources;
        if (!succeeded && !failure_)
            failure_.emplace(cause, fmt::format("cannot {} in {}: {}", what, folder_.parent_path().string(),
                                                error.message()));
        return succeeded;
    }
    void wrong(const char* what) {
        if (!failure_) failure_.emplace(Cause::wrong_result, what);
    }

private:
    const Ranks& ranks_;

    fs::path folder_;
    struct statfs system_{};
    std::optional<ProbeFailure> failure_;
};

class ParallelIo {
public:
    ParallelIo(const Ranks& ranks, Workspace& space, bool shared_file)
        : ranks_(ranks),
          space_(space),
          shared_file_(shared_file),
          buffer_(transfer_bytes, Pages::huge, -1),
          most_transfers_(static_cast<int>(
              ranks.agree(static_cast<double>(std::min(space.free_bytes() / 8 / ranks.size(), gib))) /
              transfer_bytes)) {
        errno = ENOSPC;
        space.expect(most_transfers_ > 0, "find enough free space");
        space.check();
    }

    void write(int transfers) {
        ++generation_;
        const Descriptor file = open_part(ranks_.rank(), O_WRONLY | O_CREAT);
        for (int i = 0; i < capped(transfers) && file; ++i) {
            std::iota(words().begin(), words().end(), stamp(ranks_.rank(), i));
            errno = ENOSPC;  // What a short write means.
            if (!space_.expect(pwrite(file.get(), words().data(), transfer_bytes, offset(ranks_.rank(), i)) ==
                                   transfer_bytes,
                               "write"))
                return;
        }
        space_.expect(fsync(file.get()) == 0, "sync");
    }

    void read(int transfers) {
        const int owner = (ranks_.rank() + 1) % ranks_.size();
        const Descriptor file = open_part(owner, O_RDONLY);
        if (!direct_) posix_fadvise(file.get(), 0, 0, POSIX_FADV_DONTNEED);
        for (int i = 0; i < capped(transfers) && file; ++i) {
            const ssize_t count = pread(file.get(), words().data(), transfer_bytes, offset(owner, i));
            if (!space_.expect(count >= 0, "read")) return;
            std::uint64_t difference = count == transfer_bytes ? 0 : 1;
            for (std::uint64_t expected = stamp(owner, i); const std::uint64_t word : words())
                difference |= word ^ expected++;
            if (difference != 0) space_.wrong("the data read from a file differs from what was written");
        }
    }

    int capped(int transfers) const { return std::min(transfers, most_transfers_); }
    bool is_direct() const { return direct_; }

private:
    std::span<std::uint64_t> words() const { return buffer_.as<std::uint64_t>(); }
    std::uint64_t stamp(int owner, int transfer) const {
        return generation_ << 44U | static_cast<std::uint64_t>(transfer * ranks_.size() + owner) << 20U;
    }
    // In a shared file the ranks' transfers interleave, which stresses the file system's locking.
    off_t offset(int owner, int transfer) const {
        return transfer_bytes * (shared_file_ ? transfer * ranks_.size() + owner : transfer);
    }
    Descriptor open_part(int owner, int flags) {
        const fs::path path = space_.file(shared_file_ ? "shared" : fmt::format("rank-{}", owner));
        Descriptor file = open_file(path, direct_ ? flags | O_DIRECT : flags);
        if (!file && errno == EINVAL) {
            direct_ = false;
            file = open_file(path, flags);
        }
        space_.expect(static_cast<bool>(file), "open a file");
        return file;
    }

    const Ranks& ranks_;
    Workspace& space_;
    bool shared_file_;
    Buffer buffer_;
    int most_transfers_;
    bool direct_ = true;
    std::uint64_t generation_ = 0;
};

void bandwidth(Bench& bench, const Ranks& ranks) {
    Workspace space(bench, ranks);
    for (const bool shared_file : {false, true}) {
        ParallelIo io(ranks, space, shared_file);
        const double layouts_left = shared_file ? 1 : 2;
        const int transfers =
            io.capped(ranks.calibrate(bench.budget(layouts_left).seconds / 20, [&](int count) {
                for (int done = 0; done < count; done += io.capped(count)) io.write(count);
                space.check();
            }));
        const auto bytes = static_cast<double>(transfer_bytes * transfers * ranks.size());
        Measurement write{
            .metric = "write",
            .params = {{"bytes", transfer_bytes}, {"layout", shared_file ? "shared-file" : "file-per-rank"}},
            .unit = Unit::bytes_per_second,
            .details = {{"span_bytes", static_cast<std::int64_t>(bytes)}}};
        Measurement read = write;
        read.metric = "read";
        write.samples = ranks.sample(bench.budget(layouts_left), [&] {
            const double writing = ranks.timed([&] { io.write(transfers); });
            space.check();
            read.samples.push_back(bytes / ranks.timed([&] { io.read(transfers); }));
            space.check();
            return bytes / writing;
        });
        for (Measurement* m : {&write, &read}) {
            if (!io.is_direct() || space.is_in_memory()) m->mark(Mark::buffered);
            ranks.emit(*m);
        }
    }
}

void metadata(Bench& bench, const Ranks& ranks) {
    Workspace space(bench, ranks);
    const auto each_file = [&](int shift, int count, const std::function<void(const fs::path&)>& act) {
        const int owner = (ranks.rank() + shift) % ranks.size();
        const double seconds = ranks.timed([&] {
            for (int i = 0; i < count; ++i) act(space.file(fmt::format("{}.{}", owner, i)));
        });
        space.check();
        return count * ranks.size() / seconds;
    };
    std::map<std::string, std::vector<double>> rates;
    const auto cycle = [&](int count) {
        rates["create"].push_back(each_file(0, count, [&](const fs::path& path) {
            space.expect(static_cast<bool>(open_file(path, O_WRONLY | O_CREAT | O_EXCL)), "create a file");
        }));
        rates["stat"].push_back(each_file(1, count, [&](const fs::path& path) {
            // Without FORCE_SYNC, NFS would answer from this client's cache.
            struct statx status{};
            if (space.expect(
                    statx(AT_FDCWD, path.c_str(), AT_STATX_FORCE_SYNC, STATX_BASIC_STATS, &status) == 0,
                    "stat a file") &&
                !S_ISREG(status.stx_mode))
                space.wrong("stat reports that a newly created file is not a regular file");
        }));
        rates["remove"].push_back(each_file(
            2, count, [&](const fs::path& path) { space.expect(unlink(path.c_str()) == 0, "remove a file"); }));
    };

    const int count = ranks.calibrate(bench.budget().seconds / 12, cycle);
    rates.clear();
    ranks.sample(bench.budget(), [&] {
        cycle(count);
        return rates["create"].back();
    });
    for (const auto& [metric, samples] : rates) {
        Measurement m{.metric = metric,
                      .unit = Unit::ops_per_second,
                      .details = {{"files", count * ranks.size()}},
                      .samples = samples};
        if (space.is_in_memory()) m.mark(Mark::buffered);
        ranks.emit(m);
    }
}

}  // namespace

void probe_fs_bandwidth(Bench& bench) {
    launch(bench, {.most_ranks = most_ranks}, [&](const Ranks& ranks) { bandwidth(bench, ranks); });
}

void probe_fs_metadata(Bench& bench) {
    launch(bench, {.most_ranks = most_ranks}, [&](const Ranks& ranks) { metadata(bench, ranks); });
}

}  // namespace assay::suite
