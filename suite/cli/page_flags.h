#pragma once

#include "report/cost/quote.h"
#include "report/render/pages.h"
#include "suite/cli/commands.h"

// The flags that `compare` and `cost` share.
namespace assay::suite {

// A flag that takes one value each time that it is given.
template <class Value>
CLI::Option* add_valued(CLI::App& command, const std::string& name, Value& value,
                        const std::string& placeholder, const std::string& help) {
    return command.add_option(name, value, help)->type_name(placeholder)->allow_extra_args(false);
}

struct OutputFlags {
    std::string format;
    std::string file;
    bool has_workbook = false;

    void add_to(CLI::App& command);
    // One of text, markdown, csv, json, html and xlsx. Throws InputError.
    std::string chosen(bool json) const;
    // JSON and CSV hold every result, and so are written a piece at a time.
    using Data = std::function<void(const TextSink&)>;
    void write(bool as_json, const Page& page, const Data& write_json, const Data& write_csv,
               const Data& write_workbook = {}) const;
};

struct SheetFlags {
    std::string prices, mode, currency, storage, egress, decimal, dates;
    std::vector<std::string> exchange, price_columns;

    void add_to(CLI::App& command, const std::string& column_flag);
    SheetOptions options(const std::vector<std::string>& columns) const;
    std::optional<PriceSheet> price_sheet(const Exchange& money) const;
    // With only the amounts of data filled in.
    Offering usage() const;
};

}  // namespace assay::suite
