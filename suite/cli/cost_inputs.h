#pragma once

#include "report/compare/gather.h"
#include "report/cost/commit.h"
#include "suite/cli/page_flags.h"

namespace assay::suite {

struct CostFlags {
    bool json = false;
    std::map<std::string, std::vector<std::string>> values;
    SheetFlags sheet;
    OutputFlags output;
};

// Names and values, in the order given. The name is empty for a value that applies to all.
using NamedValues = std::vector<std::pair<std::string, std::string>>;

// Reads the flags of one `assay cost` command. Every method throws InputError that names the flag.
class CostInputs {
public:
    // `number` is above zero, `share` from 0 to 1, and `part` a share above zero. A `rate` is for an hour
    // unless it names its period, and is above zero; a `fee` may be zero. `monthly` and `yearly` are given for
    // a year.
    enum class Kind {
        number,
        amount,
        share,
        part,
        hours,
        delay,
        years,
        sum,
        rate,
        fee,
        monthly,
        yearly,
        watts
    };

    explicit CostInputs(const CostFlags& flags);

    std::string text(const std::string& flag) const;
    NamedValues named(const std::string& flag) const;
    // The value given for `name`, or else for all.
    std::optional<double> find(const std::string& flag, Kind kind, const std::string& name = "");
    double need(const std::string& flag, Kind kind, const std::string& name = "");
    std::optional<VerifiedReport> report(const std::string& name) const;
    // Refuses NAME=VALUE where no such name is known.
    void check_names(const std::vector<std::string>& flags, const std::vector<std::string>& known) const;

    // From the sheet, for a node-hour. `run` identifies the node if the flags do not.
    std::optional<PriceQuote> quote(const std::string& mode, const VerifiedReport* run = nullptr);
    std::vector<std::string> sheet_modes();
    // For a GPU-hour: --on-demand, or else the sheet's.
    double on_demand();
    // The rates from --rate, and those in the sheet that are billed for every hour.
    std::vector<Rate> always_billed_rates();
    std::vector<Stretch> demand(const std::string& file, const std::string& name = "");

    // Adds the currency and the notes, and writes the format that was chosen.
    void finish(Page page, Json json);

    Exchange exchange;
    std::vector<std::string> notes;

private:
    double read(const std::string& value, Kind kind);
    Offering offering(const VerifiedReport* run);
    Rate per_gpu(const std::string& mode);

    const CostFlags& flags_;
    std::optional<PriceSheet> sheet_;
};

ExitCode cost_job(const CostFlags& flags);
ExitCode cost_breakeven(const CostFlags& flags);
ExitCode cost_commit(const CostFlags& flags);
ExitCode cost_own(const CostFlags& flags);

bool same_name(const std::string& one, const std::string& other);
// In hours, from a name such as "acme-3y".
std::optional<double> term_in(const std::string& name);

}  // namespace assay::suite
