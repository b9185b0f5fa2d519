#pragma once

#include "report/cost/price_columns.h"
#include "report/cost/price_sheet.h"

namespace assay::report {

// Turns a sheet's rows into entries: one for each price. Throws InputError.
class PriceRowReader {
public:
    explicit PriceRowReader(PriceSheet& sheet) : sheet_(sheet) {}

    Decimal decimal = Decimal::unknown;
    DateOrder order = DateOrder::unknown;
    bool may_have_merged_cells = false;

    void add(const Cells& header, const Cells& cells, const std::string& place);

private:
    void learn(const Cells& header);
    void add_row(const Cells& cells, const std::string& place);
    void set(PriceEntry& entry, const PriceColumn& column, const std::string& cell) const;
    void check_against_row_above(PriceEntry& entry, const Cells& cells);
    void add_price(PriceEntry entry, const PriceBasis& column, const std::string& cell);
    void tell_periods_apart(std::size_t first);

    PriceSheet& sheet_;
    Cells header_, above_;
    std::vector<PriceColumn> columns_;
};

}  // namespace assay::report
