#pragma once

#include <functional>

#include "report/base/json.h"
#include "report/import/import.h"
#include "report/import/lines.h"
#include "report/import/runs.h"

// What the readers of the tools share.
namespace assay::report {

using Words = std::vector<std::string>;

// One file, and what has been read from it.
class ToolOutput {
public:
    ToolOutput(std::string name, std::string text, ImportHints hints, ImportedRuns& runs);

    const std::string& name() const { return name_; }
    const ImportHints& hints() const { return hints_; }
    const Lines& lines() const { return lines_; }
    bool mentions(std::string_view text) const { return line_with({text}).has_value(); }
    std::optional<std::string> line_with(std::initializer_list<std::string_view> texts) const;
    // Each JSON object that starts a line, whatever text surrounds it. Duplicate keys are accepted.
    // The members of those names are left empty.
    void for_each_json_object(const Words& skipped, const std::function<void(const Json&)>& visit) const;

    // These throw InputError, naming the line, which counts from 0.
    [[noreturn]] void refuse(std::size_t line, const std::string& why) const;
    double number(std::size_t line, const std::string& word) const;
    std::int64_t whole(std::size_t line, const std::string& word) const;
    // Cuts a header into the `known` columns, which may hold spaces.
    Words columns(std::size_t line, std::string_view header, const Words& known) const;
    // A row's words, by column.
    std::map<std::string, std::string> row(std::size_t line, const Words& words, const Words& columns) const;
    std::map<std::string, std::string> row(std::size_t line, const Words& columns) const;

    // `checked` is whether the file shows that the tool checked its data.
    void add(Measurement result, double value, bool checked = false);
    void add_missing(Measurement result, Outcome outcome, Cause cause, const std::string& reason);
    void note(const std::string& text) { notes.push_back(name_ + ": " + text); }

    // How many runs were added, and the probe, metric and unit of the last.
    std::size_t added() const { return added_; }
    const Measurement& last() const { return last_; }

    std::string tool;  // The tool whose output is being read.
    std::vector<std::string> notes;

private:
    void keep(Measurement result);

    std::string name_;
    ImportHints hints_;
    Lines lines_;
    ImportedRuns& runs_;
    std::size_t added_ = 0;
    Measurement last_;
};

struct ToolReader {
    const char* name;
    void (*read)(ToolOutput&);
};

Words words_of(std::string_view line);
// Whether the line starts with a whole number, as the rows of most tables do.
bool starts_with_count(std::string_view line);
// The word that follows `label`, or nothing.
std::string word_after(std::string_view line, std::string_view label);
// Names `result` as our own probes name that collective. `family` is "mpi" or "nccl".
void name_collective(Measurement& result, const std::string& family, const std::string& operation);

// Each does nothing if the file holds none of its tool's output.
void import_osu(ToolOutput& output);
void import_imb(ToolOutput& output);
void import_nccl(ToolOutput& output);
void import_nvbandwidth(ToolOutput& output);
void import_perftest(ToolOutput& output);
void import_iperf3(ToolOutput& output);
void import_fio(ToolOutput& output);
void import_mdtest(ToolOutput& output);
void import_hpl(ToolOutput& output);

}  // namespace assay::report
