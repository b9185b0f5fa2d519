#pragma once

#include "report/cost/price_words.h"

namespace assay::report {

// What one column of a price sheet holds.
struct PriceColumn {
    enum class Kind {
        provider,
        instance,
        region,
        zone,
        accelerator,
        name,
        gpus,
        quantity,
        source,
        date,
        currency,
        system,  // The operating system.
        words,   // Such as "spot" or "1 year".
        period,  // As `words`, but "1 month" is a billing period, not a term.
        price,
        description,  // A property of the machine, such as its memory.
        remark,
        unknown
    };
    std::string name;
    Kind kind = Kind::unknown;
    PriceBasis basis;  // Of a column of prices.

    bool is_understood() const { return kind < Kind::description; }
};

std::vector<PriceColumn> price_columns(const Cells& header);
// Why a cell of a column that is not understood could change its row's price. Empty if it could not.
std::string doubt_about(const PriceColumn& column, const std::string& cell, bool row_names_its_machine);

}  // namespace assay::report
