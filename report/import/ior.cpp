// IOR's closing summary. The rate is the mean of its repetitions.
#include "report/catalog/probes.h"
#include "report/import/application.h"

namespace assay::report {
namespace {

class IorLog {
public:
    bool ends_before(const std::string& line) const {
        return is_banner(line) && (has_banner_ || !rows_.empty());
    }

    void read(const std::string& line) {
        if (is_banner(line)) {
            has_banner_ = true;
            version_ = word_after(line, "IOR-");
        }
        if (line.starts_with("Command line")) command_ = words_of(line);
        if (contains(lower(line), "incorrect data on ")) wrong_data_ = line;
        if (has_banner_ && error_.empty() && (line.starts_with("ERROR") || line.starts_with("ior ERROR")))
            error_ = line;
        const Words words = words_of(line);
        if (line.starts_with("Operation") && contains(line, "Mean(MiB)")) {
            columns_ = words;
            rows_.clear();  // A summary of each test may come before that of all the tests.
        } else if (words.size() == columns_.size() && !words.empty() &&
                   (words[0] == "write" || words[0] == "read")) {
            auto& row = rows_.emplace_back();
            for (std::size_t i = 0; i < words.size(); ++i) row[columns_[i]] = words[i];
        }
        finished_ = finished_ || line.starts_with("Finished") || line.starts_with("Run finished");
    }

    void report(ToolOutput& output) {
        const Measurement result{
            .probe = probes::fs_bandwidth.name, .metric = "write", .unit = Unit::bytes_per_second};
        if (!wrong_data_.empty())
            return output.add_missing(result, Outcome::failed, Cause::wrong_result, wrong_data_);
        if (!error_.empty()) return output.add_missing(result, Outcome::failed, Cause::misconfigured, error_);
        if (has_banner_ && (!finished_ || rows_.empty()))
            return add_cut_off_run(output, result, "before the end of its summary");
        for (Cells& row : rows_) add_row(output, result, row);
    }

private:
    using Cells = std::map<std::string, std::string>;

    static bool is_banner(const std::string& line) {
        return line.starts_with("IOR-") && contains(line, "MPI Coordinated Test");
    }

    // Flags without a value can share one word, as in -wreC.
    bool has_flag(char flag) const {
        return std::ranges::any_of(command_, [&](const std::string& word) {
            return word.starts_with('-') &&
                   word.find_first_not_of("BCEFRWYZcegklmqruvwxz", 1) == std::string::npos &&
                   word.find(flag) != std::string::npos;
        });
    }

    // Whether the clients' page caches may have served it.
    bool is_buffered(Cells& row, std::int64_t hosts) const {
        if (has_flag('B') || contains(lower(join(command_, " ")), "odirect") || row["API"] == "DFS")
            return false;
        if (row["Operation"] == "write") return !has_flag('e') && !has_flag('Y');
        return hosts < 2 || (row["reord"] == "0" && row["reordrand"] == "0");
    }

    void add_row(ToolOutput& output, Measurement result, Cells& row) const {
        const auto count = [&](const char* column) { return count_after(row[column], ""); };
        const std::int64_t hosts = (count("#Tasks").value_or(1) - 1) / count("tPN").value_or(1) + 1;
        result.metric = row["Operation"];
        result.headline = true;
        result.params = {{"layout", row["fPP"] == "1" ? "file-per-rank" : "shared-file"}};
        set_count(result.params, "bytes", count("xsize"));
        set_count(result.params, "block_bytes", count("blksiz"));
        set_count(result.params, "segments", count("segcnt"));
        if (row["API"] != "POSIX") set_text(result.params, "api", row["API"]);
        if (has_flag('z')) result.params["pattern"] = "random";
        result.details = {{"hosts", hosts}};
        set_count(result.details, job_detail::ranks, count("#Tasks"));
        set_text(result.details, job_detail::version, version_);
        if (is_buffered(row, hosts)) result.mark(Mark::buffered);
        output.add(std::move(result), parse_number<double>(row["Mean(MiB)"]).value_or(0) * mib,
                   has_flag('R') || (has_flag('W') && row["Operation"] == "write"));
    }

    Words command_, columns_;
    std::vector<Cells> rows_;
    std::string version_, error_, wrong_data_;
    bool has_banner_ = false, finished_ = false;
};

}  // namespace

void import_ior(ToolOutput& output) {
    if (output.line_with({"MPI Coordinated Test", "Mean(MiB)"})) read_each_run<IorLog>(output);
}

}  // namespace assay::report
