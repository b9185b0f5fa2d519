#include "suite/run/output_files.h"

#include <cmath>

#include "report/base/error.h"
#include "report/base/text.h"
#include "report/sign/encoding.h"
#include "report/sign/file_digest.h"

namespace assay::suite {
namespace {

constexpr std::size_t most_output_values = 1000;

// Every word that is a number, outside the lines that start with # or, as in GROMACS's tables, with @.
std::vector<double> values_in_output(const fs::path& path, const std::string& name) {
    const MaybeText text = fs::file_size(path) > mib ? std::nullopt : try_read_file(path);
    if (!text) throw InputError("the output {} is over 1 MiB; keep only its digest, or name a summary", name);
    std::vector<double> values;
    for (const std::string& line : split(*text, "\r\n")) {
        if (const std::string start = trim(line); start.starts_with('#') || start.starts_with('@')) continue;
        for (std::string word : split(lower(line), " \t,;:=()[]{}\"|")) {
            std::ranges::replace(word, 'd', 'e');  // Fortran's exponent.
            const auto value = parse_number<double>(word.starts_with('+') ? word.substr(1) : word);
            if (value && !std::isfinite(*value))
                throw InputError("the output {} holds a value that is infinite or not a number", name);
            if (value) values.push_back(*value);
        }
    }
    if (values.empty() || values.size() > most_output_values)
        throw InputError("the output {} holds {}; a tolerance needs from 1 to {}", name,
                         counted(values.size(), "number"), most_output_values);
    return values;
}

}  // namespace

OutputFileWatch::OutputFileWatch(JobRecipe recipe) : recipe_(std::move(recipe)) {
    std::error_code absent;
    for (const auto& output : recipe_.outputs)
        written_before_[output.first] = fs::last_write_time(output.first, absent);
}

std::vector<OutputFile> OutputFileWatch::read(int hosts) const {
    std::vector<OutputFile> files;
    for (const auto& [path, tolerance] : recipe_.outputs) {
        const std::string name = fs::path(path).filename();
        std::error_code absent;
        if (!fs::is_regular_file(path, absent) || fs::last_write_time(path, absent) == written_before_.at(path))
            throw InputError("it did not write the output {}", name);
        const MaybeText digest = sha256_of_file(path);
        if (!digest) throw InputError("the output {} cannot be read", name);
        files.push_back({.job = recipe_.name,
                         .digest = recipe_.run.digest,
                         .file = name,
                         .hosts = hosts,
                         .sha256 = hex(*digest),
                         .tolerance = tolerance,
                         .values = tolerance ? values_in_output(path, name) : std::vector<double>()});
    }
    return files;
}

}  // namespace assay::suite
