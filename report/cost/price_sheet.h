#pragma once

#include "report/cost/price_words.h"
#include "report/record/report.h"

namespace assay::report {

// The machines that a row applies to. An empty name matches any.
struct MachineNames {
    std::string provider, instance, region, zone;
    std::string accelerator;  // It counts only where there is no instance type.

    auto operator<=>(const MachineNames&) const = default;
};

// What is paid at the start of a term.
struct Upfront {
    double amount = 0;
    std::optional<Per> per;
    std::string currency;

    bool operator==(const Upfront&) const = default;
};

struct PriceEntry {
    MachineNames names;
    MachineNames if_merged;  // The same, if its empty cells were merged with those above.
    std::string name;        // Tells one licence from another.
    PriceBasis basis;
    double amount = 0;
    std::optional<Upfront> upfront;
    bool lacks_recurring_price = false;  // Its row has an empty cell for one.
    std::optional<double> gpus;          // In a node.
    std::optional<double> quantity;      // What a node stores, or sends in a month.
    std::string source;
    MaybeText date;
    std::string place;
    std::string doubt;  // Why it cannot be used. That is an error only once it is chosen.

    Item item() const { return basis.item.value_or(Item::compute); }
    // Empty for an extra that belongs to every mode.
    std::string mode() const;
};

struct PriceSheet {
    std::string file;
    std::vector<PriceEntry> entries;
};

// CSV, TOML or a workbook. `currency`, if not empty, is that of the prices that name none. Throws InputError.
PriceSheet read_price_sheet(const fs::path& file, const SheetOptions& options, const std::string& currency);

}  // namespace assay::report
